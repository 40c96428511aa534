import json
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.photos.times import clock_time, date_alone, zone_offset
from support.photo_files import exif_block, gps_tags, rationals, takeout_json, write_photo, xmp_packet
from support.reading import tags_of

AFTERNOON = datetime(2019, 5, 24, 15, 4, 7)
ORIGINAL, DIGITIZED, MODIFIED, ZONE, ORIGINAL_ZONE = 36867, 36868, 306, 36880, 36881


@pytest.mark.parametrize(
    "text",
    [
        "2019:05:24 15:04:07",
        "2019-05-24T15:04:07+02:00",
        "2019-05-24T15:04:07-0500",
        " 2019/5/24  15:4:7 ",
        "2019: 5:24 15: 4: 7",
        "2019:05:24:15:04:07",
        "2019.05.24 15.04.07",
        "2019-05-24_15-04-07",
        "20190524T150407Z",
        "20190524150407",
        "2019-05-24 03:04:07 PM",
        "24.05.2019 15:04:07",
        "24/05/2019 15:04:07",
        "5/24/2019, 3:04:07 p.m.",
        "24 May 2019 15:04:07",
        "May 24, 2019 3:04:07pm",
        "FRI MAY 24 15:04:07 2019\n",
    ],
)
def test_spellings_of_a_time(text):
    assert clock_time(text) == AFTERNOON


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2019:05:24 24:10:00", datetime(2019, 5, 24, 0, 10)),
        ("2019:05:24 12:10 AM", datetime(2019, 5, 24, 0, 10)),
        ("2019:05:24 12:10 PM", datetime(2019, 5, 24, 12, 10)),
        ("2019-05-24T12:10-05:00", datetime(2019, 5, 24, 12, 10)),
        ("2019:05:24 12:10:  ", datetime(2019, 5, 24, 12, 10)),
        ("2019:05:24 12:10:60", datetime(2019, 5, 24, 12, 11)),
        ("2019:05:24 00:00:00.123456789", datetime(2019, 5, 24, 0, 0, 0, 123456)),
        ("04.05.2019 12:10", datetime(2019, 5, 4, 12, 10)),
        ("2000:01:01 00:03:12", datetime(2000, 1, 1, 0, 3, 12)),
    ],
)
def test_odd_times_with_one_meaning(text, expected):
    assert clock_time(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("", "0000:00:00 00:00:00", "    :  :     :  :  ", "1970:01:01 00:00:00", "2002:12:08 12:00:00"),
        *("2019", "2019-05", "2019-05-24", "2019-05-24+02:00", "2019-05-24-05:00", "2019:05:24   :  :  "),
        *("2019:05:24 00:00:00", "2019:05:24 24:00:00", "2019:05:24 25:00:01", "2019:05:24 10:61:00"),
        *("2019:02:30 10:11:12", "04/05/2019 10:11:12", "9999:12:31 23:59:59", "0001:01:01 00:00:01"),
        *("2019:05:24 10:11:123", "2019:05:24 10:1x:12", "2019:05:24 10:11:xx"),
    ],
)
def test_unset_garbled_and_ambiguous_times_are_not_used(text):
    assert clock_time(text) is None


@pytest.mark.parametrize(
    ("hours", "spellings"),
    [
        (2, ["+02:00", "+2", "+02", "+0200", "+200", "+2:00", "+ 2:00", "+02:00:00", "UTC+2", "GMT+02:00", "+2.0"]),
        (5.5, ["+05:30", "+530", "+5.5", "+05.30"]),
        (-3.5, ["-03:30", "\N{MINUS SIGN}03:30", "-03:-30", "+-3:30"]),
        (0, ["Z", "z", "UTC", "+00:00"]),
        (None, ["", "   :  ", "02:00", "00:00", "-00:00", "+15:00", "-13:00", "+02:07", "+120", "CEST", "+02:00x"]),
    ],
)
def test_spellings_of_a_zone(hours, spellings):
    expected = None if hours is None else timedelta(hours=hours)
    for zone in spellings:
        assert (zone, zone_offset(zone)) == (zone, expected)
        assert (zone, zone_offset(f"2019-05-24T15:04:07.5 {zone}")) == (zone, expected)


@settings(derandomize=True, max_examples=300)
@given(st.from_regex(r"[0-9]{0,4}([-:/. TZ+]{0,2}[0-9]{0,3}){0,8}", fullmatch=True))
def test_any_text_gives_a_time_or_a_date_or_neither(text):
    offset = zone_offset(text)
    assert not (clock_time(text) and date_alone(text))
    assert offset is None or (abs(offset) <= timedelta(hours=14) and not offset % timedelta(minutes=15))


def photo_with(tmp_path, **tags):
    return write_photo(tmp_path / "photo.jpg", exif=exif_block(**tags))


@pytest.mark.parametrize(
    ("original", "expected"),
    [("1985:07:01 00:00:00", None), ("1985:07:01", None), ("2019:05:24", AFTERNOON), ("0000:00:00", AFTERNOON)],
)
def test_a_typed_date_is_not_replaced_by_the_time_of_the_scan(tmp_path, original, expected):
    photo = photo_with(tmp_path, shot={ORIGINAL: original, DIGITIZED: "2019:05:24 15:04:07"})
    assert tags_of(photo).taken_at == expected
    photo = photo_with(tmp_path, shot={ORIGINAL: original})
    photo.with_suffix(".xmp").write_bytes(xmp_packet('xmp:CreateDate="2019-05-24T15:04:07"'))
    assert tags_of(photo).taken_at == expected


@pytest.mark.parametrize(("modified", "expected"), [("15:04:07", timedelta(hours=9)), ("20:00:01", None)])
def test_the_zone_of_an_equal_time_counts(tmp_path, modified, expected):
    shot = {ORIGINAL: "2019:05:24 15:04:07", ZONE: "+09:00", ORIGINAL_ZONE: "   :  "}
    assert tags_of(photo_with(tmp_path, main={MODIFIED: f"2019:05:24 {modified}"}, shot=shot)).utc_offset == expected


@pytest.mark.parametrize(
    ("taken", "day", "hour", "expected"),
    [
        ("2019:05:24 15:04:07", "2019:05:24", 13, datetime(2019, 5, 24, 13, 4, 5)),
        ("2019:05:24 01:04:07", "2019:05:23", 23, datetime(2019, 5, 23, 23, 4, 5)),
        pytest.param("2019:05:24 01:04:07", "2019:05:24", 23, datetime(2019, 5, 23, 23, 4, 5), id="local date"),
        pytest.param("2019:05:24 15:04:07", "1999:10:08", 13, datetime(2019, 5, 24, 13, 4, 5), id="week rollover"),
        pytest.param("2000:01:01 00:04:07", "2019:05:24", 13, datetime(2019, 5, 24, 13, 4, 5), id="reset clock"),
        pytest.param("2019:05:24 15:04:07", "2019:05:20", 13, None, id="stale"),
        ("2019:05:24 15:04:07", "1970:01:01", 13, None),
        ("2019:05:24 15:04:07", "", 13, None),
        ("", "2019:05:24", 13, datetime(2019, 5, 24, 13, 4, 5)),
    ],
)
def test_the_time_of_the_fix(tmp_path, taken, day, hour, expected):
    gps = gps_tags(55, 13) | {7: rationals(hour, 4, 5), 29: day}
    assert tags_of(photo_with(tmp_path, gps=gps, shot={ORIGINAL: taken})).fix_time == expected


@pytest.mark.parametrize(
    ("original", "uploaded", "expected"),
    [
        ("", 1600000000, (datetime(2019, 5, 24, 13, 4, 7), timedelta(0), True)),
        ("", 1558703047, (None, None, False)),
        ("2019:05:24", 1600000000, (None, None, False)),
        ("2019:05:24 15:04:07", 1600000000, (AFTERNOON, None, False)),
    ],
)
def test_takeout_gives_a_time_in_utc_to_a_photo_without_one(tmp_path, original, uploaded, expected):
    photo = photo_with(tmp_path, main={272: "One"}, shot={ORIGINAL: original})
    times = {"photoTakenTime": {"timestamp": "1558703047"}, "creationTime": {"timestamp": str(uploaded)}}
    photo.with_suffix(".json").write_text(json.dumps(json.loads(takeout_json("photo.jpg")) | times))
    tags = tags_of(photo)
    assert (tags.taken_at, tags.utc_offset, tags.in_utc) == expected
    assert tags.camera == ("One (Takeout)" if tags.in_utc else "One")


@pytest.mark.parametrize(("serial", "minute", "kept"), [("77", 9, True), ("", 9, False), ("77", 24, False)])
def test_a_cameras_clock_may_both_drift_and_miss_summer_time(tmp_path, serial, minute, kept):
    shot = {ORIGINAL: "2019:05:24 15:04:07", ORIGINAL_ZONE: "+02:00", 42033: serial}
    gps = gps_tags(55, 13) | {7: rationals(12, minute, 0), 29: "2019:05:24"}
    assert bool(tags_of(photo_with(tmp_path, gps=gps, shot=shot)).position) == kept
