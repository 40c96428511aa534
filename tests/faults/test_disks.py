"""A full disk and a read-only folder: a clear error, nothing lost, and recovery once the cause is gone."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from placeprint.store.connection import stop_embedded
from support.albums import album, put, scene
from support.cli import rows, run
from support.waiting import wait_until

PLAIN = ("--model", "none")


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed here")
    try:
        yield folder
        stop_embedded(folder / "db")
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    with (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - leaving)
    return disk / "filler"


def remount(disk, mode):
    """Fails while a file is open for writing, as the log is until the server's keeper has gone."""
    wait_until(lambda: not subprocess.run(["mount", "-o", f"remount,{mode}", disk], capture_output=True).returncode)


def assert_whole(db, photos):
    [health] = rows(db, "db", "check")
    assert (health["healthy"], health["photos"]) == (True, photos)


def test_the_librarys_disk_is_full_or_read_only(disk, tmp_path):
    db, photos = disk / "db", album(tmp_path / "photos", range(5))
    filler = fill(disk, leaving=2**20)
    assert "Free some space" in run(db, *PLAIN, "add", *photos[:2], status=1).stderr
    filler.unlink()
    run(db, *PLAIN, "add", *photos[:2])

    fill(disk)
    for command in (("add", *photos), ("db", "reindex")):
        assert "Free some space" in run(db, *command, status=1).stderr
    assert_whole(db, 2)
    stop_embedded(db)
    with suppress(OSError):
        put(disk / "rest", bytes(2**22))
    assert "Free some space" in run(db, "add", *photos, status=1).stderr
    filler.unlink()
    assert_whole(db, 2)

    stop_embedded(db)
    remount(disk, "ro")
    assert "Read-only file system. Give --db a folder" in run(db, "add", *photos, status=1).stderr
    remount(disk, "rw")
    run(db, "add", *photos)
    assert_whole(db, 5)


def test_the_photos_disk_is_full_or_read_only(disk, database_url):
    files = {*album(disk, [0]), put(disk / "query.jpg", scene(0, 1))}
    geotag = (*PLAIN, "geotag", disk, "--write", "--min-confidence", 0)
    remount(disk, "ro")
    assert "read-only" in run(database_url, *geotag, status=1).stderr.rpartition("query.jpg")[2].lower()
    remount(disk, "rw")
    filler = fill(disk)
    assert "space" in run(database_url, *geotag, status=1).stderr.rpartition("query.jpg")[2]
    filler.unlink()
    assert set(disk.iterdir()) == files
    assert "1 written" in run(database_url, *geotag).stderr
