"""For geotag, a file that has gone from a folder that is present stops being evidence."""

import os
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from placeprint.demo.scenes import write_scene
from placeprint.geotagging import geotag
from support.albums import album, labels, manifest, put, scene
from support.cli import run
from support.photo_files import xmp_at


@pytest.fixture
def trip(plain, tmp_path):
    """day/0.jpg places query.jpg, and ../elsewhere holds the same query."""
    album(tmp_path / "trip" / "day", range(4))
    for folder in ("trip", "elsewhere"):
        put(tmp_path / folder / "query.jpg", scene(0, 1))
    assert latitude(plain, tmp_path / "trip") == 1
    return tmp_path / "trip"


def latitude(library, folder):
    [answer] = geotag(library, folder).answers
    return answer.latitude and round(answer.latitude)


def test_a_deleted_photo_gives_no_position_and_is_reported_until_it_is_pruned(plain, empty_url, trip):
    (trip / "day/0.jpg").unlink()
    for _ in range(2):
        report = run(empty_url, "geotag", trip).stderr
        assert f"missing: {trip / 'day/0.jpg'}\n" in report
        assert "placeprint prune" in report
        assert latitude(plain, trip) != 1
    assert latitude(plain, trip.parent / "elsewhere") != 1
    assert run(empty_url, "prune").stderr == "1 removed\n"
    assert set(labels(plain)) == {"1.jpg", "2.jpg", "3.jpg"}
    assert geotag(plain, trip).added.missing == []


def test_a_deleted_subfolder_has_gone_too(plain, trip):
    shutil.rmtree(trip / "day")
    assert latitude(plain, trip) != 1
    assert plain.prune() == 4


def test_naming_a_folder_that_has_been_renamed_changes_nothing(plain, trip):
    trip.rename(trip.with_name("renamed"))
    assert geotag(plain, trip).added.missing == []
    assert plain.prune() == 0


def test_a_deleted_photo_is_no_anchor(plain, tmp_path):
    for minute in range(3):
        moment = datetime(2021, 6, 5, 12, minute, 7)
        write_scene(tmp_path / f"{minute}.jpg", 11 * (minute % 2), minute, geotagged=minute != 1, taken_at=moment)
    assert [answer.evidence for answer in geotag(plain, tmp_path).answers] == ["time"]
    (tmp_path / "2.jpg").unlink()
    assert [answer.status for answer in geotag(plain, tmp_path).answers] == ["unknown"]


def test_add_lets_files_go(plain, trip):
    (trip / "day/0.jpg").unlink()
    assert plain.add(trip).missing == []
    assert latitude(plain, trip.parent / "elsewhere") == 1
    assert plain.prune() == 0


@pytest.mark.parametrize("left", ["nothing", "empty folder", "hidden file", "link"])
def test_an_unplugged_drive_changes_nothing(plain, tmp_path, monkeypatch, left):
    drive = tmp_path / "pictures" / "drive"
    mounted, is_mount = {drive} if left == "nothing" else set(), os.path.ismount
    monkeypatch.setattr(os.path, "ismount", lambda path: Path(path) in mounted or is_mount(path))
    put(tmp_path / "pictures" / "query.jpg", scene(0, 1))
    if left == "link":
        drive.symlink_to(tmp_path / "far")
    album((tmp_path / "far" if left == "link" else drive) / "day", range(4))
    assert latitude(plain, drive.parent) == 1
    shutil.rmtree(drive.resolve())
    mounted.clear()
    if left in ("empty folder", "hidden file"):
        drive.mkdir()
    if left == "hidden file":
        put(drive / ".DS_Store", b"")
    for folders in ([drive.parent], [drive, drive.parent / "query.jpg"]):
        result = geotag(plain, folders)
        assert result.added.missing == []
        assert [round(answer.latitude) for answer in result.answers if answer.position] == [1]
    assert plain.prune() == 0


def test_a_file_that_comes_back_counts_again(plain, trip, tmp_path, described):
    ids = plain.find(trip)
    away = (trip / "day/0.jpg").rename(tmp_path / "away")
    assert latitude(plain, trip) != 1
    away.rename(trip / "day/0.jpg")
    assert plain.prune() == 0
    assert latitude(plain, tmp_path / "elsewhere") == 1
    assert (plain.find(trip), len(described)) == (ids, 4)


@pytest.mark.parametrize("noticed", [False, True])
def test_a_moved_file_counts_again_even_if_only_a_manifest_labelled_it(plain, tmp_path, noticed):
    folder = tmp_path / "trip"
    album(folder, range(1, 4))
    put(folder / "query.jpg", scene(0, 1))
    photo = put(folder / "a.jpg", scene(0))
    plain.add(manifest(tmp_path / "m.csv", ("trip/a.jpg", 48, 2, "Paris")))
    away = photo.rename(tmp_path / "away")
    if noticed:
        assert latitude(plain, folder) != 48
    away.rename(folder / "b.jpg")
    (folder / "1.jpg").rename(folder / "moved.jpg")
    assert geotag(plain, folder).added.missing == []
    assert (latitude(plain, folder), plain.prune()) == (48, 0)
    assert labels(plain)["b.jpg"] == (48, "Paris")


def test_a_copy_keeps_the_photo_but_not_the_position_of_the_deleted_files_sidecar(plain, trip, tmp_path):
    album(tmp_path / "backup", [0])
    put(trip / "day/0.jpg.xmp", xmp_at("40,0N", "3,0E"))
    plain.add(tmp_path / "backup")
    assert latitude(plain, trip) == 40
    (trip / "day/0.jpg").unlink()
    assert (latitude(plain, trip), plain.prune()) == (1, 0)
    assert str(tmp_path / "backup/0.jpg") in [photo.path for photo in plain.photos()]
