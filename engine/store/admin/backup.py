"""Copies a whole library to a file and back."""

from pathlib import Path

from ...core.errors import DatabaseError
from ...core.workers import Progress, no_progress
from ..catalogue import read_settings
from ..connection import Database
from ..schema import refuse_unknown, stored_revision
from ..table_indexes import without_hnsw
from ..transactions import Connection, transaction, writing_alone
from .backup_file import Backup, new_backup, photo_rows
from .backup_tables import load_tables, qualified, stored_tables, write_tables
from .backup_upgrade import upgraded
from .citus import ON_EVERY_NODE, reading_whole


def back_up(database: Database, path: Path, *, replace: bool = False, progress: Progress = no_progress) -> int:
    """Write one state of the library, at the revision that it has, and return how many photos it holds."""
    refuse_unknown(revision := stored_revision(database))
    with transaction(database) as connection:
        tables = stored_tables(connection)
        if replace:
            _refuse_another_librarys(connection, path)
    with new_backup(path, replace=replace) as file, reading_whole(database) as connection:
        # Taken before the snapshot, this keeps a restore or a migration from changing the tables beneath it.
        connection.execute(f"LOCK TABLE {', '.join(qualified(tables))} IN ACCESS SHARE MODE")
        manifest = write_tables(connection, tables, file, progress)
        if manifest.revision != revision:
            raise DatabaseError("Another command has just upgraded the library. Run this one again.")
    return manifest.photos


def restore(database: Database, backup: Backup, *, replace: bool = False, progress: Progress = no_progress) -> None:
    """Put the backup in the place of a library of today's revision, in one transaction."""
    with transaction(database) as connection:
        _refuse_filled(connection, replace)  # Before the upgrade's long work, and again under the lock.
    with upgraded(database, backup, progress) as current, writing_alone(database) as connection:
        _refuse_filled(connection, replace)
        tables = qualified(stored_tables(connection))
        connection.execute(f"LOCK TABLE {', '.join(tables)}")
        before = read_settings(connection)
        with without_hnsw(connection):
            load_tables(connection, current, progress)
            progress("Building the HNSW indexes", 0, None)
        # Past both the old library's count and the backup's, since caches key on it.
        changes = before.changes if before else 0
        connection.execute("UPDATE placeprint.settings SET changes = greatest(changes, %s) + 1", [changes])
        # These have few rows, and Citus cannot analyse them in the transaction that wrote those.
        for table in (each for each in tables if each not in qualified([*ON_EVERY_NODE])):
            connection.execute(f"ANALYZE {table}")


def _refuse_another_librarys(connection: Connection, path: Path) -> None:
    """An `add` or a `serve` with a mistyped --db leaves a library behind, which may even hold the same files.

    A backup of this library holds its oldest photo, which is known by the microsecond at which it was added.
    """
    photos, rows = photo_rows(path)
    query = "SELECT added_at FROM placeprint.photos ORDER BY id LIMIT 1"
    oldest = connection.execute(f"SELECT timestamptz_send(added_at) FROM ({query}) oldest").fetchone()
    if photos and not (oldest and oldest[0] in rows):
        raise DatabaseError(
            f"{path} is a backup of another library, so it keeps its {photos} photos. "
            "Check --db, or choose another name, or delete the file."
        )


def _refuse_filled(connection: Connection, replace: bool) -> None:
    tables = ("photos", "estimates")
    if not replace and any(connection.execute(f"SELECT FROM placeprint.{each} LIMIT 1").rowcount for each in tables):
        raise DatabaseError("This library is not empty. Restore to another with --db, or add --replace.")
