"""What the release stored opens whole, with the library's photo files gone."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from placeprint import Library, Position
from placeprint.core.earth import metres_between
from placeprint.demo.scenes import write_scene
from placeprint.geotagging import undo_sidecars
from placeprint.photos.discover import discover
from placeprint.photos.tags import read_tags
from support.cli import rows, run
from support.databases import contents, value
from support.photo_files import xmp_packet

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "answers.json").read_text())
ESTIMATED = {"by-picture.jpg": 1, "by-time.jpg": 11, "rated.jpg": 2}


@pytest.fixture(params=["library", "backup"])
def opened_url(request):
    if request.param == "library":
        return request.getfixturevalue("release_url")
    url = request.getfixturevalue("database_url")
    run(url, "db", "restore", HERE / "backup.zip")
    return url


def assert_same_rows(now, released):
    """Later releases may add fields. Times are compared as moments, since each server shows them in its own zone."""

    def fields(row, names):
        return {name: datetime.fromisoformat(row[name]) if name == "estimated_at" else row[name] for name in names}

    assert [fields(row, released[0]) for row in now] == [fields(row, row) for row in released]


def assert_same_place(now, released):
    assert (now["status"], now["place"]) == (released["status"], released["place"])
    if released["latitude"] is None:
        assert now["latitude"] is None
    else:
        assert metres_between(*(Position(row["latitude"], row["longitude"]) for row in (now, released))) < 25


def test_photos_labels_history_and_places_are_the_same(opened_url, tmp_path):
    assert_same_rows(rows(opened_url, "list"), RELEASED["list"])
    assert_same_rows(rows(opened_url, "sql", "SELECT * FROM estimate_history ORDER BY 1"), RELEASED["history"])
    with Library.open(opened_url) as library:
        assert [library.find(row["path"]) for row in RELEASED["files"]] == [{r["photo_id"]} for r in RELEASED["files"]]
        assert all(library.thumbnail(row["id"]).startswith(b"\xff\xd8") for row in RELEASED["list"])
        for released in RELEASED["locate"]:
            query = write_scene(tmp_path / "query.jpg", int(Path(released["path"]).stem), 2, geotagged=False)
            assert_same_place(library.locate(query).as_row(), released)
    run(opened_url, "db", "check")


def test_a_backup_migrates_nothing_and_restores_to_what_migrating_gives(release_url, create_database, tmp_path):
    run(release_url, "db", "backup", tmp_path / "before.zip")
    assert value(release_url, "SELECT version_num FROM placeprint.alembic_version") == "0003"
    run(release_url, "db", "upgrade")
    # Each upgrade trains the vocabulary anew, at its own time.
    same_time = "sql", "--write", "UPDATE vocabularies SET trained_at = '2000-01-01'"
    run(release_url, *same_time)
    for backup in (tmp_path / "before.zip", HERE / "backup.zip"):
        run(url := create_database(), "db", "restore", backup)
        run(url, *same_time)
        assert contents(url) == contents(release_url)


def test_its_times_and_cameras_still_place_a_photo(opened_url, tmp_path):
    write_scene(tmp_path / "by-time.jpg", 11, 2, geotagged=False, taken_at=datetime(2021, 6, 5, 12, 2, 7))
    [now] = rows(opened_url, "geotag", tmp_path)
    [released] = (row for row in RELEASED["geotag"] if row["evidence"] == "time")
    assert_same_place(now, released)
    assert len(rows(opened_url, "list")) == len(RELEASED["list"])


def test_its_sidecars_are_known_as_estimates_and_can_be_undone(tmp_path):
    shutil.copytree(HERE / "sidecars", tmp_path, dirs_exist_ok=True)
    for name, place in ESTIMATED.items():
        write_scene(tmp_path / name, place, 2, geotagged=False)
    assert [(tags.estimated, tags.position) for tags in map(read_tags, discover([tmp_path]))] == [(True, None)] * 3
    assert len(undo_sidecars(tmp_path).withdrawn) == 3
    assert {each.name: each.read_bytes() for each in tmp_path.glob("*.xmp")} == {
        "rated.jpg.xmp": xmp_packet('xmp:Rating="4"')
    }
