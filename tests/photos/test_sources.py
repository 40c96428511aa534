"""Positions in the less usual places where cameras and programs put them."""

import json
import struct
import zlib
from datetime import datetime, timedelta

import pytest

from placeprint.core.earth import Position
from placeprint.core.errors import PhotoError
from placeprint.photos.decode import decode
from placeprint.photos.discover import discover
from placeprint.photos.tags import Tags, estimate_mark
from placeprint.sidecars.saving import write_estimate
from support.photo_files import (
    FORMATS,
    encode,
    exif_block,
    exiftool,
    gps_tags,
    needs_exiftool,
    png_chunk,
    rationals,
    takeout_json,
    with_segments,
    write_photo,
    xmp_at,
    xmp_packet,
)
from support.reading import degrees, tags_of

XMP = b"http://ns.adobe.com/xap/1.0/\0"
PLAIN, PLACED = exif_block(main={272: "One"}), exif_block(gps=gps_tags(-1.5, 2.25))
PACKET = xmp_at("1,30S", "2,15E")
DJI = 'xmlns:d="http://www.dji.com/drone-dji/1.0/"'
IPTC = 'xmlns:i="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
FIELDS = "<exif:GPSLatitude>1,30S</exif:GPSLatitude><exif:GPSLongitude>2,15E</exif:GPSLongitude>"


def extended(at, part):
    return b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32 + struct.pack(">II", len(PACKET), at) + part


def assert_found_and_kept(photo):
    before = set(photo.parent.iterdir())
    assert degrees(tags_of(photo)) == (-1.5, 2.25) and tags_of(photo).problem is None
    with pytest.raises(PhotoError, match="position"):
        write_estimate(photo, Position(9, 9), radius_m=5, confidence=1, evidence="picture")
    assert set(photo.parent.iterdir()) == before


@pytest.mark.parametrize(
    "segments",
    [
        pytest.param([PLAIN, PLACED], id="second EXIF"),
        pytest.param([PLACED, PLAIN, PLACED], id="repeated EXIF"),
        pytest.param([b"Exif\0\0nonsense", PLACED], id="after nonsense"),
        pytest.param([PLACED[:40], b"Exif\0\0" + PLACED[40:]], id="continued EXIF"),
        pytest.param([XMP + PACKET, XMP + xmp_packet()], id="first XMP"),
        pytest.param([XMP + xmp_packet(), extended(99, PACKET[99:]), extended(0, PACKET[:99])], id="extended XMP"),
    ],
)
def test_every_segment_of_a_jpeg_is_read(tmp_path, segments):
    (tmp_path / "a.jpg").write_bytes(with_segments(*segments))
    assert_found_and_kept(tmp_path / "a.jpg")


def test_segments_that_disagree_are_reported(tmp_path):
    (tmp_path / "a.jpg").write_bytes(with_segments(PLACED, exif_block(gps=gps_tags(5, 5))))
    assert tags_of(tmp_path / "a.jpg") == Tags(problem="EXIF: its blocks give different positions")


@pytest.mark.parametrize("block", [exif_block(), PLACED[:30], b"Exif\0\0nonsense"], ids=["empty", "cut", "nonsense"])
def test_exif_with_nothing_left_to_read_is_no_problem(tmp_path, block):
    (tmp_path / "a.jpg").write_bytes(with_segments(block))
    assert tags_of(tmp_path / "a.jpg") == Tags()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("tag", [(272, 2, 9), (2, 5, 3)], ids=["model", "latitude"])
def test_a_tag_that_runs_into_the_next_costs_nothing(tmp_path, format, tag):
    exif = exif_block(gps=gps_tags(-1.5, 2.25), main={272: "Acme One", 282: rationals(72)[0], 296: 2})
    data, order = encode(format=format, exif=exif), "<" if format == "TIFF" else ">"
    entry = struct.pack(order + "HHI", *tag)
    assert data.count(entry) == 1
    overlapping = data.replace(entry, struct.pack(order + "HHI", *tag[:2], tag[2] * 2 + 3))
    (tmp_path / "a.jpg").write_bytes(overlapping)
    assert degrees(tags_of(tmp_path / "a.jpg")) == (-1.5, 2.25) and tags_of(tmp_path / "a.jpg").camera == "Acme One"
    assert (decode(overlapping) == decode(data)).all()


def raw_profile(name, data):
    return b"Raw profile type %b\0\0" % name + zlib.compress(
        b"\n%b\n%8d\n%b\n" % (name, len(data), data.hex("\n", -36).encode())
    )


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (b"zTXt", raw_profile(b"exif", PLACED)),
        (b"zTXt", raw_profile(b"APP1", PLACED)),
        (b"zTXt", raw_profile(b"xmp", PACKET)),
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(PACKET + b" " * 2_000_000)),
    ],
    ids=["exif", "app1", "xmp", "large xmp"],
)
def test_the_text_chunks_of_a_png(tmp_path, kind, body):
    png, profile = encode(format="PNG"), png_chunk(b"iCCP", b"printer\0\0" + zlib.compress(bytes(2_000_000)))
    (tmp_path / "a.png").write_bytes(png[:33] + profile + png_chunk(kind, body) + png[33:])
    assert_found_and_kept(tmp_path / "a.png")


@pytest.mark.parametrize(
    "packet",
    [
        xmp_packet(f'{DJI} d:GpsLatitude="-1.5000000" d:GpsLongitude="+2.2500000"'),
        xmp_packet(f'{DJI} d:GpsLatitude="-1.5" d:GpsLongtitude="2.25"'),
        xmp_packet(DJI, "<d:Latitude>-1.5</d:Latitude><d:Longitude>2.25</d:Longitude>"),
        xmp_packet('xmlns:o="urn:other" o:GPSLatitude="-1.5" o:GPSLongitude="2.25" exif:GPSLatitude=""'),
        xmp_packet(
            IPTC,
            f'<i:LocationCreated><rdf:Bag><rdf:li rdf:parseType="Resource">{FIELDS}</rdf:li></rdf:Bag>'
            "</i:LocationCreated>",
        ),
        xmp_packet(f'{DJI} d:GpsLatitude="7" d:GpsLongitude="7"', FIELDS),
    ],
    ids=["DJI", "misspelt", "short names", "another maker", "IPTC", "the standard tags first"],
)
def test_other_tags_in_xmp(tmp_path, packet):
    assert_found_and_kept(write_photo(tmp_path / "a.jpg", xmp=packet))


def test_a_drone_states_its_error_and_writes_zeros_for_no_fix(tmp_path):
    packet = xmp_packet(f'{DJI} d:GpsLatitude="1" d:GpsLongitude="2" d:RtkStdLat="3.0" d:RtkStdLon="4.0"')
    assert tags_of(write_photo(tmp_path / "a.jpg", xmp=packet)).error_m == 5
    packet = xmp_packet(f'{DJI} d:GpsLatitude="+0.000" d:GpsLongitude="+0.000"')
    assert tags_of(write_photo(tmp_path / "a.jpg", xmp=packet)) == Tags()


@needs_exiftool
@pytest.mark.parametrize(
    "options",
    [
        "",
        "-n",
        "-G",
        "-n -G1 -a",
        "-g",
        "-g1 -n",
        "-l",
        "-c %+.6f",
        "-n -exif:all",
        "-G0:1 -exif:all",
        "-f -gps* -gpsdop -*original",
    ],
)
def test_json_as_exiftool_prints_it(tmp_path, options):
    gps = gps_tags(-1.5, -2.25) | {31: rationals(30)[0]}
    photo = write_photo(
        tmp_path / "a.jpg", exif=exif_block(gps=gps, shot={36867: "2020:01:02 03:04:05", 36881: "+09:00"})
    )
    (tmp_path / "a.json").write_text(exiftool("-json", *options.split(), photo))
    assert tags_of(write_photo(photo)) == Tags(
        position=Position(-1.5, -2.25),
        source="sidecar",
        error_m=30,
        taken_at=datetime(2020, 1, 2, 3, 4, 5),
        utc_offset=timedelta(hours=9),
    )


def record(name, **tags):
    return {"SourceFile": name, "GPSLatitude": -1.5, "GPSLongitude": 2.25} | tags


@pytest.mark.parametrize(
    ("name", "content", "belongs"),
    [
        ("a.jpg.json", [record("before renaming.jpg")], True),
        ("a.jpg.json", record("a.jpg"), True),
        ("a.json", [record("b.jpg", GPSLatitude=7), record("C:\\Photos\\A.JPG")], True),
        ("a.json", [{"SourceFile": "./a.jpg", "GPSPosition": "1 deg 30' 0.00\" S, 2 deg 15' 0.00\" E"}], True),
        ("a.json", [record("a.png")], False),
        ("a.json", [{"SourceFile": "a.jpg", "LocationShown": record("a.jpg")}], False),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_exiftools_json_counts_only_for_its_photo(tmp_path, name, content, belongs, encoding):
    (tmp_path / name).write_text(json.dumps(content), encoding)
    photo = write_photo(tmp_path / "a.jpg")
    assert tags_of(photo) == (Tags(position=Position(-1.5, 2.25), source="sidecar") if belongs else Tags())


def test_an_estimate_in_exiftools_json_stays_one(tmp_path):
    marked = record("a.jpg", GPSProcessingMethod=estimate_mark(Position(-1.5, 2.25)))
    (tmp_path / "a.jpg.json").write_text(json.dumps([marked]))
    assert tags_of(write_photo(tmp_path / "a.jpg")) == Tags(estimated=True)


def split_export(root, ours, theirs, timestamp=None, position=(-1.5, 2.25)):
    """The photo was taken at 03:04:05 on 2 January 2020, by its own clock."""
    path = root / theirs / "Google Photos/Trip/a.jpg.supplemental-metadata.json"
    path.parent.mkdir(parents=True)
    taken = {"photoTakenTime": {"timestamp": str(timestamp)}} if timestamp else {}
    path.write_text(json.dumps(json.loads(takeout_json("a.jpg", position)) | taken))
    return write_photo(root / ours / "Google Photos/Trip/a.jpg", exif=exif_block(shot={36867: "2020:01:02 03:04:05"}))


@pytest.mark.parametrize(
    ("ours", "theirs", "timestamp"),
    [
        ("part1/Takeout", "part2/Takeout", None),
        ("takeout-20240101T000000Z-002/Takeout", "takeout-20240101T000000Z-001/Takeout", None),
        ("takeout-001", "takeout-002", None),
        ("Takeout", "Takeout 2", None),
        ("Takeout (3)", "Takeout", None),
        ("first/Takeout", "second/Takeout", 1577934245 - 9 * 3600),
    ],
)
def test_json_in_another_part_of_the_export(tmp_path, ours, theirs, timestamp):
    photo = split_export(tmp_path, ours, theirs, timestamp)
    assert_found_and_kept(photo)
    (before,) = discover([tmp_path / ours])
    before.takeout[0].write_bytes(takeout_json("a.jpg"))
    assert [found.stamp for found in discover([tmp_path])] != [before.stamp]


@pytest.mark.parametrize(
    ("ours", "theirs", "timestamp"), [("ann/Takeout", "bob/Takeout", None), ("Takeout", "Takeout 2", 1577934245 + 100)]
)
def test_json_that_may_be_of_another_export_is_reported(tmp_path, ours, theirs, timestamp):
    tags = tags_of(split_export(tmp_path, ours, theirs, timestamp))
    assert tags.position is None and "may be another photo's" in tags.problem


def test_json_beside_a_photo_of_the_same_name_is_that_photos(tmp_path):
    photo = split_export(tmp_path, "Takeout", "Takeout 2")
    write_photo(tmp_path / "Takeout 2/Google Photos/Trip/a.jpg")
    assert (tags_of(photo).position, tags_of(photo).problem) == (None, None)


def test_parts_that_disagree_are_reported(tmp_path):
    split_export(tmp_path, "Takeout", "Takeout 2")
    tags = tags_of(split_export(tmp_path, "Takeout", "Takeout 3", position=(7, 7)))
    assert tags.position is None and "different positions" in tags.problem
