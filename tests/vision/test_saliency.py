import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from placeprint.vision.saliency import _promote_lone_peaks, itti_saliency, saliency_levels, spectral_residual_saliency

MODELS = [itti_saliency, spectral_residual_saliency]
GRID = [(x, y) for x in range(70, 640, 100) for y in range(45, 480, 97)]
ODD_ONES = [GRID[7], GRID[18], GRID[21]]


def grey_picture():
    return np.full((480, 640, 3), 110, np.uint8)


def peak_distance(saliency, point):
    row, column = np.unravel_index(saliency.argmax(), saliency.shape)
    scale = 640 / saliency.shape[1]
    return np.hypot((column + 0.5) * scale - point[0], (row + 0.5) * scale - point[1])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("spot", [(100, 90), (530, 140), (300, 400)])
def test_a_lone_spot_is_the_peak(model, spot):
    assert peak_distance(model(cv2.circle(grey_picture(), spot, 12, (250, 250, 250), -1)), spot) < 20


@pytest.mark.parametrize("odd", ODD_ONES)
@pytest.mark.parametrize("colour", [(240, 120, 120), (120, 120, 240)])
def test_one_coloured_disc_pops_out_of_equally_bright_grey_ones(odd, colour):
    picture = grey_picture()
    for point in GRID:
        cv2.circle(picture, point, 16, colour if point == odd else (160, 160, 160), -1)
    assert peak_distance(itti_saliency(picture), odd) < 20


@pytest.mark.parametrize("odd", ODD_ONES)
def test_one_upright_bar_pops_out_of_level_ones(odd):
    picture = grey_picture()
    for x, y in GRID:
        across, up = (4, 28) if (x, y) == odd else (28, 4)
        picture[y - up : y + up, x - across : x + across] = 240
    assert peak_distance(itti_saliency(picture), odd) < 28


def test_hue_is_not_seen_in_the_dark():
    reddish, bluish = grey_picture(), grey_picture()
    for picture, tint in ((reddish, (15, 0, 0)), (bluish, (5, 5, 5))):
        picture[:, 320:] = 5
        picture[200:240, 480:520] = tint
    assert np.abs(itti_saliency(reddish).astype(int) - itti_saliency(bluish)).max() <= 1


def test_the_operator_n_weighs_a_map_by_its_lesser_peaks():
    feature = np.full((9, 9), 2, np.float32)
    feature[1, 1] = 12
    assert _promote_lone_peaks(feature)[1, 1] == pytest.approx(1)
    feature[4, 4], feature[7, 7] = 8, 4  # 0.6 and 0.2 of the range, so the weight is (1 - 0.4)².
    assert _promote_lone_peaks(feature).diagonal()[[0, 1, 4]] == pytest.approx([0, 0.36, 0.216], abs=1e-6)
    feature[4, 4] = feature[7, 7] = 12
    assert _promote_lone_peaks(feature).max() == pytest.approx(0, abs=1e-6)


def test_spectral_residual_finds_the_break_in_a_pattern():
    picture = grey_picture()
    picture[:, np.arange(640) % 40 < 20] = 200
    picture[300:330, 160:180] = 110
    assert peak_distance(spectral_residual_saliency(picture), (170, 315)) < 20


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 30, 10)])
def test_nothing_stands_out_of_a_flat_picture(model, colour):
    assert not model(np.full((333, 501, 3), colour, np.uint8)).any()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 640), st.integers(1, 640))
@example(1, 1)
@example(1, 640)
@example(640, 1)
def test_every_shape_of_picture_gets_a_map(height, width):
    picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    itti, residual = itti_saliency(picture), spectral_residual_saliency(picture)
    assert (itti.dtype, itti.shape) == (np.uint8, (np.ceil(height / 16), np.ceil(width / 16)))
    assert itti.max() in (0, 255)
    assert (residual.dtype, residual.shape[1]) == (np.float32, 64)
    assert 0 <= residual.min() <= residual.max() <= 1


def test_levels_are_quantiles_of_the_map():
    saliency = np.array([[255, 9, 8, 7], [0, 1, 2, 3]], np.uint8)
    points = np.array([(x, y) for y in (5, 15) for x in (5, 15, 25, 35)], np.float32)
    assert saliency_levels(saliency, points, (40, 20), 4).tolist() == [0, 0, 1, 1, 3, 3, 2, 2]


def test_levels_at_the_edges_of_the_input():
    saliency = np.array([[0.9, 0.1]], np.float32)
    outside = np.array([(-3, -3), (40, 20)], np.float32)
    assert saliency_levels(saliency, outside, (40, 20), 2).tolist() == [0, 1]
    assert saliency_levels(saliency * 0, outside, (40, 20), 5).tolist() == [0, 0]
    assert saliency_levels(saliency, outside[:0], (40, 20), 5).shape == (0,)
    with pytest.raises(ValueError, match="between 1 and 256"):
        saliency_levels(saliency, outside, (40, 20), 0)
