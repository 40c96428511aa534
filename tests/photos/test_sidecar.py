import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from placeprint.core.earth import Position, metres_between
from placeprint.core.errors import PhotoError
from placeprint.photos.discover import Found
from placeprint.photos.tags import Tags, read_tags
from placeprint.photos.xmp import parse_packet, xmp_claim
from placeprint.sidecars import saving as sidecar_module
from placeprint.sidecars.saving import undo_estimate, write_estimate
from support.photo_files import (
    CAMERA_FILES,
    exif_block,
    exiftool,
    exiftool_tags,
    gps_tags,
    needs_camera_files,
    needs_exiftool,
    write_photo,
    xmp_at,
    xmp_packet,
)

HERE = Position(43.65, -79.077)
RATED = xmp_packet('xmp:Rating="4"', "<!-- kept --><xmp:Label>Café &amp; a > b</xmp:Label>")
RDF = b'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
EARLIER = {
    "rated": RATED,
    "windows": b"\xef\xbb\xbf" + RATED.replace(b"\n", b"\r\n"),
    "latin-1": b'<?xml version="1.0" encoding="ISO-8859-1"?>' + RATED.decode().encode("latin-1"),
    "padded": b"\n" + RATED + b" " * 100 + b"\0",
    "about": RATED.replace(b'about=""', b'about="uuid:1"'),
    "prefix": RATED.replace(b"rdf:", b"r:").replace(b":rdf", b":r"),
    "zeros": xmp_at("0,0.0N", "0,0.0E"),
    "blanks": xmp_packet(
        "xmp:Label='a>b' exif:GPSLatitudeRef='S'", "<exif:GPSLatitude/><exif:GPSLongitude></exif:GPSLongitude >"
    ),
    "method": xmp_packet('exif:GPSProcessingMethod="NETWORK" xmp:Rating="1" exif:GPSHPositioningError="5/1"'),
    "empty": b"",
    "no rdf": b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>',
    "bare rdf": b"<rdf:RDF %b />" % RDF,
}


@pytest.fixture
def photo(tmp_path):
    return write_photo(tmp_path / "photo.jpg")


@pytest.fixture
def sidecar(photo):
    return photo.with_name("photo.jpg.xmp")


def write(photo, position=HERE, evidence="picture"):
    return write_estimate(photo, position, radius_m=25.04, confidence=0.97, evidence=evidence)


def contents(photo):
    return {path.name: path.read_bytes() for path in photo.parent.iterdir()}


def written_position(sidecar):
    return xmp_claim(parse_packet(sidecar.read_bytes())).position


def write_in_a_process(photo, prelude):
    script = (
        "import os, pathlib, resource, signal, sys\n"
        "from placeprint.sidecars.saving import Position, write_estimate\n"
        f"{prelude}\n"
        "write_estimate(pathlib.Path(sys.argv[1]), Position(1, 2), radius_m=1, confidence=1, evidence='picture')"
    )
    return subprocess.run([sys.executable, "-c", script, photo], capture_output=True, text=True)


@settings(derandomize=True, deadline=None, database=None, max_examples=15, suppress_health_check=list(HealthCheck))
@given(latitude=st.floats(1e-6, 90), longitude=st.floats(1e-6, 180), evidence=st.text())
@pytest.mark.parametrize(("north", "east"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_round_trip_in_each_hemisphere(photo, sidecar, north, east, latitude, longitude, evidence):
    before, position = contents(photo), Position(north * latitude, east * longitude)
    assert write(photo, position, evidence) == sidecar
    assert metres_between(written_position(sidecar), position) < 1e-3
    assert read_tags(Found(path=photo)) == Tags(estimated=True)
    assert undo_estimate(photo) and contents(photo) == before


@pytest.mark.parametrize("kind", EARLIER)
def test_undo_restores_the_bytes_from_before_the_first_estimate(photo, sidecar, kind):
    sidecar.write_bytes(EARLIER[kind])
    before = contents(photo)
    write(photo, Position(1, 2))
    write(photo)
    assert metres_between(written_position(sidecar), HERE) < 1e-3
    assert undo_estimate(photo) and contents(photo) == before
    assert not undo_estimate(photo)


@needs_exiftool
def test_exiftool_reads_every_estimate(tmp_path):
    expected = {}
    for number, earlier in enumerate([None, *EARLIER.values()]):
        photo = write_photo(tmp_path / f"{number}.jpg")
        if earlier is not None:
            photo.with_suffix(".xmp").write_bytes(earlier)
        position = Position((-1) ** number * (0.0041667 + number * 7.1), (-1) ** (number // 2) * (179.9999999 - number))
        expected[write(photo, position)] = pytest.approx((position.latitude, position.longitude, 25), abs=1e-6)
    for tags, (path, values) in zip(exiftool_tags(*expected), expected.items(), strict=True):
        assert tuple(tags.get(f"XMP-exif:GPS{n}") for n in ("Latitude", "Longitude", "HPositioningError")) == values, (
            path
        )


@needs_exiftool
@needs_camera_files
def test_sample_sidecars_lose_no_tag(photo, sidecar):
    samples = sorted((CAMERA_FILES / "sidecars").glob("*.xmp"))
    assert samples
    for sample in samples:
        shutil.copyfile(sample, sidecar)
        if written_position(sidecar):
            with pytest.raises(PhotoError, match="did not write"):
                write(photo)
            lines = sidecar.read_bytes().splitlines(keepends=True)
            sidecar.write_bytes(b"".join(line for line in lines if b"exif:GPSL" not in line))
        before, (tags_before,) = contents(photo), exiftool_tags(sidecar)
        (tags_after,) = exiftool_tags(write(photo))
        assert tags_before.items() < tags_after.items()
        assert tags_after["XMP-exif:GPSLongitude"] == pytest.approx(HERE.longitude, abs=1e-6)
        assert undo_estimate(photo) and contents(photo) == before


@needs_exiftool
@pytest.mark.parametrize("layout", ["Compact=", "Compact=Shorthand,OneDesc"])
def test_undo_keeps_what_another_program_added(photo, sidecar, layout):
    exiftool("-overwrite_original", "-api", layout, "-Rating=5", "-xmp-exif:FNumber=2", write(photo))
    assert read_tags(Found(path=photo)).estimated
    write(photo, Position(1, 2))
    assert undo_estimate(photo)
    (tags,) = exiftool_tags(sidecar)
    assert {name.partition(":")[2] for name in tags if ":" in name} == {"XMPToolkit", "Rating", "FNumber", "Estimates"}
    assert not undo_estimate(photo)


@needs_exiftool
def test_a_sidecar_that_was_only_saved_again_is_still_deleted(photo, sidecar):
    exiftool("-overwrite_original", "-XMPToolkit=other", write(photo))
    assert undo_estimate(photo) and not sidecar.exists()


def test_a_moved_position_is_the_users(photo, sidecar):
    write(photo)
    sidecar.write_bytes(sidecar.read_bytes().replace(b"43,39.0", b"43,39.1"))
    before = contents(photo)
    assert read_tags(Found(path=photo)).source == "sidecar"
    assert not undo_estimate(photo)
    with pytest.raises(PhotoError, match="did not write"):
        write(photo)
    assert contents(photo) == before


def test_an_estimate_copied_into_the_photo_without_its_mark_is_still_one(photo):
    write(photo)
    write_photo(photo, exif=exif_block(gps=gps_tags(43.650001, -79.077)))
    assert read_tags(Found(path=photo)) == Tags(estimated=True)
    write(photo, Position(1, 2))
    assert read_tags(Found(path=photo)) == Tags(estimated=True)


def test_undo_keeps_the_mark_of_an_estimate_that_was_copied_into_the_photo(photo, sidecar):
    write(photo)
    write_photo(photo, exif=exif_block(gps=gps_tags(43.650001, -79.077)))
    assert undo_estimate(photo) and written_position(sidecar) is None
    assert read_tags(Found(path=photo)) == Tags(estimated=True)


@needs_exiftool
@pytest.mark.parametrize(
    ("shot", "earlier", "expected"),
    [
        ({}, None, "2024:05:01 18:30:00"),
        ({0x9011: "+09:00", 0x9291: "25"}, RATED, "2024:05:01 18:30:00.250000+09:00"),
        ({0x9011: "+00:00"}, xmp_packet('exif:DateTimeOriginal=""'), "2024:05:01 18:30:00+00:00"),
        ({}, xmp_packet('exif:DateTimeOriginal="2024-05-01T19:30:00"'), "2024:05:01 19:30:00"),
        ({}, xmp_packet('xmp:CreateDate="2024-05-01T20:30:00-03:30"'), "2024:05:01 20:30:00-03:30"),
    ],
    ids=["no zone", "zone", "blank", "corrected", "corrected under another tag"],
)
def test_the_sidecar_gives_the_time_until_undo(photo, sidecar, shot, earlier, expected):
    write_photo(photo, exif=exif_block(shot={0x9003: "2024:05:01 18:30:00", **shot}))
    if earlier:
        sidecar.write_bytes(earlier)
    before = contents(photo)
    write(photo, Position(1, 2))
    assert exiftool("-a", "-s3", "-XMP-exif:DateTimeOriginal", write(photo)).splitlines() == [expected]
    assert undo_estimate(photo) and contents(photo) == before


@needs_exiftool
def test_undo_keeps_a_time_that_was_corrected_since(photo, sidecar):
    write_photo(photo, exif=exif_block(shot={0x9003: "2024:05:01 18:30:00"}))
    exiftool("-overwrite_original", "-XMP-exif:DateTimeOriginal+=1", write(photo))
    assert undo_estimate(photo)
    assert exiftool("-s3", "-DateTimeOriginal", "-GPSLatitude", sidecar).strip() == "2024:05:01 19:30:00"


@pytest.mark.parametrize("namesake_is_there", [True, False])
def test_a_sidecar_that_names_another_file_is_neither_edited_nor_copied(photo, sidecar, namesake_is_there):
    other = write_photo(photo.with_suffix(".png"), "PNG")
    named = 'xmlns:ps="http://ns.adobe.com/photoshop/1.0/" ps:SidecarForExtension="PNG" xmp:Rating="4"'
    photo.with_suffix(".xmp").write_bytes(xmp_packet(named))
    if not namesake_is_there:
        other.unlink()
    before = contents(photo)
    assert write(photo) == sidecar and not re.search(b"Rating|SidecarFor", sidecar.read_bytes())
    assert undo_estimate(photo) and contents(photo) == before


def test_a_real_position_comes_before_an_estimate(photo):
    write(photo)
    write_photo(photo, exif=exif_block(gps=gps_tags(1, 2)))
    assert read_tags(Found(path=photo)) == Tags(position=Position(1, 2), source="exif")
    with pytest.raises(PhotoError, match="did not write"):
        write(photo)


@pytest.mark.parametrize("name", ["photo.jpg.xmp", "photo.xmp"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (xmp_at("1,0N", "2,0E"), "did not write"),
        (xmp_at("1.5", "2.5"), "did not write"),
        (RATED[:-30], "not valid XML"),
        (RATED.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=["position", "unreadable position", "truncated", "utf-16"],
)
def test_what_cannot_be_kept_is_left_alone(photo, name, data, cause):
    photo.with_name(name).write_bytes(data)
    before = contents(photo)
    with pytest.raises(PhotoError, match=cause):
        write(photo)
    assert not undo_estimate(photo) and contents(photo) == before


@pytest.mark.parametrize("name", ["photo.xmp", "photo.XMP", "photo.jpg.XMP"])
def test_a_photos_only_sidecar_is_used(photo, name):
    photo.with_name(name).write_bytes(RATED)
    assert write(photo).name == name


@pytest.mark.parametrize("namesake", ["photo.HEIC", "photo.cr2", "photo.mov", "photo.JPG"])
def test_a_shared_sidecar_is_copied_not_changed(photo, sidecar, namesake):
    photo.with_name(namesake).write_bytes(b"x")
    photo.with_suffix(".xmp").write_bytes(RATED)
    before = contents(photo)
    write(photo, Position(1, 2))
    assert write(photo) == sidecar and b'xmp:Rating="4"' in sidecar.read_bytes()
    assert before.items() < contents(photo).items()
    assert undo_estimate(photo) and contents(photo) == before


def test_modes_are_kept_and_the_time_is_new(photo, sidecar):
    photo.chmod(0o400)
    assert write(photo).stat().st_mode & 0o777 == 0o600
    sidecar.write_bytes(RATED)
    sidecar.chmod(0o664)
    os.utime(sidecar, (0, 0))
    status = write(photo).stat()
    assert status.st_mode & 0o777 == 0o664 and status.st_mtime > 0
    assert write(photo).stat().st_ino == status.st_ino
    assert undo_estimate(photo) and sidecar.stat().st_mode & 0o777 == 0o664


def test_a_linked_sidecar_is_not_written_through(photo, sidecar):
    photo.with_name("target").write_bytes(RATED)
    sidecar.symlink_to("target")
    with pytest.raises(PhotoError, match="symbolic link"):
        write(photo)
    assert sidecar.is_symlink() and sidecar.read_bytes() == RATED


def test_another_programs_change_during_the_write_is_kept(photo, sidecar, monkeypatch):
    monkeypatch.setattr(sidecar_module, "with_estimate", lambda *_, **__: sidecar.write_bytes(RATED) and b"new")
    with pytest.raises(PhotoError, match="another program"):
        write(photo)
    assert sidecar.read_bytes() == RATED


def test_writers_take_turns(photo, sidecar):
    sidecar.write_bytes(RATED)
    before = contents(photo)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda north: write(photo, Position(north, 1)), range(24))) == {sidecar}
    assert undo_estimate(photo) and contents(photo) == before


@pytest.mark.parametrize("rerun", [write, undo_estimate])
def test_a_kill_leaves_the_old_sidecar_and_a_rerun_tidies_up(photo, sidecar, rerun):
    sidecar.write_bytes(RATED)
    killed = write_in_a_process(photo, "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)")
    assert killed.returncode == -signal.SIGKILL
    assert sidecar.read_bytes() == RATED and len(contents(photo)) == 3
    rerun(photo)
    assert set(contents(photo)) == {photo.name, sidecar.name}


def test_a_write_that_runs_out_of_room_changes_nothing(photo, sidecar):
    sidecar.write_bytes(RATED)
    before = contents(photo)
    stopped = write_in_a_process(photo, "resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))")
    assert "PhotoError: sidecar photo.jpg.xmp: file too large" in stopped.stderr
    assert contents(photo) == before


def test_a_read_only_sidecar_is_left_alone(photo, sidecar, monkeypatch):
    sidecar.write_bytes(RATED)
    sidecar.chmod(0o444)
    if os.geteuid() == 0:
        # Modes do not bind root.
        monkeypatch.setattr(os, "access", lambda path, _: path.stat().st_mode & 0o200)
    with pytest.raises(PhotoError, match="read-only"):
        write(photo)
    assert sidecar.read_bytes() == RATED
