"""Copies a whole library to a file and back, with nothing but COPY."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg import sql

from ..errors import DatabaseError
from ..vision.features import FEATURE_SETTINGS
from ..workers import Progress, no_progress
from .backup_file import Backup, Manifest, new_backup
from .catalogue import read_settings
from .citus import is_distributed, reading_whole
from .connection import Database
from .schema import REVISION
from .table_indexes import HNSW_INDEX, create_index, drop_index
from .tables import metadata
from .transactions import Connection, writing

# In the order in which a search first touches them, so that locking them all waits for it and does not deadlock.
_TABLES = (
    *("vocabularies", "settings", "segments", "postings", "embeddings", "photos"),
    *("labels", "files", "features", "regions", "terms", "estimates"),
)
_ALL_TABLES = ", ".join(f"placeprint.{table}" for table in _TABLES)
# Ours and the user's alike. A partition's own copy of a key goes and comes with its parent's.
_KEYS_TO_OUR_TABLES = """
    SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY (%s::regclass[]) ORDER BY oid
"""


def back_up(database: Database, path: Path, *, replace: bool = False, progress: Progress = no_progress) -> int:
    """Write one state of the library, and return how many photos it holds. The user's own tables are not in it."""
    with new_backup(path, replace=replace) as file, reading_whole(database) as connection:
        # Taken before the snapshot, this keeps a restore from changing the tables beneath it.
        connection.execute(f"LOCK TABLE {_ALL_TABLES} IN ACCESS SHARE MODE")
        [(photos,)] = connection.execute("SELECT count(segment_id) FROM placeprint.photos")
        [(last_id,)] = connection.execute("SELECT last_value FROM placeprint.ids")
        columns = {table: _declared_columns(table) for table in _TABLES}
        features = settings.features if (settings := read_settings(connection)) else FEATURE_SETTINGS
        file.write_manifest(
            Manifest(revision=REVISION, features=features, photos=photos, last_id=last_id, columns=columns)
        )
        for done, table in enumerate(_TABLES):
            progress("Writing tables", done, len(_TABLES))
            with connection.cursor().copy(_copy(table, columns[table], "TO STDOUT (FORMAT BINARY)")) as copy:
                file.write_table(table, copy)  # type: ignore[arg-type]
    return int(photos)


def restore(database: Database, backup: Backup, *, replace: bool = False, progress: Progress = no_progress) -> None:
    """Put the backup in the library's place, in one transaction.

    Columns go by name, which serves every older revision so far. A migration that rewrites rows must be repeated here.
    """
    with writing(database) as connection, _misfit_errors():
        if not replace and any(_has_rows(connection, table) for table in ("photos", "estimates")):
            raise DatabaseError("This library is not empty. Restore to another with --db, or add --replace.")
        columns = backup.manifest.columns
        if columns.keys() != set(_TABLES):
            raise DatabaseError("The backup does not hold a library's tables. Nothing was changed.")
        connection.execute(f"LOCK TABLE {_ALL_TABLES}")
        before = read_settings(connection)
        # Frozen rows are visible to the searches that waited for the lock, whose snapshots are older than the rows.
        options = "FORMAT BINARY" if is_distributed(connection) else "FORMAT BINARY, FREEZE"
        with _without_foreign_keys(connection):
            drop_index(connection, HNSW_INDEX)
            connection.execute(f"TRUNCATE {_ALL_TABLES}")
            for done, table in enumerate(_TABLES):
                progress("Loading tables", done, len(_TABLES))
                with connection.cursor().copy(_copy(table, columns[table], f"FROM STDIN ({options})")) as copy:
                    for chunk in backup.read_table(table):
                        copy.write(chunk)
        progress("Building the HNSW index", 0, None)
        create_index(connection, HNSW_INDEX)
        _advance_counters(connection, before.changes if before else 0, backup.manifest.last_id)
        # The first two have one row, and Citus cannot analyse them in the transaction that wrote it.
        for table in _TABLES[2:]:
            connection.execute(f"ANALYZE placeprint.{table}")


def _advance_counters(connection: Connection, old_changes: int, last_id: int) -> None:
    """Past both the old library's and the backup's, since caches key on them."""
    connection.execute("UPDATE placeprint.settings SET changes = greatest(changes, %s) + 1", [old_changes])
    [(last_estimate,)] = connection.execute("SELECT coalesce(max(id), 1) FROM placeprint.estimates")
    for sequence, used in (("placeprint.ids", last_id), ("placeprint.estimates_id_seq", last_estimate)):
        connection.execute(f"SELECT setval('{sequence}', greatest(last_value, %s)) FROM {sequence}", [used])


@contextmanager
def _without_foreign_keys(connection: Connection) -> Iterator[None]:
    """Otherwise emptying our tables would empty the user's too. Checking a key once at the end is also quicker."""
    keys = connection.execute(_KEYS_TO_OUR_TABLES, [[f"placeprint.{table}" for table in _TABLES]]).fetchall()
    for table, name, _ in keys:
        connection.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in keys:
        connection.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


@contextmanager
def _misfit_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.ForeignKeyViolation as error:
        raise DatabaseError(
            f"The table {error.diag.table_name} refers to rows that the backup lacks. Nothing was changed. "
            f"Delete its rows that do, or its constraint {error.diag.constraint_name}."
        ) from error
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.errors.UndefinedColumn) as error:
        raise DatabaseError(
            f"The backup does not fit the tables: {error.diag.message_primary}. Nothing was changed."
        ) from error


def _has_rows(connection: Connection, table: str) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM placeprint.{table} LIMIT 1").rowcount)


def _declared_columns(table: str) -> list[str]:
    return [column.name for column in metadata.tables[f"placeprint.{table}"].columns]


def _copy(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier("placeprint", table), names, sql.SQL(direction))
