import csv
import shutil
from datetime import datetime, timedelta

import pytest
from PIL import ImageFile, PngImagePlugin

from placeprint.core.earth import Position
from placeprint.core.errors import PhotoError
from placeprint.photos.discover import Found
from placeprint.photos.files import MAX_SIDECAR_BYTES
from placeprint.photos.marks import ESTIMATE_MARK
from placeprint.photos.tags import Tags, estimate_mark, read_tags
from support.photo_files import (
    CAMERA_FILES,
    FORMATS,
    encode,
    exif_block,
    exiftool,
    gps_tags,
    needs_camera_files,
    needs_exiftool,
    png_chunk,
    rationals,
    takeout_json,
    write_photo,
    xmp_at,
    xmp_packet,
)
from support.reading import degrees, tags_of

UNSET = (0, 0)
LONG = "a_photo_with_a_name_that_goes_on_and_on_for_eve"


@pytest.fixture
def photo(tmp_path):
    return write_photo(tmp_path / "photo.jpg")


@pytest.mark.parametrize("format", FORMATS)
def test_exif_is_read_from_each_format_without_decoding(tmp_path, monkeypatch, format):
    shot = {36867: "2019:05:04 10:11:12", 37521: "25", 42033: "77"}
    exif = exif_block(gps=gps_tags(-33.5, -70.25), main={271: "Acme", 272: "One"}, shot=shot)
    path = write_photo(tmp_path / "photo.jpg", format, exif=exif)
    monkeypatch.setattr(ImageFile.ImageFile, "load", None)
    taken_at = datetime(2019, 5, 4, 10, 11, 12, 250000)
    assert tags_of(path) == Tags(
        position=Position(-33.5, -70.25), source="exif", taken_at=taken_at, camera="Acme One 77"
    )


@pytest.mark.parametrize("format", FORMATS)
def test_embedded_xmp_is_read_from_each_format(tmp_path, format):
    packet, text = xmp_at("1,30S", "2,15E"), PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", packet.decode())
    options = {"PNG": {"pnginfo": text}, "TIFF": {"tiffinfo": {700: packet}}}.get(format, {"xmp": packet})
    assert tags_of(write_photo(tmp_path / "a.jpg", format, **options)) == Tags(
        position=Position(-1.5, 2.25), source="xmp"
    )


def test_exif_after_the_pixels_of_a_png(photo):
    png = encode(format="PNG")
    photo.write_bytes(png[:-12] + png_chunk(b"eXIf", exif_block(gps=gps_tags(1, 2))[6:]) + png[-12:])
    assert tags_of(photo).position == Position(1, 2)


@pytest.mark.parametrize(
    ("change", "expected", "problem"),
    [
        ({2: rationals(UNSET, UNSET, UNSET), 4: rationals(UNSET, UNSET, UNSET)}, None, None),
        ({1: "\0", 2: rationals(0, 0, 0), 3: "\0", 4: rationals(0, 0, 0)}, None, None),
        ({2: rationals(51, 30, UNSET), 6: rationals(UNSET)[0]}, (51.5, 2), None),
        ({3: "W", 4: rationals(0, 0, 15)}, (51, -15 / 3600), None),
        ({2: rationals(0, 0, 0)}, (0, 2), None),
        ({1: "s", 2: rationals((515, 10))}, (-51.5, 2), None),
        ({2: rationals(51, (30, 0), 0)}, None, "divides by zero"),
        ({1: None}, None, "latitude has no hemisphere"),
        ({3: ""}, None, "longitude has no hemisphere"),
        ({1: "E"}, None, "hemisphere is 'E'"),
        ({2: rationals(90, 0, 1)}, None, "not between -90 and 90"),
        ({4: rationals(181, 0, 0)}, None, "not between -180 and 180"),
        ({4: None}, None, "longitude is missing"),
        ({4: rationals(UNSET, UNSET, UNSET)}, None, "longitude is missing"),
        ({2: rationals(UNSET, 30, 0)}, None, "latitude has no degrees"),
    ],
)
def test_exif_positions(photo, change, expected, problem):
    gps = {tag: value for tag, value in (gps_tags(51, 2) | change).items() if value is not None}
    tags = tags_of(write_photo(photo, exif=exif_block(gps=gps)))
    assert degrees(tags) == expected
    assert problem in tags.problem if problem else tags.problem is None


def test_odd_exif_text_is_harmless(photo):
    exif = exif_block(
        gps=gps_tags(1, 2), main={271: b"Ac\xffme\0junk", 272: "One  \0\0"}, shot={36867: "0000:00:00 00:00:00"}
    )
    tags = tags_of(write_photo(photo, exif=exif))
    assert tags == Tags(position=Position(1, 2), source="exif", camera="Ac\ufffdme One")


@pytest.mark.parametrize("as_elements", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        {"GPSLatitude": "43,39N", "GPSLongitude": "79,4.6W"},
        {"GPSLatitude": "43,39,0N", "GPSLongitude": "79,4,36W"},
        {"GPSLatitude": "43.65", "GPSLatitudeRef": "N", "GPSLongitude": "79.07666667", "GPSLongitudeRef": "W"},
        {"GPSLatitude": "43.65", "GPSLongitude": "-79.07666667"},
    ],
)
def test_xmp_spellings(photo, values, as_elements):
    attributes = " ".join(f'exif:{name}="{value}"' for name, value in values.items())
    elements = "".join(f"<exif:{name}>\n {value} </exif:{name}>" for name, value in values.items())
    photo.with_suffix(".xmp").write_bytes(xmp_packet(elements=elements) if as_elements else xmp_packet(attributes))
    assert degrees(tags_of(photo)) == (43.65, -79.07666667)


@pytest.mark.parametrize(
    "saved",
    [
        lambda packet: b"\xef\xbb\xbf\r\n<?xml version='1.0'?>" + packet.replace(b"\n", b"\r\n") + b"\0\0",
        lambda packet: packet.decode().encode("utf-16"),
        lambda packet: packet.replace(b"exif:", b"e:").replace(b":exif", b":e"),
    ],
)
def test_xmp_as_other_programs_save_it(photo, saved):
    photo.with_suffix(".XMP").write_bytes(saved(xmp_at("1,0N", "2,0E")))
    assert tags_of(photo).position == Position(1, 2)


def test_the_position_of_a_place_shown_is_not_the_cameras(photo):
    shown = '<xmp:Shown><rdf:Description exif:GPSLatitude="1,0N" exif:GPSLongitude="2,0E"/></xmp:Shown>'
    photo.with_suffix(".xmp").write_bytes(xmp_packet(elements=shown))
    assert tags_of(photo) == Tags()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: xmp_at("1,0N", "2,0E")[:-20], "not valid XML"),
        (lambda: xmp_at("1.5", "2.5"), "no hemisphere"),
        (lambda: xmp_at("91,0N", "2,0E"), "not between"),
        (lambda: b'<!DOCTYPE x [<!ENTITY a "b">]>' + xmp_packet(), "document type"),
        (lambda: b"<html/>", "not XMP"),
        (lambda: xmp_packet(elements="<xmp:a/>" * 1_000_000), "1,000,000 tags"),
        (lambda: xmp_packet(elements="<xmp:a/>" * 10_000), "10,000 properties"),
        (lambda: xmp_packet(elements="<a>" * 100 + "</a>" * 100), "100 levels"),
        (lambda: xmp_packet(" ".join(f'a{number}=""' for number in range(100_000))), "100,000 attributes"),
        (lambda: xmp_packet(f'xmlns:a="{"u" * 300}"').decode().encode("utf-16"), "namespace beyond"),
        (lambda: bytes(MAX_SIDECAR_BYTES + 1), "limit of 16 MB"),
        (lambda: xmp_packet('exif:GPSLatitude="1,0N"', "<exif:GPSLatitude>2,0N</exif:GPSLatitude>"), "2 different"),
    ],
)
def test_a_bad_sidecar_is_reported_and_the_next_source_is_used(photo, data, cause):
    write_photo(photo, exif=exif_block(gps=gps_tags(5, 5))).with_suffix(".xmp").write_bytes(data())
    tags = tags_of(photo)
    assert tags.source == "exif" and tags.problem.startswith("photo.xmp: ") and cause in tags.problem


def test_precedence(photo):
    def source(**given):
        tags = read_tags(Found(path=photo, **given))
        return tags.source, tags.position.latitude

    write_photo(photo, xmp=xmp_at("1,0N", "1,0E"))
    assert source() == ("xmp", 1)
    write_photo(photo, xmp=xmp_at("1,0N", "1,0E"), exif=exif_block(gps=gps_tags(2, 2)))
    for name, data, expected in [
        ("photo.jpg.json", takeout_json("photo.jpg"), ("exif", 2)),
        ("photo.jpg.json", takeout_json("photo.jpg", exif_position=(3, 3)), ("takeout", 3)),
        ("photo.jpg.json", takeout_json("photo.jpg", (4, 4), (3, 3)), ("takeout", 4)),
        ("photo.jpg.xmp", xmp_packet(), ("takeout", 4)),
        ("photo.xmp", xmp_at("5,0N", "5,0E"), ("sidecar", 5)),
        ("photo.jpg.xmp", xmp_at("6,0N", "6,0E"), ("sidecar", 6)),
    ]:
        photo.with_name(name).write_bytes(data)
        assert source() == expected
    assert source(position=Position(7, 7)) == ("manifest", 7)


@pytest.mark.parametrize(
    ("name", "json_name", "title", "belongs"),
    [
        ("p.jpg", "p.jpg.json", "p.jpg", True),
        ("p.jpg", "p.json", "p.JPEG", True),
        ("p.jpg", "p.jpg.supplemental-metadata.json", "p.jpg", True),
        ("PXL_20230101_123456789.MP.jpg", "PXL_20230101_123456789.MP.jpg.supplemental-met.json", "x", True),
        ("p(1).jpg", "p.jpg(1).json", "p.jpg", True),
        ("p(1).jpg", "p.jpg.supplemental-metadata(1).json", "p.jpg", True),
        ("p(1).jpg", "p(1).jpg.json", "p(1).jpg", True),
        ("p-edited.jpg", "p.jpg.json", "p.jpg", True),
        ("p-bearbeitet(2).jpg", "p.jpg(2).json", "p.jpg", True),
        ("p(2)-edited.jpg", "p.jpg(2).json", "p.jpg", True),
        ("it_s.jpg", "it_s.json", "it's.jpg", True),
        (f"{LONG}.jpg", f"{LONG[:46]}.json", f"{LONG}r_and_ever.jpg", True),
        (f"{LONG}(1).jpg", f"{LONG[:46]}(1).json", f"{LONG}r_and_ever.jpg", True),
        (f"{LONG}(1).jpg", f"{LONG[:46]}.json", f"{LONG}r_and_ever.jpg", False),
        (f"{LONG[:46]}X.jpg", f"{LONG[:46]}.json", f"{LONG}r_and_ever.jpg", False),
        ("Harbour.jpg", "Harbour.supplemental-metadata.json", "Harbour", True),
        ("Harbour(1).jpg", "Harbour.supplemental-metadata(1).json", "Harbour", True),
        ("Harbour-edited.jpg", "Harbour.supplemental-metadata.json", "Harbour", True),
        ("St. Ives.jpg", "St. Ives.supplemental-metadata.json", "St. Ives", True),
        (f"{LONG[:30]}.jpg", f"{LONG[:30]}.supplemental-me.json", LONG[:30], True),
        (f"{LONG[:41]}.jpg", f"{LONG[:41]}.jpg..json", f"{LONG[:41]}.jpg", True),
        (f"{LONG[:43]}-edi.jpg", f"{LONG[:43]}.jp.json", f"{LONG[:43]}.jpg", True),
        ("p-edited.jpg", "p.HEIC.supplemental-metadata.json", "p.HEIC", True),
        ("p.JPG", "p.jpg.json", "p.jpg", True),
        ("😀😀 on the beach at night.jpg", "😀😀 on the beach at night.jpg.supplemental-me.json", "", True),
        ("東京タワーの夜景.jpg", "東京タワーの夜景.jpg.supplemental-meta.json", "", True),
        ("cafe\u0301 by the river at dawn.jpg", "cafe\u0301 by the river at dawn.jpg.supplemental-met.json", "", True),
        ("p-e.jpg", "p.jpg.json", "p.jpg", False),
        ("p.jpg", "p.HEIC.json", "p.HEIC", False),
        ("p.jpg", "p.supplemental-metadata.json", "p.png", False),
        ("Harbour(1).jpg", "Harbour.supplemental-metadata.json", "Harbour", False),
        ("p(1).jpg", "p.jpg.json", "p.jpg", False),
        ("p(1).jpg", "p.jpg(2).json", "p.jpg", False),
        ("p-edited(1).jpg", "p.jpg.json", "p.jpg", False),
        ("p.jpg", "p.jpg(1).json", "p.jpg", False),
        ("p.jpg", "p.json", "p.png", False),
        ("p.png.jpg", "p.png.json", "p.png", False),
    ],
)
def test_takeout_names(tmp_path, name, json_name, title, belongs):
    (tmp_path / json_name).write_bytes(takeout_json(title, (1.5, -2.5)))
    expected = Tags(position=Position(1.5, -2.5), source="takeout") if belongs else Tags()
    assert tags_of(write_photo(tmp_path / name)) == expected


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b'{"shapes": []}', None),
        (b"[1]", None),
        (b'{"geoData": ', "not valid JSON"),
        pytest.param(b"[" * 100_000, "not valid JSON", id="deep"),
        pytest.param(b'{"points": [' + b"[1,2]," * 100_000 + b"1]}", None, id="outlines"),
        pytest.param(b'{"latitude": [' + b"{}," * 200_000 + b"1]}", "200,000 values", id="many"),
        (takeout_json("photo.jpg", (float("nan"), 1)), "not a coordinate"),
        (takeout_json("photo.jpg", (True, 1)), "not a coordinate"),
        (takeout_json("photo.jpg", (95, 1)), "not between"),
    ],
)
def test_odd_json_gives_no_position(photo, data, problem):
    photo.with_suffix(".json").write_bytes(data)
    tags = tags_of(photo)
    assert tags.position is None and (problem in tags.problem if problem else tags.problem is None)


def test_the_cameras_clock_comes_before_the_sidecars(photo):
    photo.with_suffix(".xmp").write_bytes(xmp_packet('exif:DateTimeOriginal="2020-01-02T03:04:05+09:00"'))
    assert tags_of(photo).taken_at == datetime(2020, 1, 2, 3, 4, 5)
    write_photo(photo, exif=exif_block(shot={36867: "2019:05:04 10:11:12"}))
    assert tags_of(photo).taken_at == datetime(2019, 5, 4, 10, 11, 12)


@pytest.mark.parametrize("mark", [ESTIMATE_MARK, estimate_mark(Position(1, 2))])
def test_a_marked_position_is_an_estimate(photo, mark):
    write_photo(photo, exif=exif_block(gps=gps_tags(1, 2) | {27: b"ASCII\0\0\0" + mark.encode()}))
    assert tags_of(photo) == Tags(estimated=True)
    photo.with_suffix(".xmp").write_bytes(xmp_at("3,0N", "4,0E"))
    assert tags_of(photo) == Tags(position=Position(3, 4), source="sidecar")


@needs_exiftool
def test_an_estimate_stays_one_inside_the_photo_until_it_is_moved(photo):
    table = photo.with_name("estimates.csv")
    table.write_text(
        "SourceFile,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef,GPSProcessingMethod\n"
        f"{photo},33.1234567,S,70.7654321,W,{estimate_mark(Position(-33.1234567, -70.7654321))}\n"
    )
    exiftool(f"-csv={table}", photo)
    assert tags_of(photo) == Tags(estimated=True)
    # Uploaded to Google Photos, and downloaded again.
    photo.with_suffix(".json").write_bytes(takeout_json("photo.jpg", (-33.123457, -70.765432)))
    assert tags_of(photo) == Tags(estimated=True)
    exiftool("-GPSLatitude=33.1235", photo)
    assert degrees(tags_of(photo)) == (-33.1235, -70.7654321)


def test_what_is_no_picture_raises(photo):
    photo.write_bytes(b"")
    with pytest.raises(PhotoError, match="empty"):
        read_tags(Found(path=photo))


@needs_camera_files
def test_camera_files_give_the_positions_that_exiftool_reads(photo):
    rows = list(csv.DictReader((CAMERA_FILES / "expected.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        path = CAMERA_FILES / row["path"]
        if path.suffix == ".xmp":
            shutil.copyfile(path, photo.with_suffix(".xmp"))
        tags = tags_of(photo if path.suffix == ".xmp" else path)
        expected = (float(row["latitude"]), float(row["longitude"])) if row["latitude"] else None
        assert (degrees(tags), tags.problem) == (expected, None), path.name


@pytest.mark.parametrize(("stated", "error_m"), [((3000, 1), 3000), ((47, 10), 4.7), ((0, 1), None), (UNSET, None)])
def test_the_stated_error_stays_with_a_fix_until_it_is_moved(photo, stated, error_m):
    write_photo(photo, exif=exif_block(gps=gps_tags(1, 2) | {31: rationals(stated)[0]}))
    assert tags_of(photo).error_m == error_m
    photo.with_suffix(".xmp").write_bytes(xmp_at("1,0.0001N", "2,0E"))
    assert (tags_of(photo).source, tags_of(photo).error_m) == ("sidecar", error_m)
    photo.with_suffix(".xmp").write_bytes(xmp_at("1,1N", "2,0E"))
    assert tags_of(photo).error_m is None


@pytest.mark.parametrize(
    ("stated", "error_m"),
    [
        ('exif:GPSHPositioningError="6001/2"', 3000.5),
        ('xmlns:e="http://cipa.jp/exif/1.0/" e:GPSHPositioningError="65"', 65),
        ('xmlns:c="http://pix4d.com/camera/1.0/" c:GPSXYAccuracy="2.5"', 2.5),
        *((f'exif:GPSHPositioningError="{text}"', None) for text in ("-1", "0/0", "1e999", "nan", "")),
    ],
)
def test_the_stated_error_in_xmp(photo, stated, error_m):
    photo.with_suffix(".xmp").write_bytes(xmp_packet(f'exif:GPSLatitude="1,0N" exif:GPSLongitude="2,0E" {stated}'))
    assert tags_of(photo) == Tags(position=Position(1, 2), source="sidecar", error_m=error_m)


@pytest.mark.parametrize(
    ("zone", "minutes"),
    [("+09:00", 540), ("-03:30", -210), ("Z", 0), ("+0545", 345), ("   :  ", None), ("+99:00", None)],
)
def test_the_zone_belongs_to_the_time_that_is_read(photo, zone, minutes):
    expected = None if minutes is None else timedelta(minutes=minutes)
    photo.with_suffix(".xmp").write_bytes(xmp_packet(f'exif:DateTimeOriginal="2020-01-02T03:04:05.25{zone}"'))
    assert tags_of(photo).utc_offset == expected
    write_photo(photo, exif=exif_block(shot={36867: "2019:05:04 10:11:12"}))
    assert tags_of(photo).utc_offset is None
    write_photo(photo, exif=exif_block(shot={36867: "2019:05:04 10:11:12", 36881: zone}))
    assert tags_of(photo).utc_offset == expected


def test_a_sidecar_with_a_long_history_is_read(photo):
    ancestors = (
        "<xmp:Ancestors><rdf:Bag>" + f"<rdf:li>xmp.did:{'0' * 32}</rdf:li>" * 20_000 + "</rdf:Bag></xmp:Ancestors>"
    )
    photo.with_suffix(".xmp").write_bytes(xmp_packet('exif:GPSLatitude="1,0N" exif:GPSLongitude="2,0E"', ancestors))
    assert tags_of(photo).position == Position(1, 2)


@pytest.mark.parametrize("as_list", [False, True])
def test_an_earlier_estimate_stays_one_when_only_the_list_of_marks_is_left(photo, as_list):
    marks = [estimate_mark(Position(1, 2)), estimate_mark(Position(3, 4))]
    listed = f"<rdf:Seq><rdf:li>{'</rdf:li><rdf:li>'.join(marks)}</rdf:li></rdf:Seq>" if as_list else "; ".join(marks)
    kept = f'<p:Estimates xmlns:p="urn:placeprint:xmp:1.0/">{listed}</p:Estimates>'
    for latitude, expected in [
        ("1,0.000001N", Tags(estimated=True)),
        ("1,30N", Tags(position=Position(1.5, 2), source="sidecar")),
    ]:
        position = f'exif:GPSLatitude="{latitude}" exif:GPSLongitude="2,0E" exif:GPSHPositioningError="40/1"'
        photo.with_name("photo.jpg.xmp").write_bytes(xmp_packet(position, kept))
        assert tags_of(photo) == expected


def test_a_sidecar_that_repeats_the_photos_time_changes_nothing(photo):
    write_photo(photo, exif=exif_block(shot={36867: "2019:05:04 10:11:12", 37521: "25"}))
    before = tags_of(photo)
    photo.with_name("photo.jpg.xmp").write_bytes(xmp_packet('exif:DateTimeOriginal="2019-05-04T10:11:12+09:00"'))
    assert tags_of(photo) == before and before.taken_at.microsecond == 250_000


@pytest.mark.parametrize(
    ("stated", "error_m"),
    [
        ({11: rationals(40)[0]}, 200),
        ({27: b"ASCII\0\0\0CELLID"}, 2000),
        ({11: rationals(40)[0], 31: rationals(8)[0]}, 8),
        ({9: "V"}, None),
    ],
)
def test_other_statements_of_a_fixs_quality(photo, stated, error_m):
    tags = tags_of(write_photo(photo, exif=exif_block(gps=gps_tags(1, 2) | stated)))
    assert tags == Tags(position=Position(1, 2), source="exif", error_m=error_m)
