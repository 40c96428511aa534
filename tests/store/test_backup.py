import json
import shutil
import uuid
import zipfile
from pathlib import Path

import pytest
from sqlalchemy.exc import IntegrityError

from placeprint import Library
from placeprint.core.errors import DatabaseError
from placeprint.store.admin.backup import back_up, restore
from placeprint.store.admin.backup_file import open_backup
from placeprint.store.admin.health import check_library
from support.cli import rows, run
from support.databases import answers, contents, query, value

RELEASED = Path(__file__).parents[1] / "release" / "backup.zip"


@pytest.fixture
def saved(library, town, tmp_path):
    library.locate(town / "queries/0.jpg")
    back_up(library.database, tmp_path / "town.zip")
    return tmp_path / "town.zip"


def rewritten(path, **changes):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_name("changed.zip"), "w") as new:
        new.writestr("manifest.json", json.dumps(json.loads(old.read("manifest.json")) | changes))
        for name in set(old.namelist()) - {"manifest.json"}:
            new.writestr(name, old.read(name))
    return path.with_name("changed.zip")


def test_a_library_moves_to_an_embedded_server_and_back(library, saved, town, town_url, database_url, tmp_path):
    assert saved.stat().st_mode & 0o777 == 0o600
    assert run(tmp_path / "embedded", "db", "restore", saved).stderr == "12 photos restored\n"
    run(tmp_path / "embedded", "db", "backup", tmp_path / "again.zip")
    run(database_url, "db", "restore", tmp_path / "again.zip")
    assert contents(database_url) == contents(town_url)
    assert answers(database_url, library.features(1)) == answers(town_url, library.features(1))
    with Library.open(database_url) as moved:
        added = moved.add_bytes((town / "queries/11.jpg").read_bytes(), "new.jpg", place="New")
        moved.locate(town / "queries/11.jpg")
        assert added.id > value(town_url, "SELECT last_value FROM placeprint.ids")
        assert check_library(moved.database).healthy
    keys = "SELECT count(*) FROM pg_constraint WHERE contype = 'f'"
    assert value(database_url, keys) == value(town_url, keys) > 0


def test_nothing_is_overwritten_unasked(library, saved, town_url):
    library.remove_ids([1])
    file, tables = saved.read_bytes(), contents(town_url)
    for command in ("backup", "restore"):
        assert "add --replace" in run(town_url, "db", command, saved, status=1).stderr
    assert (saved.read_bytes(), contents(town_url)) == (file, tables)
    assert "11 photos" in run(town_url, "db", "backup", saved, "--replace").stderr


def test_replacing_keeps_the_users_objects_and_moves_counters_forward(library, saved, town, town_url):
    tables = contents(town_url)
    query(town_url, "CREATE TABLE stars (photo integer REFERENCES placeprint.photos ON DELETE CASCADE)")
    query(town_url, "CREATE VIEW starred AS SELECT path FROM stars JOIN placeprint.library_photos ON photo = photo_id")
    added = library.add_bytes((town / "queries/11.jpg").read_bytes(), "new.jpg", place="New")
    query(town_url, "INSERT INTO stars VALUES (1), (%s)", added.id)
    changes = value(town_url, "SELECT changes FROM placeprint.settings")

    assert "stars refers to rows" in run(town_url, "db", "restore", saved, "--replace", status=1).stderr
    assert value(town_url, "SELECT count(*) FROM starred") == 2

    query(town_url, "DELETE FROM stars WHERE photo > 1")
    run(town_url, "db", "restore", saved, "--replace")
    assert contents(town_url) == tables
    assert value(town_url, "SELECT changes FROM placeprint.settings") > changes
    assert value(town_url, "SELECT nextval('placeprint.ids')") > added.id
    assert value(town_url, "SELECT count(*) FROM starred") == 1
    library.remove_ids([1])
    assert value(town_url, "SELECT count(*) FROM stars") == 0


def test_a_backup_is_one_state_of_the_library(library, town_url, database_url, tmp_path):
    before = contents(town_url)
    back_up(library.database, tmp_path / "a.zip", progress=lambda _, done, total: done == 4 and library.remove_ids([1]))
    run(database_url, "db", "restore", tmp_path / "a.zip")
    assert contents(database_url) == before != contents(town_url)


def test_an_interruption_leaves_the_old_file_and_the_old_library(library, saved, town_url):
    def interrupt(step, done, total):
        if done == 8:
            raise KeyboardInterrupt

    library.remove_ids([1])
    file, tables = saved.read_bytes(), contents(town_url)
    with pytest.raises(KeyboardInterrupt):
        back_up(library.database, saved, replace=True, progress=interrupt)
    with pytest.raises(KeyboardInterrupt), open_backup(saved) as backup:
        restore(library.database, backup, replace=True, progress=interrupt)
    assert (list(saved.parent.iterdir()), saved.read_bytes(), contents(town_url)) == ([saved], file, tables)
    assert check_library(library.database).healthy


def test_a_damaged_file_is_refused(saved):
    whole = saved.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (60, *range(9999, len(whole), 99_991)))
    for damaged in (b"", b"text", whole[:-1], whole[: len(whole) // 2], *flipped):
        saved.write_bytes(damaged)
        with pytest.raises(DatabaseError, match="is damaged"), open_backup(saved):
            pass


def test_a_newer_or_misfitting_file_changes_nothing(library, saved, town_url):
    library.remove_ids([1])
    before = contents(town_url)
    with open_backup(saved) as backup:
        columns = backup.manifest.columns
    for changes, message in [
        ({"revision": "9999"}, "newer placeprint"),
        ({"format": 2}, "newer placeprint"),
        ({"features": "later"}, "another kind"),
        ({"columns": {}}, "does not hold"),
        ({"columns": columns | {"terms": ["photo_id"]}}, "does not fit"),
    ]:
        assert message in run(town_url, "db", "restore", rewritten(saved, **changes), "--replace", status=1).stderr
    assert contents(town_url) == before


def test_a_backup_of_the_first_revision_is_restored(database_url, tmp_path):
    # Migrations 0002 and 0003 changed no table that a backup holds.
    first = rewritten(Path(shutil.copy(RELEASED, tmp_path)), revision="0001")
    run(database_url, "db", "restore", first)
    assert rows(database_url, "db", "check")[0]["photos"] == 10


def test_only_an_earlier_backup_is_replaced(saved, town, town_url, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("manifest.json", "{}")
    with zipfile.ZipFile(shutil.copy(saved, tmp_path / "extended.zip"), "a") as extended:
        extended.writestr("notes.txt", "mine")
    shutil.copy(town / "queries/0.jpg", tmp_path)
    for kept in (tmp_path / name for name in ("other.zip", "extended.zip", "0.jpg")):
        before = kept.read_bytes()
        assert "is no placeprint backup" in run(town_url, "db", "backup", kept, "--replace", status=1).stderr
        assert kept.read_bytes() == before
    run(town_url, "db", "restore", RELEASED, "--replace")
    assert "10 photos written" in run(town_url, "db", "backup", shutil.copy(RELEASED, tmp_path), "--replace").stderr


def test_an_old_backup_keeps_the_users_objects_and_a_failed_one_the_library(library, town_url):
    def interrupt(step, done, total):
        if step == "Upgrading the backup":
            raise KeyboardInterrupt

    query(town_url, "CREATE TABLE stars (photo integer REFERENCES placeprint.photos ON DELETE CASCADE)")
    query(town_url, "CREATE VIEW starred AS SELECT path FROM stars JOIN placeprint.library_photos ON photo = photo_id")
    query(town_url, "INSERT INTO stars VALUES (1)")
    before = contents(town_url)
    with pytest.raises(KeyboardInterrupt), open_backup(RELEASED) as backup:
        restore(library.database, backup, replace=True, progress=interrupt)
    assert contents(town_url) == before
    run(town_url, "db", "restore", RELEASED, "--replace")
    assert value(town_url, "SELECT path FROM starred") == "/photos/listed/manifest.jpg"
    library.remove_ids([1])
    assert value(town_url, "SELECT count(*) FROM stars") == 0


def test_the_owner_of_a_ready_made_schema_restores_an_old_backup(database_url):
    role = f"owner_{uuid.uuid4().hex}"
    query(database_url, f"CREATE EXTENSION vector; CREATE ROLE {role}; CREATE SCHEMA placeprint AUTHORIZATION {role}")
    url = f"{database_url}{'&' if '?' in database_url else '?'}options=-crole%3D{role}"
    assert value(url, "SELECT has_database_privilege(current_database(), 'CREATE')") is False
    assert run(url, "db", "restore", RELEASED).stderr == "10 photos restored\n"
    query(database_url, f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


def test_a_migration_that_commits_cannot_erase_the_library(library, town_url, monkeypatch):
    monkeypatch.setattr(
        "placeprint.store.admin.backup_upgrade.run_migrations", lambda connection, _: connection.commit()
    )
    before = contents(town_url)
    with pytest.raises(IntegrityError, match="never_committed"):
        run(town_url, "db", "restore", RELEASED, "--replace")
    assert contents(town_url) == before


def test_a_bad_path_is_named(town_url, tmp_path):
    for command in ("backup", "restore"):
        assert "no such file" in run(town_url, "db", command, tmp_path / "none/a.zip", status=1).stderr.lower()
    assert "not an ordinary file" in run(town_url, "db", "backup", tmp_path, "--replace", status=1).stderr
