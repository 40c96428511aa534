"""The trip model, on photos that are only times, positions and guesses."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placeprint import Answer, Match, Position, Search
from placeprint.core.earth import metres_between
from placeprint.geotagging.trip.clocks import option_text, parse_span
from placeprint.geotagging.trip.model import weigh_trip
from placeprint.geotagging.trip.shots import Hints, Shot
from placeprint.geotagging.trip.weights import fitted_trip_weights
from placeprint.tracks.track import Track

START = datetime(2024, 5, 4, 10, 0, 7)
KYOTO, LUND = Position(35.01, 135.76), Position(55.70, 13.19)
NO_GUESS = Answer(status="unknown", reason="no match")


def walk(minutes):
    """Due north through Lund, at 1.1 m/s."""
    return Position(LUND.latitude + 0.0006 * minutes, LUND.longitude)


def tagged(minutes, position=None, camera="phone", **more):
    match = Match(id=round(60 * minutes), path=f"{minutes}.jpg", score=0, **vars(position or walk(minutes)))
    return Shot(path=match.path, camera=camera, taken_at=START + timedelta(minutes=minutes), tagged=match, **more)


def untagged(minutes, camera="phone", seen_at=None, confidence=0.95, **more):
    picture = NO_GUESS
    if seen_at:
        picture = Answer(status="located", confidence=confidence, radius_m=20.0, evidence="picture", **vars(seen_at))
    taken_at = START + timedelta(minutes=minutes)
    return Shot(path=f"{camera} {minutes}.jpg", camera=camera, taken_at=taken_at, picture=picture, **more)


def weighed(shots, tracks=(), **hints):
    return weigh_trip(shots, tracks, Hints(**hints), Search(), fitted_trip_weights())


def holds(answer, truth):
    return answer.status == "located" and metres_between(answer.position, truth) <= answer.radius_m


def test_a_photo_lies_between_its_neighbours():
    shot = untagged(2)
    answer = weighed([tagged(0), shot, tagged(5)]).answers[shot]
    assert holds(answer, walk(2))
    assert [match.path for match in answer.matches] == ["0.jpg", "5.jpg"]


def test_a_walk_may_cross_the_date_line():
    shot = untagged(1)
    answer = weighed([tagged(0, Position(-16.8, 179.9995)), shot, tagged(2, Position(-16.8, -179.9995))]).answers[shot]
    assert holds(answer, Position(-16.8, 180))


def test_an_hour_of_the_night_that_comes_twice_is_told_by_the_zone():
    summer, winter = ({"utc_offset": timedelta(hours=hours)} for hours in (2, 1))
    shot = untagged(2, **winter)
    first = [tagged(minutes, **summer) for minutes in (1, 3)]
    second = [tagged(minutes, walk(60 + minutes), **winter) for minutes in (0, 4)]
    assert holds(weighed([*first, *second, shot]).answers[shot], walk(62))


def test_the_middle_of_a_flight_is_unknown():
    shot = untagged(400)
    assert weighed([tagged(0), shot, tagged(800, KYOTO)]).answers[shot].status == "unknown"


def test_a_long_gap_gives_an_area():
    shot = untagged(150)
    answer = weighed([tagged(0), shot, tagged(300, walk(30))]).answers[shot]
    assert answer.status == "unknown"
    assert metres_between(answer.area.position, walk(15)) <= answer.area.radius_m


def test_time_refutes_an_impossible_journey():
    shot = untagged(40, seen_at=KYOTO, confidence=0.9)
    answer = weighed([tagged(0), shot]).answers[shot]
    assert answer.position is None or metres_between(answer.position, LUND) < 1000


def test_a_scan_gets_nothing_from_its_time():
    shot = untagged(2, "CanoScan 9000F")
    answer = weighed([tagged(minutes, camera="CanoScan 9000F") for minutes in (0, 4)] + [shot]).answers[shot]
    assert answer.status == "unknown"
    assert "scan" in answer.reason


def test_another_camera_is_followed_only_on_evidence_or_on_request():
    shots = [*map(tagged, range(0, 20, 2)), shot := untagged(5, "reflex")]
    assert weighed(shots).answers[shot].status == "unknown"
    assert holds(weighed(shots, together=frozenset({"phone", "reflex"})).answers[shot], walk(5))


def test_pictures_show_how_a_clock_runs():
    behind = 364
    seen = [untagged(minutes - behind, "reflex", walk(minutes)) for minutes in (3, 18, 33, 51, 66, 84)]
    shot = untagged(40 - behind, "reflex")
    trip = weighed([*map(tagged, range(0, 90, 3)), *seen, shot])
    [clock] = trip.clocks
    # The phone's photos are three minutes apart, and cannot show it more finely.
    assert abs(clock.ahead + timedelta(minutes=behind)) < timedelta(minutes=3)
    assert re.fullmatch(r"reflex runs 6 h 0\d min behind phone \(6 matching scenes\)", str(clock))
    assert holds(trip.answers[shot], walk(40))


def test_a_track_places_a_camera_whose_clock_is_told():
    minutes = np.arange(0, 60, 0.25)
    first = np.arange(len(minutes)) == 0
    track = Track(
        path=Path("walk.gpx"),
        seconds=(START - timedelta(hours=2)).replace(tzinfo=UTC).timestamp() + 60 * minutes,
        latitudes=np.array([walk(each).latitude for each in minutes]),
        longitudes=np.full(len(minutes), LUND.longitude),
        errors_m=np.full(len(minutes), np.nan, np.float32),
        breaks=first,
        stays=np.zeros_like(first),
        zoneless=False,
    )
    shots = {at: untagged(at + 90, "reflex") for at in (10, 25, 40)}
    answers = weighed(list(shots.values()), [track], clocks={"reflex": timedelta(minutes=90)}).answers
    assert all(holds(answers[shot], walk(at)) and answers[shot].evidence == "track" for at, shot in shots.items())


@given(st.integers(-(10**6), 10**6))
def test_a_suggested_clock_reads_back(minutes):
    assert parse_span(option_text(timedelta(minutes=minutes))) == timedelta(minutes=minutes)


@pytest.mark.parametrize("text", ["", "+", "90", "an hour", "1:75"])
def test_a_span_needs_its_unit(text):
    with pytest.raises(ValueError, match="such as"):
        parse_span(text)
