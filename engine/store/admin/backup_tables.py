"""Copies the tables between a library and a backup, at whichever revision the library has."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import sql

from ...core.errors import DatabaseError
from ...core.workers import Progress
from ...vision.features import FEATURE_SETTINGS
from ..schema import REVISION
from ..tables import metadata
from ..transactions import Connection
from .backup_file import Backup, BackupWriter, Manifest
from .citus import is_distributed

# In the order in which a search first touches them, so that locking them all waits for it and does not deadlock.
# A table that a migration drops or renames keeps its old name here, since older libraries still have it.
_EARLY_TABLES = (
    *("vocabularies", "settings", "segments", "postings", "codes", "embeddings", "photos"),
    *("labels", "files", "features", "regions", "terms", "estimates"),
)
_LOGGED_TABLES = """
    SELECT relname::text FROM pg_class
    WHERE relnamespace = 'placeprint'::regnamespace AND relkind = 'r' AND relpersistence = 'p'
"""
_COLUMNS = """
    SELECT attname::text FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
"""
_IDENTITIES = """
    SELECT attrelid::regclass::text, quote_ident(attname), pg_get_serial_sequence(attrelid::regclass::text, attname)
    FROM pg_attribute WHERE attrelid = ANY (%s::regclass[]) AND attidentity <> ''
"""
# Ours and the user's alike. A partition's own copy of a key goes and comes with its parent's.
_KEYS_TO_OUR_TABLES = """
    SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY (%s::regclass[]) ORDER BY oid
"""


def stored_tables(connection: Connection) -> list[str]:
    """The tables that a backup of this library holds."""
    present = {name for (name,) in connection.execute(_LOGGED_TABLES)}
    ours = dict.fromkeys((*_EARLY_TABLES, *(table.name for table in metadata.sorted_tables)))
    return [name for name in ours if name in present]


def qualified(tables: list[str]) -> list[str]:
    return [f"placeprint.{table}" for table in tables]


def write_tables(connection: Connection, tables: list[str], file: BackupWriter, progress: Progress) -> Manifest:
    [(revision,)] = connection.execute("SELECT version_num FROM placeprint.alembic_version")
    [(photos,)] = connection.execute("SELECT count(segment_id) FROM placeprint.photos")
    [(last_id,)] = connection.execute("SELECT last_value FROM placeprint.ids")
    [features] = connection.execute("SELECT features FROM placeprint.settings").fetchone() or [FEATURE_SETTINGS]
    columns = {table: _columns(connection, table, revision) for table in tables}
    manifest = Manifest(revision=revision, features=features, photos=photos, last_id=last_id, columns=columns)
    file.write_manifest(manifest)
    for done, table in enumerate(tables):
        progress("Writing tables", done, len(tables))
        with connection.cursor().copy(_copy(table, columns[table], "TO STDOUT (FORMAT BINARY)")) as copy:
            file.write_table(table, copy)  # type: ignore[arg-type]
    return manifest


def load_tables(connection: Connection, backup: Backup, progress: Progress) -> None:
    """Replace the rows of a library of the backup's own revision."""
    tables, columns = stored_tables(connection), backup.manifest.columns
    if columns.keys() != set(tables):
        raise DatabaseError("The backup does not hold a library's tables. Nothing was changed.")
    # Frozen rows are visible to the searches that waited for the lock, whose snapshots are older than the rows.
    options = "FORMAT BINARY" if is_distributed(connection) else "FORMAT BINARY, FREEZE"
    with _misfit_errors(), _without_foreign_keys(connection, tables):
        connection.execute(f"TRUNCATE {', '.join(qualified(tables))}")
        for done, table in enumerate(tables):
            progress("Loading tables", done, len(tables))
            with connection.cursor().copy(_copy(table, columns[table], f"FROM STDIN ({options})")) as copy:
                for chunk in backup.read_table(table):
                    copy.write(chunk)
    # Past both the old library's ids and the backup's, since caches key on them.
    used = {"placeprint.ids": backup.manifest.last_id}
    for table, column, sequence in connection.execute(_IDENTITIES, [qualified(tables)]).fetchall():
        [(used[sequence],)] = connection.execute(f"SELECT coalesce(max({column}), 1) FROM {table}")
    for sequence, last in used.items():
        connection.execute(f"SELECT setval('{sequence}', greatest(last_value, %s)) FROM {sequence}", [last])


@contextmanager
def _without_foreign_keys(connection: Connection, tables: list[str]) -> Iterator[None]:
    """Otherwise emptying our tables would empty the user's too. Checking a key once at the end is also quicker."""
    keys = connection.execute(_KEYS_TO_OUR_TABLES, [qualified(tables)]).fetchall()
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


def _columns(connection: Connection, table: str, revision: str) -> list[str]:
    if revision == REVISION:
        return [column.name for column in metadata.tables[f"placeprint.{table}"].columns if not column.computed]
    return [name for (name,) in connection.execute(_COLUMNS, qualified([table]))]


def _copy(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier("placeprint", table), names, sql.SQL(direction))
