import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placeprint import Position, Search
from placeprint.earth import metres_between
from placeprint.search.evidence import Evidence
from placeprint.search.fusion import fitted_weights, judge
from placeprint.store.catalogue import Photo


def evidence(number, latitude=None, longitude=None, place=None, *, shot=None, strength=1.0):
    """Photos of one `shot` have one embedding; the others are different views of like things."""
    embedding = np.zeros(384, np.float32)
    embedding[[383, number if shot is None else shot]] = 0.75**0.5, 0.5
    photo = Photo(
        id=number, path="", latitude=latitude, longitude=longitude, place=place, source=None, taken_at=None, camera=None
    )
    return Evidence(
        photo=photo,
        embedding=embedding,
        similarity=0.8 * strength,
        patches=0.2 * strength**2,
        consistent=int(80 * strength**4),
        inliers=int(60 * strength**4),
    )


def answer(*found):
    return judge(found, 1000, fitted_weights(with_model=True)).answer(Search())


def test_a_strong_match_is_located_and_a_weak_one_is_not():
    assert answer(evidence(0, 50, 8)).position == Position(50, 8)
    weak = answer(evidence(0, 50, 8, strength=0.4))
    assert (weak.status, weak.position, len(weak.matches)) == ("unknown", None, 1)


@pytest.mark.parametrize("place", [None, "Holiday"])
def test_look_alikes_far_apart_make_it_unknown(place):
    doubtful = answer(evidence(0, 50, 8, place), evidence(1, 51, 8, place))
    assert doubtful.status == "unknown"
    assert "different places" in doubtful.reason


def test_one_picture_under_two_names_makes_it_unknown():
    assert answer(evidence(0, place="a", shot=9), evidence(1, place="b", shot=9)).status == "unknown"


def test_a_burst_counts_once():
    single = [evidence(0, 50, 8, shot=9, strength=0.7), evidence(1, 50.0002, 8, strength=0.69)]
    burst = [evidence(number, 50, 8, shot=9, strength=0.7) for number in range(2, 8)]
    one, many = answer(*single), answer(*single, *burst)
    assert one.status == "located"
    assert (one.confidence, one.position, one.radius_m) == (many.confidence, many.position, many.radius_m)


def test_the_radius_covers_an_equal_match_down_the_street():
    near = answer(evidence(0, 50, 8), evidence(1, 50.002, 8))
    assert near.position == Position(50, 8)
    assert near.radius_m == pytest.approx(222, abs=1)


@given(st.floats(-90, 90), st.sampled_from([180.0, -180.0, 0.0]))
def test_matches_are_averaged_on_the_sphere(latitude, longitude):
    sides = [(longitude + step + 180) % 360 - 180 for step in (-0.0002, 0.0002)]
    found = answer(evidence(0, latitude, sides[0]), evidence(1, latitude, sides[1]))
    assert metres_between(found.position, Position(latitude, longitude)) < 0.1


def test_matches_round_a_pole_give_the_pole():
    assert answer(evidence(0, 89.9998, 0), evidence(1, 89.9998, 180)).latitude == pytest.approx(90)
