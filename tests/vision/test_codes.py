import numpy as np
import pytest

from placeprint.demo.scenes import render_scene
from placeprint.index.vlad import CODE_BITS, sample_patches, train_codebook
from placeprint.search.weights import fitted_weights
from placeprint.vision.appearance import Appearance
from placeprint.vision.model import load_embedder
from placeprint.vision.priors import Probe


@pytest.fixture(scope="module")
def looks():
    return [[load_embedder().describe(render_scene(place, view)) for view in (0, 1)] for place in range(6)]


def test_the_nearest_code_is_of_another_view_of_the_place(looks):
    codebook = train_codebook([sample_patches(views[0], len(looks)) for views in looks])
    codes = np.array([[np.frombuffer(codebook.encode(view), np.uint8) for view in views] for views in looks])
    assert codes.shape[2] == CODE_BITS // 8
    distances = np.bitwise_count(codes[:, None, 1] ^ codes[None, :, 0]).sum(axis=2)
    assert distances.argmin(axis=1).tolist() == list(range(6))


def test_a_blank_picture_trains_a_codebook():
    blank = Appearance(embedding=np.eye(384, dtype=np.float32)[0], patches=np.zeros((14, 16, 48), np.uint8))
    codebook = train_codebook([sample_patches(blank, 1)])
    assert all(np.isfinite(array).all() for array in vars(codebook).values())
    assert len(codebook.encode(blank)) == CODE_BITS // 8


def test_a_probe_survives_its_file_and_takes_coarse_patches(looks):
    probe, whole = fitted_weights(with_model=True).priors.movable, looks[0][0]
    assert np.array_equal(Probe.from_json(probe.as_json())(whole), probe(whole))
    coarse = probe(Appearance(embedding=whole.embedding, patches=whole.patches[:, :, :24]))
    assert np.corrcoef(coarse, probe(whole))[0, 1] > 0.5
