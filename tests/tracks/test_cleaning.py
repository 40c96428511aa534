import pytest

from placeprint.core.errors import PhotoError
from support.track_files import NOON, gpx, gpx_point, points_of, read, walk

ROLLOVER = 1024 * 7 * 86_400


@pytest.mark.parametrize("place", [(0, 0), ("NaN", 13.2), (91, 13.2), (55.7, -181), ("", ""), ("inf", 1)])
def test_what_is_no_fix_is_dropped(tmp_path, place):
    assert points_of(read(tmp_path, gpx([*walk(2), (NOON + 9e5, *place)]))) == walk(2)


@pytest.mark.parametrize(("step_s", "jump"), [(1, 0.003), (10, 0.02), (600, 5)])
def test_a_lone_spike_is_dropped(tmp_path, step_s, jump):
    points = walk(5, step_s=step_s)
    seconds, latitude, longitude = points.pop(2)
    assert points_of(read(tmp_path, gpx([*points, (seconds, latitude + jump, longitude)]))) == points


@pytest.mark.parametrize(
    "points",
    [
        pytest.param([(NOON + n, 50 + n / 400, 179.5) for n in range(5)], id="a jet"),
        pytest.param([(NOON, 55.7, 13.2), (NOON + 7200, 48.9, 2.4), (NOON + 14_400, 55.7, 13.2)], id="a day trip"),
        pytest.param([(NOON + n, -16.8, east) for n, east in enumerate((179.9999, -179.9999, 179.9999))], id="180"),
    ],
)
def test_what_is_possible_is_kept(tmp_path, points):
    assert points_of(read(tmp_path, gpx(points))) == [
        (seconds, round(north, 7), east) for seconds, north, east in points
    ]


def test_a_first_point_that_repeats_an_old_place_is_dropped(tmp_path):
    track = read(tmp_path, gpx([(NOON - 5, 59.3, 18.1), *walk(3)]))
    assert (points_of(track), track.breaks.tolist()) == (walk(3), [True, False, False])


def test_a_moment_has_one_place(tmp_path):
    a, b, c = walk(3)
    track = read(tmp_path, gpx([(a[0], 55.7001, 13.2), a, (b[0], 56, 13), b, c]))
    assert points_of(track) == [a, c]
    with pytest.raises(PhotoError, match="the same time at different places"):
        read(tmp_path, gpx([(NOON, 55, 13), (NOON, 56, 13)]))


@pytest.mark.parametrize("copies", [(walk(5), walk(5)), (walk(5), walk(5)[::2]), (walk(5)[::2], walk(5))])
def test_a_track_saved_twice_is_one(tmp_path, copies):
    track = read(tmp_path, gpx(*copies, before=gpx_point(NOON + 15, 55.701, 13.2, tag="wpt")))
    assert (points_of(track), track.breaks.tolist()) == (walk(5), [True] + [False] * 4)


def test_two_walkers_are_never_joined(tmp_path):
    assert read(tmp_path, gpx(walk(3), walk(3, start=NOON + 5, latitude=55.701))).breaks.all()


@pytest.mark.parametrize("time", ["1970-01-01T00:00:07Z", "1980-01-06T00:00:12Z", "2106-02-07T06:28:15Z"])
def test_times_of_a_clock_that_was_not_set(tmp_path, time):
    assert points_of(read(tmp_path, gpx([(time, 55.7, 13.2), *walk(2)]))) == walk(2)
    with pytest.raises(PhotoError, match="its clock was not set"):
        read(tmp_path, gpx([(time, 55.7, 13.2)]))


@pytest.mark.parametrize("rolled", [(0, 1), (2, 3), (1,)])
def test_a_week_rollover_is_undone(tmp_path, rolled):
    points = [(seconds - ROLLOVER * (n in rolled), *place) for n, (seconds, *place) in enumerate(walk(4))]
    assert points_of(read(tmp_path, gpx(points))) == walk(4)


def test_an_old_track_beside_a_new_one_keeps_its_date(tmp_path):
    old = walk(2, start=NOON - ROLLOVER + 60 * 86_400)
    assert points_of(read(tmp_path, gpx(old, walk(2)))) == old + walk(2)
