"""Fixes that the release stored as sound are read again, wherever they lie, and without decoding."""

import shutil
from pathlib import Path

import pytest

from placeprint import Library
from placeprint.demo.scenes import write_scene
from placeprint.geotagging import geotag
from placeprint.photos.discover import discover
from support.databases import query


@pytest.fixture
def folder(release_url, tmp_path):
    """The doubtful photos, as if the release had just added them here."""
    folder = shutil.copytree(Path(__file__).with_name("doubtful"), tmp_path / "doubtful")
    for table in ("photos", "files"):
        query(release_url, f"UPDATE placeprint.{table} SET path = replace(path, '/photos', %s)", str(tmp_path))
    for found in discover([folder]):
        query(release_url, "UPDATE placeprint.files SET stamp = %s WHERE path = %s", found.stamp, str(found.path))
    return folder


@pytest.mark.parametrize("named", ["doubtful", "empty"])
def test_doubtful_fixes_stop_being_trusted(release_url, folder, tmp_path, monkeypatch, named):
    monkeypatch.setattr("placeprint.library.library.describe_photo", lambda *_: pytest.fail("a photo was decoded"))
    (tmp_path / "empty").mkdir()
    with Library.open(release_url) as library:
        others = [photo for photo in library.photos() if Path(photo.path).parent != folder]
        summary = library.add(tmp_path / named)
        photos = {Path(photo.path).stem: photo for photo in library.photos() if photo not in others}
        assert photos.pop("coarse").error_m == 3000
        assert "stale" not in photos
        assert all(photo.latitude == pytest.approx(-33.45) for photo in photos.values())
        assert "stale.jpg" in [warning.path.name for warning in summary.warnings]
        assert all(photo in library.photos() for photo in others)
        assert geotag(library, tmp_path / "empty").answers == []


def test_a_label_from_the_release_does_not_pass_to_another_picture(release_url, folder, tmp_path):
    write_scene(tmp_path / "listed/manifest.jpg", 9, 0, geotagged=False)
    with Library.open(release_url) as library:
        listed = next(library.photos())
        listing = tmp_path / "listed/list.csv"
        listing.write_text(f"path,latitude,longitude\nmanifest.jpg,{listed.latitude},{listed.longitude}\n")
        library.add(listing)
        assert library.find(listed.path) == set()
