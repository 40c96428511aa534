"""The scripts that write weights, and the one that labels photos for them."""

import json
import shutil

import numpy as np
import pytest

from benchmarks import fit_fusion, fit_upright
from placeprint.core.safe_writer import WriteError
from placeprint.geotagging.trip.weights import fitted_trip_weights
from placeprint.search.weights import fitted_weights
from support.benchmarking import run_script, write_album, write_streets


@pytest.fixture(scope="module")
def fusion_options(landmarks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fusion")
    albums = {"north": (20, 21, 60), "south": (30, 31, 90)}
    for name, (*both, alone) in albums.items():
        write_album(folder / "albums" / "lost-fix" / name, tagged=both, hidden=(*both, alone))
        write_album(folder / "albums" / "elsewhere" / name, tagged=(), hidden=(alone + 1,))
    write_streets(folder / "streets", (40, 41))
    photos = [*folder.rglob("*.jpg"), *landmarks.glob("library/*.jpg")]
    lines = (json.dumps({"path": str(path), "boxes": [[0.5, 0.9, 0.4, 0.2]]}) for path in photos)
    (folder / "boxes.jsonl").write_text("\n".join(lines))
    paths = {name: folder / name for name in ("albums", "streets", "work")} | {"boxes": folder / "boxes.jsonl"}
    return [f"--{name}={value}" for name, value in (paths | {"landmarks": landmarks, "rendered": 2}).items()]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_fit_fusion_gives_small_weights_on_a_small_library(fusion_options, tmp_path):
    printed = run_script("fit_fusion", *fusion_options, "--out", tmp_path).stdout
    assert "| each album held out |" in printed
    assert contents(tmp_path).keys() == {"weights.json", "priors.json"}
    for with_model in (True, False):
        fitted, shipped = (fitted_weights(with_model=with_model, folder=each) for each in (tmp_path, None))
        for part in ("score", "position", "name", "radius"):
            assert getattr(fitted, part).keys() == getattr(shipped, part).keys()
            assert 0 < max(map(abs, getattr(fitted, part).values())) < 100, part


def test_fit_trips_goes_on_from_fit_fusion(fusion_options, tmp_path):
    run_script("fit_fusion", *fusion_options, "--out", tmp_path)
    folders = [each for each in fusion_options if each.startswith(("--albums", "--work"))]
    (out := tmp_path / "trip").mkdir()
    assert "| lost-fix |" in run_script("fit_trips", *folders, "--out", out).stdout
    fitted, shipped = json.loads((out / "weights.json").read_text()), vars(fitted_trip_weights())
    for part in ("near", "radius", "area", "likeness"):
        assert fitted[part].keys() == shipped[part].keys()


def test_fit_fusion_writes_nothing_if_its_last_step_fails(fusion_options, tmp_path, monkeypatch):
    for name in ("weights.json", "priors.json"):
        (tmp_path / name).write_text("as it was")
    before = contents(tmp_path)
    monkeypatch.setattr(fit_fusion, "calibration_rows", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_script("fit_fusion", *fusion_options, "--out", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["weights.json", "priors.json"])
def test_fit_fusion_refuses_at_once_unless_it_can_write_both_files(fusion_options, tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    monkeypatch.setattr(fit_fusion, "run_study", lambda *_: pytest.fail("the fit began"))
    with pytest.raises(WriteError, match=name):
        run_script("fit_fusion", *fusion_options, "--out", tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_fit_upright_replaces_no_other_kind_of_file(landmarks, tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    with pytest.raises(WriteError, match="would be lost"):
        run_script("fit_upright", landmarks, "--out", tmp_path / "notes.json")
    assert contents(tmp_path) == {"notes.json": b"{}"}


def test_fit_upright(landmarks, tmp_path):
    out = shutil.copy(fit_upright.WEIGHTS_FILE, tmp_path)
    assert "held-out pictures" in run_script("fit_upright", landmarks, "--out", out).stdout
    weights = np.array(json.loads(contents(tmp_path)["upright.json"]))
    assert weights.tolist() != json.loads(fit_upright.WEIGHTS_FILE.read_text())
    assert (fit_upright.cues_of((landmarks / "library" / "5.jpg", 1)) @ weights).argmax() == 0


def test_label_movable(landmarks):
    for name in ("torch", "transformers", "timm"):
        pytest.importorskip(name, reason="it needs the extra `label`, which brings PyTorch")
    printed = run_script("label_movable", landmarks / "library", "--most", 2).stdout
    labels = [json.loads(line) for line in printed.splitlines()]
    assert [row["path"] for row in labels] == [str(landmarks / "library" / f"{place}.jpg") for place in (0, 1)]
    assert all(len(box) == 4 and 0 <= min(box) <= max(box) <= 1 for row in labels for box in row["boxes"])
