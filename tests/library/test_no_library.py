"""A mistyped --db must not look like an empty library."""

import shutil
from pathlib import Path

import click
import pytest

from placeprint.commands import main
from support.albums import album
from support.cli import run
from support.databases import value

MAY_CREATE = {"add", "geotag", "demo", "serve", "db restore", "db upgrade"}
ARGUMENTS = {
    "db backup": ["good.zip", "--replace"],
    "explain": ["0.jpg", "--out", "why.png"],
    "locate": ["0.jpg"],
    "remove": ["0.jpg"],
    "sql": ["SELECT 1"],
}


def command_names(group=main):
    for name, command in group.commands.items():
        yield from (f"{name} {each}" for each in command_names(command)) if isinstance(command, click.Group) else [name]


@pytest.mark.parametrize("command", sorted(set(command_names()) - MAY_CREATE - {"db stop"}))
def test_a_command_that_cannot_fill_a_library_creates_none(command, database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    album(tmp_path, [0])
    shutil.copy(Path(__file__).parents[1] / "release" / "backup.zip", "good.zip")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for target in (tmp_path / "typo", tmp_path, database_url):
        assert "There is no library" in run(target, *command.split(), *ARGUMENTS.get(command, ()), status=1).stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert value(database_url, "SELECT to_regnamespace('placeprint')") is None


def test_an_empty_library_replaces_no_backup_that_has_photos(database_url, tmp_path):
    good = Path(shutil.copy(Path(__file__).parents[1] / "release" / "backup.zip", tmp_path))
    before = good.read_bytes()
    run(database_url, "add", tmp_path / "typo", status=1)
    assert "keeps its 10 photos" in run(database_url, "db", "backup", good, "--replace", status=1).stderr
    assert good.read_bytes() == before
    for _ in range(2):
        run(database_url, "db", "backup", tmp_path / "empty.zip", "--replace")


def test_only_its_own_library_replaces_a_backup(empty_url, create_database, tmp_path):
    photos, backup = album(tmp_path / "photos", range(3)), tmp_path / "good.zip"
    run(empty_url, "add", *photos[:2])
    run(empty_url, "db", "backup", backup)
    before = backup.read_bytes()
    run(mistyped := create_database(), "add", photos[0])  # The same file, under the same id.
    assert "keeps its 2 photos" in run(mistyped, "db", "backup", backup, "--replace", status=1).stderr
    assert backup.read_bytes() == before
    run(empty_url, "add", photos[2])
    run(empty_url, "remove", photos[0])
    run(empty_url, "db", "backup", backup, "--replace")
    run(mistyped, "db", "restore", backup, "--replace")
    run(mistyped, "db", "backup", backup, "--replace")


def test_stopping_creates_nothing(tmp_path):
    assert run(tmp_path / "typo", "db", "stop").stderr == "It was not running.\n"
    assert list(tmp_path.iterdir()) == []
