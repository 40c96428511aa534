import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from placeprint.core.earth import Position
from placeprint.core.errors import PhotoError
from placeprint.photos.content import hash_of, read_content
from placeprint.photos.decode import decode, read_photo
from placeprint.photos.discover import Found
from placeprint.photos.tags import Tags, read_tags
from support.media_files import (
    TAKEN_AT,
    apple_keys,
    apple_note,
    box,
    camera_jpeg,
    camera_tags,
    canon_box,
    directory,
    filmed,
    keys,
    movie,
    put,
    tiff,
    typed,
    user_text,
)
from support.photo_files import exiftool, gps_tags, needs_exiftool, quadrants
from support.reading import degrees, tags_of

SANTIAGO = (-33.5, -70.25)
TOKYO_TIME, UTC = timedelta(hours=9), timedelta(0)
RED, GREEN, BLUE = [True, False, False], [False, True, False], [False, False, True]


@pytest.fixture
def tags(tmp_path):
    return lambda data: tags_of(put(tmp_path / "clip.mp4", data))


def clock(tags):
    return tags.taken_at, tags.utc_offset, tags.in_utc, tags.camera


def top_left(pixels):
    return (pixels[8, 8] > 127).tolist()


def test_apples_keys_outweigh_the_header(tags):
    data = movie(
        apple_keys(SANTIAGO, location_accuracy_horizontal="4.5", content_identifier="A-1"), created=datetime(2025, 1, 2)
    )
    assert tags(data) == Tags(
        position=Position(*SANTIAGO),
        source="exif",
        error_m=4.5,
        taken_at=TAKEN_AT,
        utc_offset=TOKYO_TIME,
        camera="Acme One",
        content_id="A-1",
    )
    assert tags(camera_jpeg(extra=apple_note("A-1"))).content_id == "A-1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-33.5000-070.2500/", SANTIAGO),
        ("-33.5-70.25+512.3", SANTIAGO),
        ("-3330-07015/", SANTIAGO),
        ("-333000.0-0701500.0+12CRSWGS_84/", SANTIAGO),
        ("+1.5-0.0806/", (1.5, -0.0806)),
        ("+00.0000+000.0000/", None),
        ("My garden", None),
        ("+95.0000+010.0000/", "not between"),
        ("-3375-07015/", "minutes"),
        ("-3330-070.25/", "digits"),
        ("+55,6985+013,1950/", "ISO 6709"),
    ],
)
def test_spellings_of_a_position(tags, text, expected):
    read = tags(movie(box(b"udta", user_text("©xyz", text))))
    if isinstance(expected, str):
        assert read.position is None and expected in read.problem
    else:
        assert (degrees(read), read.problem) == (expected, None)


@pytest.mark.parametrize("name", [b"\0", b"Home\0", "\ufeffA\u0100\0".encode("utf-16-be")])
@pytest.mark.parametrize(("role", "expected"), [(0, SANTIAGO), (2, None)])
def test_the_location_box_counts_when_it_is_the_place_of_shooting(tags, name, role, expected):
    place = struct.pack(">Blll", role, int(-70.25 * 2**16), int(-33.5 * 2**16), 0)
    assert degrees(tags(movie(box(b"udta", box(b"loci", bytes(6), name, place, b"earth\0\0"))))) == expected


def test_two_positions_that_differ_are_left_out(tags):
    read = tags(movie(apple_keys(SANTIAGO), box(b"udta", user_text("©xyz", "+55.0+013.0/"))))
    assert read.position is None and "different positions" in read.problem


@pytest.mark.parametrize(
    ("more", "seconds", "zone", "camera"),
    [
        ({}, 3, None, "Android 14 (video)"),
        ({"com.android.manufacturer": "Acme", "com.android.model": "One"}, 3, None, "Acme One (video)"),
        ({"com.android.capture.fps": 2.0}, 3, None, "Android 14 (video)"),
        pytest.param({"com.android.capture.fps": 0.1}, 60, None, "Android 14 (video)", id="time lapse"),
        ({"com.samsung.android.utc_offset": "+0900"}, 3, TOKYO_TIME, "Android 14 (video)"),
    ],
)
def test_android_stamps_the_end_in_utc(tags, more, seconds, zone, camera):
    data = movie(keys({"com.android.version": "14"} | more), created=TAKEN_AT, handler=b"VideoHandle")
    start = TAKEN_AT - timedelta(seconds=seconds)
    assert clock(tags(data)) == (start + (zone or UTC), zone or UTC, zone is None, camera)


def test_a_header_alone_gives_no_zone_and_a_clock_of_its_own(tags):
    settings = box(b"GPMF", b"MINFc\x01\0\x0cHERO9 Black\0CASNc\x02\0\x02C344")
    gopro, drone = box(b"udta", settings), box(b"udta", box(b"\xa9mdl", b"FC7303\0"))
    assert clock(tags(movie(gopro, created=TAKEN_AT))) == (TAKEN_AT, None, False, "GoPro HERO9 Black C344 (video)")
    assert clock(tags(movie(drone, created=TAKEN_AT))) == (TAKEN_AT, None, False, "FC7303 (video)")
    assert clock(tags(movie(created=TAKEN_AT))) == (TAKEN_AT, None, False, None)
    counted_from_1970 = TAKEN_AT - (datetime(1970, 1, 1) - datetime(1904, 1, 1))
    assert tags(movie(created=counted_from_1970)).taken_at == TAKEN_AT


def test_an_unset_header_or_that_of_an_export_gives_no_time(tags):
    for data in (movie(), movie(box(b"udta", user_text("©too", "HandBrake 1.7")), created=TAKEN_AT)):
        assert tags(data) == Tags()


def nikon_box():
    def entry(group, tag, value):
        kind, count, data = typed(value, ">")
        return struct.pack(">HHHH", group, tag, kind, count) + data

    own = {1: "Acme", 2: "One", 0x12: "2024:05:04 12:30:10", 0x19: "+09:00"}
    groups = {0: own, 0x110: {42033: "77"}, 0x120: gps_tags(*SANTIAGO)}
    return box(b"NCDT", box(b"NCTG", *(entry(group, *tag) for group in groups for tag in groups[group].items())))


MAKERS = {
    "Canon MP4": lambda: canon_box(position=SANTIAGO),
    "Canon MOV": lambda: box(b"udta", box(b"CNTH", box(b"CNDA", camera_jpeg(position=SANTIAGO)))),
    "Panasonic": lambda: box(
        b"udta", box(b"PANA", bytes(0x4080), b"\xff\xd8\xff\xe1\0\0Exif\0\0", tiff(camera_tags(SANTIAGO)))
    ),
    "Fujifilm": lambda: box(b"udta", box(b"MVTG", bytes(16), directory(camera_tags(SANTIAGO), 0))),
    "Nikon": lambda: box(b"udta", nikon_box()),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_a_cameras_video_has_the_clock_and_name_of_its_photos(tags, maker):
    assert tags(movie(MAKERS[maker](), created=TAKEN_AT - TOKYO_TIME)) == tags(camera_jpeg(position=SANTIAGO))


@needs_exiftool
def test_exiftool_reads_these_makers_boxes_alike(tmp_path):
    paths = [put(tmp_path / f"{name}.mp4", movie(make())) for name, make in MAKERS.items()]
    lines = exiftool("-q", "-m", "-n", "-p", "$Model $DateTimeOriginal $GPSPosition", *paths).splitlines()
    assert lines == ["One 2024:05:04 12:30:10 -33.5 -70.25"] * len(paths)


def test_sony_gives_its_zone_beside_the_header_and_its_name_in_xml(tags):
    zone = box(b"MTDT", b"\0\1\0\x0c\0\0\0\x0b\xd5\xc4\0\0", (-210).to_bytes(2, signed=True))
    data = movie(box(bytes.fromhex("55534d5421d24fcebb88695cfac9c740"), zone), created=TAKEN_AT)
    assert clock(tags(data))[:2] == (TAKEN_AT - timedelta(minutes=210), timedelta(minutes=-210))
    xml = (
        b'<NonRealTimeMeta><CreationDate value="2024-05-04T12:30:10+09:00"/>'
        b'<Device manufacturer="Sony" modelName="ILCE-1" serialNo="4294967295"/><Group name="ExifGPS">'
        b'<Item name="LatitudeRef" value="S"/><Item name="Latitude" value="33:30:0.000"/>'
        b'<Item name="LongitudeRef" value="W"/><Item name="Longitude" value="70:15:0.000"/></Group></NonRealTimeMeta>'
    )
    read = tags(data + box(b"meta", bytes(4), box(b"xml ", bytes(4), xml)))
    assert (clock(read), degrees(read)) == ((TAKEN_AT, TOKYO_TIME, False, "SONY ILCE-1"), SANTIAGO)


@pytest.mark.parametrize(("flags", "zone"), [(9 << 1, TOKYO_TIME), (0x40 | 9 << 1, None)])
def test_a_camcorders_tags_may_span_packets(tags, flags, zone):
    listed = bytes.fromhex(
        f"18{flags:02x}202405 1904123010 b153000000 b200210001 b3001e0001 b400000001"
        "b557000000 b600460001 b7000f0001 b800000001 e010110000"
    )
    escaped = (b"\x0b" + listed).replace(b"\0\0\0", b"\0\0\3\0")
    stream = (b"\xff" * 150 + bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + escaped).ljust(552, b"\xff")
    read = tags(b"".join(bytes(4) + b"G\x10\x11\x10" + stream[at : at + 184] for at in range(0, 552, 184)))
    assert (clock(read), degrees(read)) == ((TAKEN_AT, zone, False, "Canon (video)"), SANTIAGO)


def test_avi_and_matroska_give_what_they_hold(tags):
    def chunk(kind, body):
        return kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)

    time, name = chunk(b"IDIT", b"SAT MAY 04 12:30:10 2024\n"), chunk(b"ISFT", b"AcmeMVI\0")
    avi = chunk(b"RIFF", b"AVI " + chunk(b"LIST", b"hdrl" + time) + chunk(b"LIST", b"INFO" + name))
    assert clock(tags(avi)) == (TAKEN_AT, None, False, "AcmeMVI (video)")
    assert degrees(tags(b"\x1a\x45\xdf\xa3\x45\xa3\x88LOCATION\x44\x87\x8d-33.5-070.25/")) == SANTIAGO


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "mp4v"), (".avi", "MJPG"), (".mkv", "mp4v"), (".wmv", "WMV2")])
def test_the_picture_is_the_first_frame(tmp_path, suffix, codec):
    data = filmed([quadrants(), Image.new("RGB", (96, 64), "blue")], suffix, codec)
    pixels = decode(read_photo(put(tmp_path / "clip.jpg", data)))
    assert pixels.shape == (64, 96, 3) and top_left(pixels) == RED and np.array_equal(pixels, decode(data))


def test_a_dark_start_is_passed_over():
    dark = Image.new("RGB", (96, 64))
    assert top_left(decode(movie(pictures=[dark, quadrants().rotate(90), quadrants()]))) != RED
    assert top_left(decode(movie(pictures=[dark, dark, dark, quadrants(), dark]))) == RED
    assert decode(movie(pictures=[dark])).max() < 10


def test_a_video_that_was_filmed_upright_is_turned():
    pixels = decode(movie(turned=True))
    assert pixels.shape == (96, 64, 3) and top_left(pixels) == BLUE


def test_threads_decode_side_by_side_and_leave_the_environment_alone(monkeypatch):
    monkeypatch.setenv("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
    before, data = dict(os.environ), movie()
    with ThreadPoolExecutor(4) as pool:
        assert [top_left(pixels) for pixels in pool.map(decode, [data] * 24)] == [RED] * 24
    assert dict(os.environ) == before


def bytes_read():
    with open("/proc/self/io") as counters:  # noqa: PTH123
        return int(counters.readline().split()[1])


@pytest.mark.skipif(not os.access("/proc/self/io", os.R_OK), reason="it counts with Linux's /proc")
def test_of_a_video_of_gigabytes_only_a_little_is_read(tmp_path):
    data, gap = movie(apple_keys(SANTIAGO)), 5 * 10**9
    at = data.rindex(b"moov") - 4
    with (path := tmp_path / "long.mov").open("wb") as file:
        file.write(data[:at] + struct.pack(">L4sQ", 1, b"free", gap))
        file.seek(at + gap)
        file.write(data[at:])
    decode(data)
    before, content = bytes_read(), read_content(path)
    assert top_left(decode(content.picture())) == RED and read_tags(Found(path=path)).position == Position(*SANTIAGO)
    assert content.size > gap and bytes_read() - before < 5_000_000


def test_videos_of_one_size_and_frame_are_told_apart(tmp_path):
    def padded(byte, *boxes):
        return movie(*boxes) + box(b"free", bytes(10**6), byte * 10**6, bytes(10**6))

    files = [padded(b"a"), padded(b"b"), padded(b"a", apple_keys((1, 2))), padded(b"a", apple_keys((1, 3)))]
    hashes = [read_content(put(tmp_path / "clip.mp4", data)).hash for data in files]
    assert len(set(hashes)) == 4 and hashes == [*map(hash_of, files)]


def test_a_playlist_or_reference_inside_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sound = put(tmp_path / "other.mp4", movie()).read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.mp4"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n".encode()
        reference = box(b"moov", box(b"rmra", box(b"rmda", box(b"rdrf", bytes(4), b"url \0\0\0\x30", url.encode()))))
        for text in (playlist, b"ffconcat version 1.0\nfile other.mp4\n"):
            # The same text, padded so that it also passes for a transport stream.
            disguised = bytearray((text + b"#" * 1000)[:1000])
            disguised[:0] = b"G"
            disguised[188], disguised[376] = b"GG"
            for data in (text, bytes(disguised), sound[: sound.index(b"free") - 4] + text, reference):
                with pytest.raises(PhotoError):
                    read = read_photo(put(tmp_path / "clip.mp4", data))
                    decode(read)
        with pytest.raises(BlockingIOError):
            server.accept()
