"""PostgreSQL's own indexes on the tables, the HNSW index among them: which are unusable, and building them."""

from typing import TYPE_CHECKING

from .connection import Database
from .transactions import Connection, writing

if TYPE_CHECKING:
    from sqlalchemy import Index

HNSW_INDEX = "embeddings_nearest"


def unusable_indexes(connection: Connection) -> list[str]:
    """The names of those that are missing or marked invalid."""
    rows = connection.execute(
        "SELECT relname FROM pg_class JOIN pg_index ON indexrelid = oid"
        " WHERE relnamespace = 'placeprint'::regnamespace AND indisvalid AND indisready"
    )
    return sorted(_declared().keys() - {name for (name,) in rows})


def rebuild_indexes(database: Database) -> None:
    """Build the HNSW index anew, and any other that is unusable."""
    with writing(database) as connection:
        names = sorted({HNSW_INDEX, *unusable_indexes(connection)})
        # REINDEX would stop searches while it builds. This way they wait only for the swap.
        for name in names:
            connection.execute(_definition(name).replace(name, f"{name}_new", 1))
        for name in names:
            drop_index(connection, name)
            connection.execute(f"ALTER INDEX placeprint.{name}_new RENAME TO {name}")


def create_index(connection: Connection, name: str) -> None:
    connection.execute(_definition(name))


def drop_index(connection: Connection, name: str) -> None:
    connection.execute(f"DROP INDEX IF EXISTS placeprint.{name}")


def _definition(name: str) -> str:
    from sqlalchemy import URL
    from sqlalchemy.schema import CreateIndex

    return str(CreateIndex(_declared()[name]).compile(dialect=URL.create("postgresql+psycopg").get_dialect()()))


def _declared() -> dict[str, "Index"]:
    from .tables import metadata  # Slow to import, and no search needs it.

    return {str(index.name): index for table in metadata.tables.values() for index in table.indexes}
