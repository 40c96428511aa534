"""GPX, TCX, KML and FIT, as devices and programs save them."""

import subprocess
from shutil import which

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from placeprint.core.errors import PhotoError
from support.track_files import (
    FIT_EPOCH,
    NOON,
    WRITERS,
    Fit,
    gpx,
    gpx_point,
    gx_track,
    iso,
    kml,
    kmz,
    placemark,
    points_of,
    read,
    tcx,
    tcx_track,
    walk,
)

PLACES = st.tuples(st.integers(-89_000, 89_000), st.integers(-179_999, 179_999)).filter(any)


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(places=st.lists(PLACES, min_size=1, max_size=8), order=st.randoms())
def test_every_format_gives_back_its_points_in_order(tmp_path_factory, kind, places, order):
    points = [(NOON + 86_400 * day, north / 1000, east / 1000) for day, (north, east) in enumerate(places)]
    track = read(tmp_path_factory.mktemp("track"), WRITERS[kind](order.sample(points, len(points))))
    assert points_of(track) == points
    assert (track.zoneless, track.warning) == (False, None)
    assert track.breaks.tolist() == [True] + [False] * (len(points) - 1)
    assert track.errors_m.dtype == np.float32 and np.isnan(track.errors_m).all() and not track.stays.any()


@pytest.mark.skipif(not which("exiftool"), reason="needs ExifTool")
@pytest.mark.parametrize("kind", ["gpx", "kml", "placemarks.kml", "records.json"])
def test_exiftool_puts_a_photo_at_the_same_point(tmp_path, kind):
    track = read(tmp_path, b'<?xml version="1.0"?>\n' * kind.endswith("kml") + WRITERS[kind](walk(5)))
    Image.new("RGB", (8, 8)).save(photo := tmp_path / "photo.jpg")
    subprocess.run(["exiftool", "-q", "-geotag", track.path, "-geotime=2024:05:01 12:00:20Z", photo], check=True)
    position = subprocess.check_output(["exiftool", "-n", "-s3", "-GPSPosition", photo]).split()
    assert points_of(track)[2] == pytest.approx((NOON + 20, *map(float, position)), abs=1e-7)


SAVED_AS = {
    "version 1.0": lambda text: text.replace("GPX/1/1", "GPX/1/0"),
    "undeclared prefix": lambda text: text.replace("<t", "<g:t").replace("</t", "</g:t"),
    "byte-order mark and blank lines": lambda text: "\ufeff\r\n\r\n" + text,
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "Shift JIS": lambda text: text.replace("UTF-8", "Shift_JIS").replace("Walk", "散歩").encode("shift_jis"),
    "Latin-1 called UTF-8": lambda text: text.replace("Walk", "Malmö").encode("latin-1"),
    "bare ampersand": lambda text: text.replace("Walk", "B&B &nbsp;\x01"),
    "decimal commas": lambda text: text.replace("55.", "55,").replace("13.", "13,"),
    "padded times": lambda text: text.replace("<time>", "<time>\n <![CDATA[").replace("</time>", "]]> </time>"),
    "another time inside": lambda text: text.replace("</trkpt>", "<extensions><x:time>5</x:time></extensions></trkpt>"),
    "padded with zeros": lambda text: text + "\0" * 500,
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_gpx_however_it_is_saved(tmp_path, way):
    track = read(tmp_path, SAVED_AS[way](gpx(walk(3))))
    assert (points_of(track), track.warning) == (walk(3), None)


@pytest.mark.parametrize(
    ("text", "after_noon", "zoneless"),
    [
        ("2024-05-01T14:00:00.250+02:00", 0.25, False),
        ("2024-05-01T08:30:00-0330", 0, False),
        ("2024-5-1T8:30:0-3:30", 0, False),
        ("2024-05-01 12:00:00 UTC", 0, False),
        ("2024-05-01T11:59:60z", 0, False),
        ("2024-05-01T12:00:00", 0, True),
        ("2024/05/01 12:00", 0, True),
    ],
)
def test_times(tmp_path, text, after_noon, zoneless):
    track = read(tmp_path, gpx([(text, 55.7, 13.2)]))
    assert (track.seconds.tolist(), track.zoneless) == ([NOON + after_noon], zoneless)


@pytest.mark.parametrize("text", ["2024-05-01", "2024-05-01+02:00", "01/05/2024 12:00", "2024-13-01T12:00:00Z", ""])
def test_what_is_no_moment_is_not_guessed(tmp_path, text):
    with pytest.raises(PhotoError, match="none of the file's points has a time"):
        read(tmp_path, gpx([(text, 55.7, 13.2)]))


def test_gpx_segments_errors_and_lost_fixes(tmp_path):
    more = ["<hdop>2</hdop>", "<hdop>2</hdop><extensions><accuracy>7</accuracy></extensions>", "<fix>none</fix>"]
    points = [(*point, each) for point, each in zip(walk(5), [*more, "<hdop>0</hdop>", ""], strict=True)]
    track = read(tmp_path, gpx(points[:3], points[3:]))
    assert track.breaks.tolist() == [True, False, True, False]
    np.testing.assert_equal(track.errors_m, [10, 7, np.nan, np.nan])


def test_waypoints_stand_alone_and_yield_to_the_recording(tmp_path):
    early, earlier, during = (NOON - 60, 55.6, 13.1), (NOON - 90, 55.601, 13.1), (NOON + 5, 55.71, 13.2)
    marks = "".join(gpx_point(*point, tag="wpt") for point in (early, earlier, during))
    track = read(tmp_path, gpx(walk(2), before=f'{marks}<rte><rtept lat="1" lon="2"/></rte>'))
    assert points_of(track) == [earlier, early, *walk(2)]
    assert track.breaks.tolist() == [True, True, True, False]


def test_tcx_goes_on_from_lap_to_lap_but_not_through_a_pause(tmp_path):
    a, b, c = ([point] for point in walk(3))
    indoors = f"<Trackpoint><Time>{iso(NOON + 15)}</Time></Trackpoint></Track>"
    track = read(tmp_path, tcx(tcx_track(a), tcx_track(b).replace("</Track>", indoors) + tcx_track(c)))
    assert (points_of(track), track.breaks.tolist()) == (walk(3), [True, False, True])


def test_kml_multitrack_with_errors_and_an_empty_position(tmp_path):
    values = "".join(f"<gx:value>{each}</gx:value>" for each in (3, 4, 5))
    arrays = "".join(f'<gx:SimpleArrayData name="{name}">{values}</gx:SimpleArrayData>' for name in ("hr", "accuracy"))
    first = gx_track(walk(3), arrays).replace("<gx:coord>13.2 55.7 0</gx:coord>", "<gx:coord/>")
    tracks = f"<Placemark><gx:MultiTrack>{first}{gx_track(walk(5)[3:])}</gx:MultiTrack></Placemark>"
    track = read(tmp_path, kml(placemark(NOON + 15, 55.8, 13.2), tracks))
    assert (points_of(track), track.breaks.tolist()) == (walk(5)[1:], [True, False, True, False])
    np.testing.assert_equal(track.errors_m, [4, 5, np.nan, np.nan])


def test_a_kml_track_whose_lists_disagree_is_left_out(tmp_path):
    uneven = gx_track(walk(3)).replace("<gx:coord>13.2 55.7 0</gx:coord>", "")
    track = read(tmp_path, kml(uneven, gx_track(walk(5)[3:])))
    assert points_of(track) == walk(5)[3:]
    assert "3 times for 2 positions" in track.warning


def span(start, end):
    return f"<TimeSpan><begin>{iso(NOON + start)}</begin><end>{iso(NOON + end)}</end></TimeSpan>"


SPOT = "<Point><coordinates>13.2,55.7,0</coordinates></Point>"
LINE = "<LineString><coordinates>13.2,55.7,0 13.2,55.71,0\n13.2, 55.74, 0</coordinates></LineString>"


def test_kml_of_googles_timeline(tmp_path):
    visit, drive = f"<Placemark>{SPOT}{span(0, 600)}</Placemark>", f"<Placemark>{LINE}{span(600, 1000)}</Placemark>"
    track = read(tmp_path, kml(visit, drive))
    assert track.seconds - NOON == pytest.approx([0, 600, 700, 1000], abs=0.01)
    assert track.latitudes.tolist() == [55.7, 55.7, 55.71, 55.74]
    assert track.stays.tolist() == [False, True, False, False] and not track.breaks[1:].any()
    assert track.errors_m[2] == pytest.approx(556, abs=1)


def test_kml_spans_that_are_no_stays(tmp_path):
    garmin = (f"<Placemark>{span(second, second + 5)}{SPOT}</Placemark>" for second in (0, 5))
    view = f"<Placemark><LookAt>{span(0, 900)}</LookAt>{SPOT}</Placemark>"
    track = read(tmp_path, kml(f"<Folder>{span(0, 900)}<Placemark>{SPOT}</Placemark></Folder>", view, *garmin))
    assert (track.seconds - NOON).tolist() == [0, 5] and not track.stays.any()


def test_a_folders_span_times_its_only_line(tmp_path):
    line = f"<Placemark>{LINE}</Placemark>"
    track = read(tmp_path, kml(f"<Folder>{span(0, 400)}{line}</Folder>"))
    assert track.seconds - NOON == pytest.approx([0, 100, 400], abs=0.01)
    with pytest.raises(PhotoError, match="none of the file's points has a time"):
        read(tmp_path, kml(f"<Folder>{span(0, 400)}{line}{line}</Folder>"))


def test_a_kmz_of_several_documents(tmp_path):
    members = {"doc.kml": kml(), "b.KML": kml(gx_track(walk(4)[2:])), "a.kml": kml(gx_track(walk(2)))}
    track = read(tmp_path, kmz(members | {"__MACOSX/._a.kml": b"\0\5"}))
    assert (points_of(track), track.breaks.tolist()) == (walk(4), [True, False, True, False])


def test_fit_with_short_times_developer_fields_and_pauses(tmp_path):
    points = walk(9)
    fit = Fit().records(points[:1], (31, "B", 6), developer=b"abc").stop_timer(NOON, automatic=True)
    fit.records(points[1:6], (31, "B", 255), compressed=True, local=2).stop_timer(NOON + 50, automatic=False)
    fit.message(20, (253, "I", int(NOON + 55 - FIT_EPOCH)), (0, "i", 2**31 - 1), (1, "i", 2**31 - 1))
    track = read(tmp_path, fit.records(points[6:8]).file() + Fit(">").records(points[8:]).file())
    assert (points_of(track), track.warning) == (points, None)
    assert np.flatnonzero(track.breaks).tolist() == [0, 6, 8]
    np.testing.assert_equal(track.errors_m, [6] + [np.nan] * 8)


def test_fit_that_counts_from_power_on(tmp_path):
    points = walk(2, start=FIT_EPOCH + 60)
    fit = Fit().records(points[:1]).message(162, (253, "I", int(NOON + 5 - FIT_EPOCH)), (1, "I", 65))
    assert points_of(read(tmp_path, fit.records(points[1:]).file())) == walk(2)


def test_fit_that_was_never_closed(tmp_path):
    track = read(tmp_path, Fit().records(walk(3)).file(closed=False))
    assert (points_of(track), track.warning) == (walk(3), "the file is cut short")
