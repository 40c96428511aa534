"""Sets up an empty database, brings an older library up to date, and refuses a newer one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from ..core.errors import DatabaseError
from .connection import Database, database_errors
from .transactions import Connection as Driver
from .transactions import lock_upkeep, lock_writers, transaction

if TYPE_CHECKING:
    from alembic.config import Config
    from sqlalchemy import Connection

# The newest migration. Knowing it here spares every command the import of Alembic.
REVISION = "0007"


def stored_revision(database: Database) -> str | None:
    with transaction(database) as connection:
        if connection.execute("SELECT to_regclass('placeprint.alembic_version')").fetchone() == (None,):
            return None
        row = connection.execute("SELECT version_num FROM placeprint.alembic_version").fetchone()
        return str(row[0]) if row else None


def ensure_schema(database: Database) -> None:
    if stored_revision(database) != REVISION:
        migrate(database, "head")


def migrate(database: Database, revision: str) -> None:
    with migrating(database) as connection:
        refuse_unknown(stored_revision(database))
        run_migrations(connection, revision)
        connection.commit()


@contextmanager
def migrating(database: Database) -> Iterator[Connection]:
    """One transaction beside which nothing writes. It is rolled back unless the caller commits it."""
    with database_errors(), database.engine.connect() as connection:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        # Only so can Citus change tables, rows, views and functions in one transaction.
        connection.exec_driver_sql("SET LOCAL citus.multi_shard_modify_mode = 'sequential'")
        driver = cast(Driver, connection.connection.driver_connection)
        lock_upkeep(driver)
        lock_writers(driver)
        yield connection


def run_migrations(connection: Connection, revision: str) -> None:
    from alembic import command

    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def is_known(revision: str) -> bool:
    if revision == REVISION:
        return True
    from alembic.script import ScriptDirectory

    return any(each.revision == revision for each in ScriptDirectory.from_config(alembic_config()).walk_revisions())


def refuse_unknown(stored: str | None) -> None:
    if stored and not is_known(stored):
        raise DatabaseError(
            f"This library was made by a newer placeprint (schema {stored}; this one knows up to {REVISION}). "
            "It was left untouched. Upgrade placeprint."
        )


def alembic_config() -> Config:
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "placeprint.migrations:.")
    return config
