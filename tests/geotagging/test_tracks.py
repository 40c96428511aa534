import math
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from placeprint.core.earth import Position, metres_between
from placeprint.geotagging.tracks import GPS_ERROR_M, Interpolation, Refusal, Tracks
from support.anchors import CAMERA, after, anchor, north


def at(seconds, *anchors):
    return Tracks(anchors).at(CAMERA, after(seconds))


def test_a_hand_worked_estimate():
    between = at(50, anchor(200, 100), anchor(0, 0))
    assert metres_between(between.position, north(25)) < 0.01
    # 280 m of walking: sqrt(1/4 * 3/4 * (280² - 100²)) = 113.2, and 20 m for GPS.
    assert between.radius_m == 134
    assert between.confidence == pytest.approx(0.9165, abs=0.001)


def test_across_180_degrees_and_over_a_pole():
    assert metres_between(at(60, anchor(0, 0, east=-50), anchor(120, 0, east=50)).position, north(0)) < 0.01
    sides = anchor(0, 0, latitude=89.9995, longitude=10), anchor(120, 0, latitude=89.9995, longitude=-170)
    assert metres_between(at(60, *sides).position, Position(90, 0)) < 0.01


@given(
    st.lists(st.tuples(st.integers(1, 80), st.floats(0, 1.4), st.floats(0, 2 * math.pi)), min_size=2, max_size=8),
    st.data(),
)
def test_no_walker_leaves_the_radius(steps, data):
    way = [(0, 0.0, 0.0)]
    for seconds, speed, bearing in steps:
        t, y, x = way[-1]
        way.append((t + seconds, y + seconds * speed * math.cos(bearing), x + seconds * speed * math.sin(bearing)))
    t, y, x = data.draw(st.sampled_from(way[1:-1]))
    between = at(t, *(anchor(t, y, east=x) for t, y, x in (way[0], way[-1])))
    assert metres_between(between.position, north(y, x)) <= between.radius_m - GPS_ERROR_M + 0.01


def test_a_stated_error_widens_the_radius_by_its_share():
    assert at(0, anchor(0, 0, error_m=400), anchor(120, 0)).radius_m == 400
    assert at(30, anchor(0, 0, error_m=420), anchor(120, 0)).radius_m == 320 + 73
    assert at(30, anchor(0, 0, error_m=3), anchor(120, 0)).radius_m == GPS_ERROR_M + 73


def test_a_fix_too_coarse_for_any_estimate_is_no_anchor():
    assert at(60, anchor(0, 0, error_m=3000), anchor(120, 0)) is None
    between = at(60, anchor(0, 0), anchor(50, 2500, error_m=3000), anchor(120, 100))
    assert metres_between(between.position, north(50)) < 0.01


@given(st.lists(st.tuples(st.floats(20, 600), st.floats(-1, 1)), min_size=2, max_size=2), st.integers(1, 299))
def test_no_walker_leaves_the_radius_of_coarse_fixes(fixes, seconds):
    """The walker goes east and comes back, and each fix is off to the north or south, within its error."""
    ends = (anchor(t, error * off, error_m=error) for t, (error, off) in zip((0, 300), fixes, strict=True))
    if isinstance(between := at(seconds, *ends), Interpolation):
        assert metres_between(between.position, north(0, 1.4 * min(seconds, 300 - seconds))) <= between.radius_m


def test_the_radius_is_no_wider_than_a_walk_there_and_back():
    assert at(300, anchor(0, 0), anchor(600, 0)).radius_m == 300 * 1.4 + GPS_ERROR_M


def test_a_clock_of_whole_minutes_widens_the_radius():
    assert at(0, anchor(0, 0), anchor(60, 50)).radius_m == GPS_ERROR_M
    assert at(-7, anchor(-7, 0), anchor(53, 50)).radius_m == GPS_ERROR_M + 84


@pytest.mark.parametrize(
    ("seconds", "anchors"),
    [
        pytest.param(-1, [anchor(0, 0), anchor(60, 10)], id="before the first"),
        pytest.param(61, [anchor(0, 0), anchor(60, 10)], id="after the last"),
        pytest.param(5, [anchor(0, 0), anchor(1801, 10)], id="long gap"),
        pytest.param(30, [anchor(0, 0), anchor(60, 10, camera="Acme Two")], id="another camera"),
        pytest.param(30, [anchor(0, 0), anchor(60, 10, latitude=None, longitude=None, place="x")], id="name only"),
        pytest.param(0, [anchor(0, 0), anchor(0, 10)], id="stopped clock"),
    ],
)
def test_time_says_nothing(seconds, anchors):
    assert at(seconds, *anchors) is None


@pytest.mark.parametrize(
    ("camera", "start"),
    [
        (None, after(0)),
        ("EPSON Perfection V600", after(0)),
        ("Nikon SUPER COOLSCAN 5000 ED", after(0)),
        ("FUJI PHOTO FILM CO., LTD. SP-3000", after(0)),
        (CAMERA, datetime(2008, 1, 1, 0, 3, 11)),
        (CAMERA, datetime(1987, 7, 4)),
    ],
)
def test_scans_reset_clocks_and_nameless_cameras_give_nothing(camera, start):
    anchors = [anchor(0, 0, camera=camera, taken_at=start + timedelta(seconds=s)) for s in (0, 60)]
    assert Tracks(anchors).at(camera, start + timedelta(seconds=30)) is None


@pytest.mark.parametrize(
    ("seconds", "way", "reason"),
    [
        (60, [(0, 0), (120, 600)], "short walk"),
        (30, [(0, 0), (1500, 1200)], "short walk"),
        (850, [(0, 0), (1700, 10)], "stray"),
        pytest.param(30, [(0, 0), (60, 10), (400, 900_000)], "contradict", id="two cameras in two countries"),
        pytest.param(30, [(0, 0), (60, 10), (200, 1500), (330, 40)], "contradict", id="two cameras in one town"),
        pytest.param(30, [(0, 5000), (0, 0), (60, 10)], "contradict", id="one time at two positions"),
    ],
)
def test_refusals(seconds, way, reason):
    refusal = at(seconds, *(anchor(*step) for step in way))
    assert isinstance(refusal, Refusal)
    assert reason in refusal.reason


@pytest.mark.parametrize(
    "others",
    [
        pytest.param([(-600, -5000), (-300, -2500)], id="arrived by bus"),
        pytest.param([(-7200, 1_500_000)], id="arrived by plane"),
        pytest.param([(-2, 0), (-1, 70)], id="a jumping fix"),
        pytest.param([(5000, 0), (5001, 900_000)], id="a contradiction long after"),
    ],
)
def test_ordinary_journeys_are_no_contradiction(others):
    assert isinstance(at(30, anchor(0, 0), anchor(60, 10), *(anchor(*step) for step in others)), Interpolation)


def test_a_burst_at_either_end_of_a_walk_is_located():
    anchors = anchor(-9000, 0), anchor(0, 0), anchor(60, 50), anchor(9000, 50)
    assert [at(seconds, *anchors).share for seconds in (0, 60)] == [0, 1]


def test_the_last_date_there_is():
    anchors = [anchor(0, 0, taken_at=datetime.max - timedelta(seconds=s)) for s in (0, 60)]
    assert Tracks(anchors).at(CAMERA, datetime.max - timedelta(seconds=30)).share == 0.5
