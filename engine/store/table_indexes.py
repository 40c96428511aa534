"""PostgreSQL's own indexes on the tables, the HNSW indexes among them: which are unusable, and building them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .connection import Database
from .transactions import Connection, writing_alone

if TYPE_CHECKING:
    from sqlalchemy import Index

HNSW_INDEXES = {"codes": "codes_nearest", "embeddings": "embeddings_nearest"}  # by table


def unusable_indexes(connection: Connection) -> list[str]:
    """The names of those that are missing or marked invalid."""
    rows = connection.execute(
        "SELECT relname FROM pg_class JOIN pg_index ON indexrelid = oid"
        " WHERE relnamespace = 'placeprint'::regnamespace AND indisvalid AND indisready"
    )
    return sorted(_declared().keys() - {name for (name,) in rows})


def repair_indexes(database: Database) -> None:
    """Build those that are unusable."""
    with writing_alone(database) as connection:
        for name in unusable_indexes(connection):
            drop_index(connection, name)
            connection.execute(_definition(name))


def rebuild_graph(connection: Connection, name: str) -> None:
    """Build an HNSW index anew while searches and writers go on. The connection is outside any transaction."""
    # PostgreSQL leaves its half-made copy behind if it is interrupted.
    leftovers = "SELECT indexname FROM pg_indexes WHERE schemaname = 'placeprint' AND indexname ~ %s"
    for (leftover,) in connection.execute(leftovers, [f"^{name}_cc(new|old)[0-9]*$"]).fetchall():
        connection.execute(f"DROP INDEX CONCURRENTLY placeprint.{leftover}")
    if name not in unusable_indexes(connection):
        connection.execute(f"REINDEX INDEX CONCURRENTLY placeprint.{name}")


@contextmanager
def without_hnsw(connection: Connection) -> Iterator[None]:
    """For loading tables of any revision. Building these indexes afterwards is much quicker than filling them."""
    indexes = connection.execute(
        "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'placeprint' AND indexname = ANY(%s)",
        [list(HNSW_INDEXES.values())],
    ).fetchall()
    for name, _ in indexes:
        drop_index(connection, name)
    yield
    for _, definition in indexes:
        connection.execute(definition)


def drop_index(connection: Connection, name: str) -> None:
    connection.execute(f"DROP INDEX IF EXISTS placeprint.{name}")


def _definition(name: str) -> str:
    from sqlalchemy import URL
    from sqlalchemy.schema import CreateIndex

    return str(CreateIndex(_declared()[name]).compile(dialect=URL.create("postgresql+psycopg").get_dialect()()))


def _declared() -> dict[str, Index]:
    from .tables import metadata  # Slow to import, and no search needs it.

    return {str(index.name): index for table in metadata.tables.values() for index in table.indexes}
