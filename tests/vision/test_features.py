import numpy as np
import pytest

from placeprint.demo.scenes import render_scene
from placeprint.index.vocabulary import GROUP_WORDS, train_vocabulary
from placeprint.vision.appearance import MAX_PATCHES
from placeprint.vision.keypoints import decode_descriptors, detect_keypoints, encode_descriptors
from placeprint.vision.model import load_embedder


@pytest.fixture(scope="module")
def keypoints():
    return [detect_keypoints(render_scene(place, 0)) for place in range(3)]


def test_descriptor_codes_keep_the_order_of_the_values():
    histogram = np.zeros((1, 128), np.uint8)
    histogram[0, :4] = 0, 3, 10, 255
    histogram[0, 4:7] = 244  # The sum is 1000, so the roots of the first four shares are 0, 0.055, 0.1 and 0.5.
    code = encode_descriptors(histogram)
    assert code[0, [0, 16]].tolist() == [0b00111110, 0b01011110]
    whole, coarse = decode_descriptors(code)[0], decode_descriptors(code[:, :16])[0]
    assert whole[0] < whole[1] < whole[2] < whole[3]
    assert coarse[0] == coarse[1] < coarse[2] == coarse[3]
    assert np.linalg.norm(whole) == pytest.approx(1)


def test_assignment_equals_a_plain_search(keypoints):
    vocabulary = train_vocabulary([each.descriptors for each in keypoints])
    vectors = keypoints[0].vectors[:300]
    expected = []
    for point in vectors @ vocabulary.projection:
        group = np.linalg.norm(vocabulary.groups - point, axis=1).argmin()
        expected.append(group * GROUP_WORDS + np.linalg.norm(vocabulary.words[group] - point, axis=1).argmin())
    assert vocabulary.assign(vectors).words.tolist() == expected
    assert len(set(expected)) > 100


def test_idf_counts_the_photos_that_hold_a_word(keypoints):
    vocabulary = train_vocabulary([each.descriptors for each in keypoints])
    holders = np.zeros(len(vocabulary))
    for each in keypoints:
        holders[np.unique(vocabulary.assign(each.vectors).words)] += 1
    assert vocabulary.idf == pytest.approx(np.log(4 / np.maximum(holders, 1)))


@pytest.mark.parametrize("shape", [(1, 1), (1, 640), (640, 3), (360, 640)])
def test_any_shape_is_described(shape):
    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    appearance = load_embedder().describe(picture)
    assert 0.9 * MAX_PATCHES < len(appearance.patch_signs) <= MAX_PATCHES
    assert np.linalg.norm(appearance.embedding) == pytest.approx(1, abs=1e-3)
    assert detect_keypoints(picture).descriptors.shape[1] == 32


@pytest.mark.parametrize("turns", [1, 3])
def test_a_picture_on_its_side_is_described_upright(turns):
    picture = render_scene(3, 0)
    upright, turned = (load_embedder().describe(np.ascontiguousarray(np.rot90(picture, k))) for k in (0, turns))
    assert np.array_equal(upright.patches, turned.patches)
