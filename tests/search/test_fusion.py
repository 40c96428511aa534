from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placeprint import Position, Search
from placeprint.core.earth import metres_between
from placeprint.index.regions import Regions
from placeprint.search.evidence import Candidate, Evidence
from placeprint.search.fusion import judge
from placeprint.search.patches import PatchMatches
from placeprint.search.region_weights import Layout
from placeprint.search.weights import fitted_weights
from placeprint.store.catalogue import Photo

PATCHES, KEYPOINTS = 200, 100
ONES = np.ones(PATCHES, np.float32)
# Two regions, each with every other patch and keypoint.
LAYOUT = Layout(
    regions=Regions(labels=np.zeros(0, np.uint8), centres=np.eye(2), saliency=ONES[:2], share=ONES[:2] / 2),
    patch_regions=np.arange(PATCHES) % 2,
    keypoint_regions=np.arange(KEYPOINTS) % 2,
    stays=ONES,
    usual=0.4 * ONES,
    detail=ONES,
)


def evidence(number, latitude=None, longitude=None, place=None, *, shot=None, strength=1.0, error_m=None):
    """Photos of one `shot` have one embedding; the others are different views of like things."""
    embedding = np.zeros(384, np.float32)
    embedding[[383, number if shot is None else shot]] = 0.75**0.5, 0.5
    label = {"latitude": latitude, "longitude": longitude, "place": place, "error_m": error_m}
    matched, points = np.arange(int(100 * strength**2)), np.arange(int(60 * strength**4))[:, None].repeat(2, axis=1)
    return Candidate(
        photo=Photo(id=number, path="", source=None, taken_at=None, camera=None, **label),
        embedding=embedding,
        similarity=0.8 * strength,
        patches=PatchMatches(best=(0.2 + 0.4 * strength) * ONES, ours=matched, theirs=matched, support=ONES[matched]),
        stays=ONES[matched],
        consistent=points,
        inliers=points,
    )


def verdict(*found, layout=LAYOUT):
    return judge(Evidence(layout=layout, candidates=list(found), library_photos=1000), fitted_weights(with_model=True))


def answer(*found, layout=LAYOUT):
    return verdict(*found, layout=layout).answer(Search())


def test_a_strong_match_is_located_and_a_weak_one_is_not():
    assert answer(evidence(0, 50, 8)).position == Position(50, 8)
    weak = answer(evidence(0, 50, 8, strength=0.4))
    assert (weak.status, weak.position, len(weak.matches)) == ("unknown", None, 1)


@pytest.mark.parametrize("place", [None, "Holiday"])
def test_look_alikes_far_apart_make_it_unknown(place):
    doubtful = answer(evidence(0, 50, 8, place), evidence(1, 51, 8, place))
    assert doubtful.status == "unknown"
    assert "several far-apart places alike" in doubtful.reason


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
    assert 222 <= near.radius_m < 400


def test_different_names_at_one_spot_are_no_rivals():
    assert answer(evidence(0, 50, 8, "Monday"), evidence(1, 50.0001, 8, "Tuesday")).status == "located"


def test_a_stated_error_widens_the_radius_and_a_large_one_makes_it_unknown():
    sound = answer(evidence(0, 50, 8)).radius_m
    assert answer(evidence(0, 50, 8, error_m=400)).radius_m == pytest.approx(np.hypot(sound, 400), abs=1)
    coarse = answer(evidence(0, 50, 8, error_m=3000))
    assert (coarse.status, coarse.position) == ("unknown", None)
    assert "uncertain by 3,0" in coarse.reason


def test_a_sound_fix_outweighs_a_coarse_one_beside_it():
    found = answer(evidence(0, 50.0005, 8, error_m=3000), evidence(1, 50, 8, strength=0.95))
    assert metres_between(found.position, Position(50, 8)) < 5


def test_a_match_with_only_a_name_takes_its_coordinates_from_the_next():
    named = evidence(0, place="Town hall")
    found = answer(named, evidence(1, 50, 8, strength=0.9))
    assert (found.place, found.position, found.matches[0].id) == ("Town hall", Position(50, 8), 0)
    found = answer(named, evidence(1, 50, 8, strength=0.4))
    assert (found.place, found.position) == ("Town hall", None)


def test_what_can_move_gives_a_name_and_no_position():
    moving = replace(LAYOUT, stays=0.05 * ONES)
    placed, named = (
        answer(replace(each, stays=0.05 * each.stays), layout=moving)
        for each in (evidence(0, 50, 8), evidence(0, place="Mona Lisa"))
    )
    assert (placed.status, named.place) == ("unknown", "Mona Lisa")
    assert "things that can move" in placed.reason


def test_a_region_that_a_far_photo_shows_too_counts_little():
    far = evidence(1, 51, 8, strength=0.4)
    far = replace(far, patches=replace(far.patches, best=np.where(LAYOUT.patch_regions, 0.7, 0.2)))
    weights = verdict(evidence(0, 50, 8), far).ranked[0].regions.weights
    assert weights[1] < 0.2 < 0.9 < weights[0]


@given(st.permutations(range(5)))
def test_the_candidates_order_does_not_matter(order):
    found = [evidence(at, 50 + 0.0002 * at**4, 8, strength=1 - at / 9) for at in range(5)]
    shuffled, plain = answer(*(found[at] for at in order)), answer(*found)
    assert replace(shuffled, matches=()) == replace(plain, matches=())
    assert [match.id for match in shuffled.matches] == [match.id for match in plain.matches]


@given(st.floats(-90, 90), st.sampled_from([180.0, -180.0, 0.0]))
def test_matches_are_averaged_on_the_sphere(latitude, longitude):
    sides = [(longitude + step + 180) % 360 - 180 for step in (-0.0002, 0.0002)]
    found = answer(evidence(0, latitude, sides[0]), evidence(1, latitude, sides[1]))
    assert metres_between(found.position, Position(latitude, longitude)) < 0.1


def test_matches_round_a_pole_give_the_pole():
    assert answer(evidence(0, 89.9998, 0), evidence(1, 89.9998, 180)).latitude == pytest.approx(90)
