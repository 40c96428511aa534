"""Runs the migrations on the connection that placeprint passes, or on the library that PLACEPRINT_DB names."""

from alembic import context
from sqlalchemy import Connection

from placeprint.store.connection import Database
from placeprint.store.schema import migrating
from placeprint.store.tables import SCHEMA, metadata


def _is_ours(name: str | None, kind: str, parents: object) -> bool:
    """The database may hold the user's own tables."""
    return kind != "schema" or name == SCHEMA


def _migrate(connection: Connection) -> None:
    # Even IF NOT EXISTS needs the right to create schemas, which the owner of a ready-made one may lack.
    if connection.exec_driver_sql(f"SELECT to_regnamespace('{SCHEMA}')").scalar() is None:
        connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
    context.configure(
        connection, target_metadata=metadata, version_table_schema=SCHEMA, include_schemas=True, include_name=_is_ours
    )
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    _migrate(given)
else:
    with Database.open() as database, migrating(database) as opened:
        _migrate(opened)
        opened.commit()
