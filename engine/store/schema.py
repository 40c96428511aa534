"""Sets up an empty database, brings an older library up to date, and refuses a newer one."""

from typing import TYPE_CHECKING

from ..errors import DatabaseError
from .connection import Database, database_errors
from .transactions import WRITER_LOCK, transaction

if TYPE_CHECKING:
    from alembic.config import Config

# The newest migration. Knowing it here spares every command the import of Alembic.
REVISION = "0003"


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
    """Upgrade in one transaction, under the writers' lock."""
    from alembic import command
    from alembic.script import ScriptDirectory

    config = alembic_config()
    with database_errors(), database.engine.begin() as connection:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITER_LOCK})")
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if (stored := stored_revision(database)) and stored not in known:
            raise DatabaseError(
                f"This library was made by a newer placeprint (schema {stored}; this one knows up to {REVISION}). "
                "It was left untouched. Upgrade placeprint."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, revision)


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "placeprint.migrations:.")
    return config
