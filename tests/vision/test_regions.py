import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.index.regions import MAX_REGIONS, find_regions, position_codes

SIZE = (640, 480)
EVEN = np.full((30, 40), 255, np.uint8)


def array(points):
    return np.array(points, np.float32).reshape(-1, 2)


def test_equation_1_climbs_to_the_mean_of_the_window():
    # The grid's seeds are x = 0 and x = 12. The first takes in 10 and moves to 5, then takes in 14 and moves to 8.
    regions = find_regions(array([(0, 0), (10, 0), (14, 0), (100, 50)]), EVEN, SIZE, 10)
    assert regions.centres.tolist() == [[8, 0], [100, 50]]
    assert regions.labels.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("gap", "centres"), [(10, [[5, 0]]), (10.5, [[0, 0], [10.5, 0]])])
def test_equation_1_includes_the_rim_of_the_window(gap, centres):
    assert find_regions(array([(0, 0), (gap, 0)]), EVEN, SIZE, 10).centres.tolist() == centres


@pytest.mark.parametrize("as_given", [lambda levels: levels, lambda levels: levels.astype(np.float32) / 255])
def test_equations_2_to_4(as_given):
    saliency = np.zeros((30, 40), np.uint8)
    saliency[:, :2] = 255  # x < 32: a quarter of the square, but half of its corners
    saliency[:, 30:] = 51
    regions = find_regions(array([(0, 0), (127, 0), (0, 127), (127, 127), (600, 400)]), as_given(saliency), SIZE, 200)
    assert regions.saliency == pytest.approx([0.25, 0.2])
    assert regions.share == pytest.approx([0.8, 0.2])
    assert regions.weights == pytest.approx([0.2, 0.04])


def test_equation_2_reads_the_hull_and_not_its_box():
    saliency = np.full((30, 40), 255, np.uint8)
    saliency[5:, 5:] = 0
    assert find_regions(array([(0, 0), (127, 0), (0, 127)]), saliency, SIZE, 200).saliency.tolist() == [1]


def test_codes_give_the_quadrant_and_whether_a_point_is_far():
    corners = array([(-1, -1), (1, -1), (-1, 1), (1, 1)])
    # Each region has its own mean distance: 20 px along each axis is far in the first and near in the second.
    points = np.vstack([100 + 2 * corners, 100 + 20 * corners, 400 + 20 * corners, 400 + 40 * corners])
    codes = position_codes(points, find_regions(points, EVEN, SIZE, 120))
    assert codes.dtype == np.uint8
    assert codes.tolist() == [0b00001, 0b00010, 0b00100, 0b01000, 0b10001, 0b10010, 0b10100, 0b11000] * 2


def test_no_points_make_no_regions():
    regions = find_regions(array([]), EVEN, SIZE, 120)
    assert (regions.labels.shape, regions.centres.shape, regions.weights.shape) == ((0,), (0, 2), (0,))
    assert position_codes(array([]), regions).shape == (0,)


def test_beyond_the_limit_the_densest_regions_are_kept():
    points = array([(x, y) for x in range(0, 640, 20) for y in range(0, 480, 20)] + [(620, 460)] * 3)
    regions = find_regions(points, EVEN, SIZE, 5)
    assert len(regions.centres) == regions.labels.max() + 1 == MAX_REGIONS
    assert regions.centres[0].tolist() == [620, 460]


@pytest.mark.parametrize("bandwidth", [0, -1, np.nan, np.inf])
def test_a_senseless_bandwidth_is_refused(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        find_regions(array([(1, 1)]), EVEN, SIZE, bandwidth)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 1500), st.floats(20, 300), st.integers(0, 1000))
def test_centres_are_modes_and_points_join_the_nearest(count, bandwidth, seed):
    points = array(np.random.default_rng(seed).beta(2, 3, (count, 2)) * SIZE)
    regions = find_regions(points, EVEN, SIZE, bandwidth)
    distances = np.linalg.norm(points[:, None] - regions.centres, axis=2)
    for centre, reach in zip(regions.centres, distances.T, strict=True):
        assert points[reach <= bandwidth].mean(axis=0) == pytest.approx(centre, abs=0.01)
    assert np.allclose(distances[np.arange(count), regions.labels], distances.min(axis=1), atol=0.01)
    assert np.allclose(regions.share * count, np.bincount(regions.labels))
    assert regions.share.all()
    assert set(position_codes(points, regions) & 0b1111) <= {1, 2, 4, 8}
    assert np.array_equal(find_regions(points, EVEN, SIZE, bandwidth).labels, regions.labels)
