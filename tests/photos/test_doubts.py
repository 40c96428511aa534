"""Positions that a photo's own files give reason to doubt, and sound ones that only look so."""

import random
from datetime import datetime, timedelta

import pytest

from placeprint.core.earth import Position
from placeprint.photos.discover import Found
from placeprint.photos.fix import Fix
from placeprint.photos.tags import read_tags
from support.photo_files import exif_block, gps_tags, rationals, takeout_json, write_photo, xmp_at, xmp_packet
from support.reading import degrees, tags_of

HERE = 'exif:GPSLatitude="55,30N" exif:GPSLongitude="13,0E"'


def photo_with(folder, gps, zone=None, taken="2023:05:01 10:00:05"):
    shot = {36867: taken} | ({36881: zone} if zone else {})
    return write_photo(folder / "a.jpg", exif=exif_block(gps=gps_tags(55.5, 13) | gps, shot=shot))


def stamp(day, *time):
    return ({29: day} if day else {}) | ({7: rationals(*time)} if time else {})


@pytest.mark.parametrize(
    ("gps", "zone"),
    [
        (stamp("2023:04:30", 12, 0, 0), "+02:00"),
        (stamp("2023:04:30", 8, 0, 0), "+02:00"),
        (stamp("2023:05:01", 5, 0, 0), "+02:00"),
        (stamp("2023:05:01", 7, 20, 0), "+02:00"),
        (stamp("2023:04:30", 12, 0, 0) | {31: rationals(5)[0]}, "+02:00"),
        (stamp(None, 3, 12, 0), "+02:00"),
        (stamp("2023:04:30", 12, 0, 0), None),
        (stamp("2023:05:01", 1, 33, 0), None),
        (stamp("2023-04-20", 8, 0, 0) | {31: rationals(5)[0]}, None),
        (stamp("2023:04:28"), None),
    ],
)
def test_a_stale_fix_is_reported_and_left_out(tmp_path, gps, zone):
    tags = tags_of(photo_with(tmp_path, gps, zone))
    assert (tags.position, tags.estimated) == (None, False)
    assert "far older than the photo" in tags.problem


@pytest.mark.parametrize(
    ("gps", "zone"),
    [
        pytest.param(stamp("2023:05:01", 7, 55, (3050, 100)), "+02:00", id="minutes old"),
        pytest.param(stamp("2023:05:01", 7, 0, 0), "+02:00", id="summer time"),
        pytest.param(stamp("2023:05:01", 10, 0, 0), "-07:00", id="local time"),
        pytest.param(stamp("2023:05:01", 0, 0, 3), "+10:00", id="midnight"),
        pytest.param(stamp(None, 23, 0, 0), "+11:00", id="no date"),
        pytest.param(stamp("2023:05:03", 8, 0, 0), "+02:00", id="tagged later"),
        pytest.param(stamp("2003:09:15", 8, 0, 0), "+02:00", id="week rollover"),
        pytest.param(stamp("1970:01:01", 0, 0, 9), "+02:00", id="unset"),
        pytest.param(stamp("2023:05:01", 0, 0, 0), "+02:00", id="unset time"),
        pytest.param(stamp("0000:00:00", (0, 0), (0, 0), (0, 0)), "+02:00", id="garbled"),
        pytest.param(stamp("2023:05:01", 1, 4, 0), None, id="clock on home time"),
        pytest.param(stamp("2023:04:30", 9, 13, 0) | {31: rationals(5)[0]}, None, id="time of an edit"),
    ],
)
def test_a_sound_fix_stands(tmp_path, gps, zone):
    tags = tags_of(photo_with(tmp_path, gps, zone))
    assert (tags.position, tags.problem) == (Position(55.5, 13), None)


def test_a_fix_that_has_the_local_date_stands(tmp_path):
    photo = photo_with(tmp_path, stamp("2023:05:01", 3, 0, 0), "-07:00", taken="2023:05:01 20:00:00")
    assert tags_of(photo).position == Position(55.5, 13)


def test_a_fresh_fix_stands_in_any_zone_and_a_week_old_one_in_none():
    chance = random.Random(0)
    for _ in range(2000):
        fixed = datetime(2010, 1, 1) + timedelta(seconds=chance.randrange(500_000_000))
        zone = timedelta(hours=chance.choice([*range(-11, 15), -3.5, 5.5, 5.75, 9.5]))
        taken = fixed + zone + timedelta(seconds=chance.randrange(300))
        fix, stated = Fix.of(fixed.isoformat(), ""), chance.choice([zone, None])
        known = {"longitude": chance.uniform(-180, 180), "states_error": chance.random() < 0.5}
        assert fix.staleness(taken, stated, **known) is None
        assert fix.staleness(taken + timedelta(weeks=1), stated, **known)


@pytest.mark.parametrize("datum", ["WGS-84", "WGS84", "wgs 1984", "GRS80", "JGD2000", "ETRS89", "unknown", " ", "\0"])
def test_datums_that_agree_with_wgs_84(tmp_path, datum):
    assert tags_of(photo_with(tmp_path, {18: datum})).position == Position(55.5, 13)


@pytest.mark.parametrize("datum", ["TOKYO", "Tokyo", "GCJ-02", "NAD27", "ED50", "OSGB 36"])
def test_other_datums_are_reported_and_left_out(tmp_path, datum):
    tags = tags_of(photo_with(tmp_path, {18: datum}))
    assert tags.position is None and datum in tags.problem


@pytest.mark.parametrize(
    ("gps", "copied"),
    [
        ({18: "TOKYO"}, 'exif:GPSMapDatum="TOKYO"'),
        (stamp("2023:04:20", 12, 0, 0), 'exif:GPSTimeStamp="2023-04-20T12:00:00Z"'),
    ],
)
def test_a_doubt_follows_a_copy_of_the_position_but_not_a_correction(tmp_path, gps, copied):
    photo, sidecar = photo_with(tmp_path, gps | {31: rationals(3000)[0]}), tmp_path / "a.jpg.xmp"
    (tmp_path / "a.jpg.json").write_bytes(takeout_json("a.jpg", (55.5, 13)))
    sidecar.write_bytes(xmp_packet(HERE))
    assert tags_of(photo).position is None
    assert read_tags(Found(path=photo, position=Position(55.5, 13))).source == "manifest"
    sidecar.write_bytes(xmp_packet(f'{HERE.replace("55,", "56,")} {copied} exif:GPSHPositioningError="3000/1"'))
    tags = tags_of(photo)
    assert (tags.position, tags.error_m, tags.problem) == (Position(56.5, 13), None, None)
    photo_with(tmp_path, gps_tags(0, 0))
    (tmp_path / "a.jpg.json").unlink()
    assert tags_of(photo).position is None and tags_of(photo).problem.startswith("a.jpg.xmp: ")


@pytest.mark.parametrize(("latitude", "ref"), [("33,27N", "S"), ("N 33 27", "South"), ("33,27S", "n")])
def test_a_letter_against_the_ref_is_reported(tmp_path, latitude, ref):
    photo = photo_with(tmp_path, gps_tags(-33.45, -70.65))
    position = f'exif:GPSLatitude="{latitude}" exif:GPSLatitudeRef="{ref}" exif:GPSLongitude="70,39W"'
    (tmp_path / "a.jpg.xmp").write_bytes(xmp_packet(position))
    tags = tags_of(photo)
    assert degrees(tags) == (-33.45, -70.65) and tags.source == "exif" and "marked both" in tags.problem


@pytest.mark.parametrize("mirrored", [("33,27N", "70,39E"), ("33,27S", "70,39E")])
def test_a_sidecar_that_mirrors_the_exif_leaves_both_in_doubt(tmp_path, mirrored):
    photo = photo_with(tmp_path, gps_tags(-33.45, -70.65))
    (tmp_path / "a.jpg.xmp").write_bytes(xmp_at(*mirrored))
    tags = tags_of(photo)
    assert tags.position is None and "different hemispheres" in tags.problem


def test_a_correction_across_the_prime_meridian_is_no_mirror(tmp_path):
    photo = photo_with(tmp_path, gps_tags(51.5, 0.001))
    (tmp_path / "a.jpg.xmp").write_bytes(xmp_at("51,30N", "0,0.06W"))
    assert degrees(tags_of(photo)) == (51.5, -0.001)
