import json
from dataclasses import replace
from importlib import resources

import cv2
import numpy as np
import pytest

from placeprint import Library, ModelError, Search
from placeprint.client import Client
from placeprint.demo.scenes import render_scene, scene_name
from placeprint.progressive.client import Progressive
from placeprint.store.admin.health import check_library
from placeprint.vision.appearance import WIDTH, Model, appearance_of
from placeprint.vision.extractor import new_extractor
from placeprint.vision.features import FIRST_EXTRACTOR, completed
from placeprint.vision.model import MODELS, USUAL_MODEL
from support.server import serving


class Colours:
    """A toy model: 48 numbers for each of 12 by 16 patches, and 27 for the picture."""

    def describe(self, picture):
        cells = cv2.resize(picture, (64, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
        patches = cells.reshape(12, 4, 16, 4, 3).swapaxes(1, 2).reshape(12, 16, 48)
        counts = np.sqrt(np.bincount((picture // 86).reshape(-1, 3) @ [9, 3, 1], minlength=27), dtype=np.float32)
        return appearance_of(counts / np.linalg.norm(counts), patches - patches.mean(axis=(0, 1)))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Its fitted weights are the usual ones, but for a confidence of one half in every match."""
    shipped = resources.files("placeprint.search")
    weights = json.loads((shipped / "weights.json").read_bytes())
    weights["with_model"] |= {"position": {}, "name": {}}
    (tmp_path / "weights.json").write_text(json.dumps(weights))
    (tmp_path / "priors.json").write_bytes((shipped / "priors.json").read_bytes())
    model = Model(name="toy/colours@1", load=lambda folder: Colours(), fitted=tmp_path)
    monkeypatch.setitem(MODELS, model.name, model)
    return model


def test_another_model_needs_only_its_record_and_its_weights(toy, town, database_url, monkeypatch):
    monkeypatch.setattr("placeprint.vision.dinov2.Dinov2.describe", lambda *_: pytest.fail("the usual model ran"))
    with Library.open(database_url, model=toy.name) as library:
        assert (
            library.add([town / "known" / scene_name(place) for place in range(3)], place_from_folder=True).added == 6
        )
    photo = town / "queries/1.jpg"
    with Library.open(database_url) as library:
        assert library.status().model == toy.name
        assert check_library(library.database).healthy
        answer = library.locate(photo, Search(min_confidence=0.1))
        assert answer.place == scene_name(1)
        assert 0.45 < answer.confidence <= 0.5
        with serving(library) as url, Client(url) as client:
            assert replace(Progressive(client).locate(photo, Search(min_confidence=0.1)), bytes_sent=None) == answer
    with Library.open(database_url, model=USUAL_MODEL.name) as library, pytest.raises(ModelError, match=toy.name):
        library.locate(photo)


def test_padding_keeps_a_narrow_models_similarities():
    random = np.random.default_rng(0)
    embeddings, patches = random.normal(size=(2, 100)), random.normal(size=(2, 3, 4, 96))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    first, second = map(appearance_of, embeddings, patches, strict=True)
    assert first.is_whole
    assert first.embedding @ second.embedding == pytest.approx(embeddings[0] @ embeddings[1], abs=1e-3)
    ours, theirs = np.sign(patches).reshape(2, 12, 96)
    assert first.patch_signs @ second.patch_signs.T / WIDTH == pytest.approx(ours @ theirs.T / 96)


@pytest.mark.parametrize(("width", "rows"), [(WIDTH + 1, 4), (WIDTH, 60)])
def test_a_model_beyond_the_stored_size_is_refused(width, rows):
    with pytest.raises(ModelError, match="at most"):
        appearance_of(np.ones(width), np.ones((rows, 4, width)))


def test_versions_of_one_extractor_match_and_only_older_ones_are_superseded():
    ours = new_extractor("none")
    stored = [FIRST_EXTRACTOR, ours.id, replace(ours, version=10).id, "other@1"]
    assert [ours.matches(each) for each in stored] == [True, True, True, False]
    assert [ours.supersedes(each) for each in stored] == [True, False, False, False]
    assert ours.extract(render_scene(0, 0)).extractor == ours.id


def test_the_released_names_stand():
    """Libraries, backups and progressive frames hold them."""
    extractor = new_extractor(None)
    assert extractor.name == "rootsift-2bit-1000/itti/patches-224x384"
    assert extractor.model_name == "facebook/dinov2-small@ed25f3a3"


def test_placeless_features_are_vetoed_by_the_default_method_alone(library):
    features = library.features(next(library.photos()).id)
    placeless = replace(features, placeless="it is a page")
    answer = library.locate_features(placeless, Search(min_confidence=0))
    assert (answer.status, answer.reason, answer.confidence) == ("unknown", "it is a page", 0)
    assert answer.matches == library.locate_features(features).matches
    assert library.locate_features(placeless, Search(method="mvss")).status == "located"


def test_the_first_versions_features_are_judged_by_their_picture():
    blank = np.full((200, 300, 3), 128, np.uint8)
    features = new_extractor("none").extract(blank)
    assert "too little detail" in features.placeless
    stored = replace(features, extractor=FIRST_EXTRACTOR, placeless=None)
    assert completed(stored, blank).placeless == features.placeless
