"""The catalogue takes over all that the release stored, even if its migration is killed."""

from datetime import datetime

import pytest

from placeprint.demo.scenes import write_scene
from placeprint.store import schema
from placeprint.store.connection import Database
from support.cli import rows, run
from support.databases import contents, query, value
from support.photo_files import xmp_at
from support.waiting import kill_when_it_waits


def stored(url):
    """Every row of whichever tables the library has."""
    tables = [row["tablename"] for row in query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'placeprint'")]
    return {table: query(url, f"SELECT md5(t::text) FROM placeprint.{table} t ORDER BY 1") for table in tables}


def test_kills_during_the_migration_and_the_new_index_lose_nothing(release_url, create_database):
    undisturbed = create_database(release_url)
    before = stored(release_url)
    # Early in the first migration, then at the middle and near the end of the last.
    for table in ("files", "segments", "features"):
        kill_when_it_waits(release_url, f"LOCK placeprint.{table} IN ACCESS SHARE MODE", "db", "upgrade")
        assert stored(release_url) == before
    with Database.open(release_url) as database:
        schema.migrate(database, "head")
    before = stored(release_url)
    # Before the first new posting, and after the old index is deleted.
    for obstacle in ("LOCK placeprint.postings IN SHARE MODE", "SELECT FROM placeprint.settings FOR UPDATE"):
        kill_when_it_waits(release_url, obstacle, "db", "upgrade")
        assert stored(release_url) == before
    for url in (release_url, undisturbed):
        run(url, "db", "upgrade")
        run(url, "db", "check")
    for statement in ("SELECT * FROM all_photos ORDER BY 1", "SELECT * FROM estimate_history ORDER BY 1"):
        assert rows(release_url, "sql", statement) == rows(undisturbed, "sql", statement) != []
    for table in ("placeprint.features", "placeprint.terms", "placeprint.codes", "placeprint.estimated_paths"):
        assert contents(release_url)[table] == contents(undisturbed)[table] != []


@pytest.fixture
def estimated(release_url, tmp_path):
    """A file that the release's geotag placed by time, and that position."""
    [row] = query(release_url, "SELECT * FROM placeprint.estimates WHERE evidence = 'time'")
    photo = write_scene(tmp_path / "by-time.jpg", 11, 2, geotagged=False, taken_at=datetime(2021, 6, 5, 12, 2, 7))
    query(release_url, "UPDATE placeprint.estimates SET path = %s WHERE path = %s", str(photo), row["path"])
    return photo, (row["latitude"], row["longitude"])


def test_the_releases_estimates_become_no_labels_even_after_a_rename(release_url, estimated, tmp_path):
    photo, position = estimated
    for name in ("by-time.jpg", "moved.jpg"):
        photo = photo.rename(tmp_path / name)
        (tmp_path / f"{name}.xmp").write_bytes(xmp_at(*position))
        assert "an earlier estimate" in run(release_url, "add", tmp_path).stderr
        assert str(photo) not in [row["path"] for row in rows(release_url, "list")]


@pytest.mark.parametrize("command", ["remove", "prune"])
def test_the_releases_queries_can_be_cleared(release_url, estimated, tmp_path, command):
    photo, _ = estimated
    others = value(release_url, "SELECT count(*) FROM placeprint.estimates WHERE path <> %s", str(photo))
    photo.rename(tmp_path / "other.jpg")
    assert run(release_url, command, *[photo] * (command == "remove")).stderr == "1 removed\n"
    assert value(release_url, "SELECT count(*) FROM placeprint.estimate_history") == others > 0
    assert not query(release_url, "SELECT 1 FROM placeprint.estimated_paths WHERE path = %s", str(photo))
