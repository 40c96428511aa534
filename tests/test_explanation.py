"""The drawn evidence, and the `explain` command."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from placeprint import Library, Search
from placeprint.demo.scenes import render_scene, scene_name
from placeprint.explanation import explain
from support.cli import rows, run


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def marks(drawing):
    """Where the pure colour of the correspondences' points is."""
    return (drawing == (40, 255, 150)).all(axis=2)


@pytest.mark.parametrize("method", ["default", "mvss"])
def test_it_explains_the_answer_that_locate_gives(library, town, method):
    data, search = (town / "queries/4.jpg").read_bytes(), Search(method=method)
    explained = explain(library, data, search, name="a.jpg")
    assert explained.answer == library.locate(data, search, name="a.jpg")
    assert [each.match for each in explained.comparisons] == list(explained.answer.matches)
    assert explained.comparisons[0].correspondences > 30
    assert explained.regions >= 5
    pairs = explained.comparisons[0].region_pairs
    assert len(pairs) >= 3
    assert 0.5 < sum(pair.share for pair in pairs) <= 1.01
    assert sum(pair.points for pair in pairs) <= explained.comparisons[0].correspondences
    assert all(pair.region < explained.regions for pair in pairs)
    assert any(pair.phrases for pair in pairs)
    assert any(pair.patches for pair in pairs) == (method == "default")


def test_points_are_drawn_where_they_lie_in_each_photo(library):
    # The right half of a library photo: its points must fall on the right half of that photo.
    explained = explain(library, png(render_scene(2, 0)[:, 320:]), Search(method="mvss"))
    best, width = explained.comparisons[0], explained.query.shape[1]
    assert best.match.path.endswith(f"{scene_name(2)}/0.jpg")
    ours, theirs = marks(best.drawing[:, :width]), marks(best.drawing[:, -480:])
    assert ours.sum() > 100
    assert (ours & theirs[:, 240:]).sum() > 0.3 * ours.sum()


def test_a_border_is_drawn_between_regions(library):
    left, right = render_scene(1, 2), render_scene(2, 2)
    explained = explain(library, png(np.hstack([left, np.zeros_like(left), right])), Search(method="mvss"))
    assert explained.regions >= 2
    assert (explained.saliency == 255).all(axis=2).any(axis=1).all()


@pytest.mark.parametrize("shape", [(1, 1), (640, 2), (2, 640)])
def test_a_picture_without_keypoints_is_drawn_as_unknown(library, shape):
    explained = explain(library, png(np.full((*shape, 3), 128, np.uint8)))
    assert (explained.answer.status, explained.regions) == ("unknown", 0)
    assert not any(each.correspondences for each in explained.comparisons)
    assert explained.sheet().width > 900


def test_the_command_draws_and_replaces_its_own_drawing(town, town_url, database_url, tmp_path):
    arguments = "explain", town / "queries/3.jpg", "--out", tmp_path / "why.png"
    assert rows(town_url, *arguments)[0]["place"] == scene_name(3)
    with Image.open(tmp_path / "why.png") as drawn:
        assert marks(np.asarray(drawn)).sum() > 1000
    Library.open(database_url).close()
    assert rows(database_url, *arguments)[0]["reason"] == "the library is empty"
    with Image.open(tmp_path / "why.png") as drawn:
        assert not marks(np.asarray(drawn)).any()
    assert "would be lost" in run(town_url, "explain", tmp_path / "why.png", *arguments[2:], status=2).stderr


def test_no_photo_is_overwritten_and_failures_name_their_file(town, town_url, tmp_path):
    photo, other, link = tmp_path / "photo.png", tmp_path / "other.png", tmp_path / "link.png"
    shutil.copy(town / "queries/3.jpg", photo)
    shutil.copy(photo, other)
    link.symlink_to(photo)
    for out in (photo, other, link):
        assert "would be lost" in run(town_url, "explain", photo, "--out", out, status=2).stderr
        assert out.read_bytes() == (town / "queries/3.jpg").read_bytes()
    assert "end in .png" in run(town_url, "explain", photo, "--out", tmp_path / "a.jpg", status=2).stderr
    assert "gone.jpg: no such" in run(town_url, "explain", "gone.jpg", "--out", tmp_path / "a.png", status=1).stderr
    assert "a.png: no such" in run(town_url, "explain", photo, "--out", tmp_path / "no/a.png", status=1).stderr
