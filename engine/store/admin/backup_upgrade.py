"""Brings an older backup up to date by running the migrations themselves on it.

They name the schema placeprint, so they can run nowhere else. In a transaction that is always rolled back, the library
is dropped, built again at the backup's revision, loaded, migrated, and written out as a backup of today's revision.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from ...core.workers import Progress
from ..connection import Database
from ..schema import REVISION, migrating, run_migrations
from ..table_indexes import without_hnsw
from ..transactions import Connection
from .backup_file import Backup, BackupWriter, writer_to
from .backup_tables import load_tables, qualified, stored_tables, write_tables

# Dropping the schema itself would need the right to create one, which the owner of a ready-made one may lack.
_DROP_STATEMENTS = """
    SELECT format('DROP %s IF EXISTS %s CASCADE', type, identity)
    FROM pg_depend member, pg_identify_object(classid, objid, 0)
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'placeprint'::regnamespace
      AND type IN ('table', 'view', 'materialized view', 'function', 'sequence', 'type')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = member.classid AND objid = member.objid AND deptype = 'e')
    ORDER BY type <> 'table', objid
"""
# The violation is noticed only at a commit, which it stops. So no migration can make the drops last.
_FORBID_COMMIT = """
    CREATE TABLE placeprint.never_committed (one integer UNIQUE DEFERRABLE INITIALLY DEFERRED);
    INSERT INTO placeprint.never_committed VALUES (1), (1)
"""


@contextmanager
def upgraded(database: Database, backup: Backup, progress: Progress) -> Iterator[Backup]:
    """The backup at today's revision. The library is left as it was."""
    if backup.manifest.revision == REVISION:
        yield backup
        return
    with tempfile.TemporaryFile() as file:
        with writer_to(file) as writer:
            _migrate_into(writer, database, backup, progress)
        yield Backup(file)


def _migrate_into(writer: BackupWriter, database: Database, backup: Backup, progress: Progress) -> None:
    with migrating(database) as outer:
        connection = cast(Connection, outer.connection.driver_connection)
        try:
            connection.execute(f"LOCK TABLE {', '.join(qualified(stored_tables(connection)))}")
            drops = connection.execute(_DROP_STATEMENTS).fetchall()
            connection.execute(_FORBID_COMMIT)
            for (drop,) in drops:
                connection.execute(drop)
            run_migrations(outer, backup.manifest.revision)
            with without_hnsw(connection):
                load_tables(connection, backup, progress)
                progress("Upgrading the backup", 0, None)
            run_migrations(outer, "head")
            write_tables(connection, stored_tables(connection), writer, progress)
        finally:
            # It may have been interrupted inside a COPY. Closing it is the one sure rollback.
            outer.invalidate()
