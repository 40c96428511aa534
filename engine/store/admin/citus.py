"""Spreads a library over the workers of a Citus cluster."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain

from ...core.errors import DatabaseError
from ..connection import Database
from ..transactions import Connection, reading, transaction, writing, writing_alone

# Each group's tables are split alike, by these columns, so that a join within a group needs no other worker.
# The tables that go by path, such as the history, join nothing and stay on the coordinator.
_GROUPS = (
    {"photos": "id"}
    | dict.fromkeys(("files", "labels", "features", "embeddings", "codes", "regions", "terms"), "photo_id")
    | dict.fromkeys(("current_estimates", "searches", "estimated_positions", "decisions"), "photo_id"),
    {"segments": "id", "postings": "segment_id"},
)
ON_EVERY_NODE = ("settings", "vocabularies", "collections")


def is_distributed(connection: Connection) -> bool:
    query = "SELECT FROM pg_dist_partition WHERE logicalrelid = 'placeprint.photos'::regclass"
    return _has_citus(connection) and bool(connection.execute(query).rowcount)


def distribute(database: Database) -> bool:
    """Distribute the tables, all or none. False if they already were."""
    # Citus cannot distribute a function and filled tables in one transaction.
    with writing(database) as connection:
        _require_cluster(connection)
        # Users call it on distributed rows, and the workers lack it if the library is older than the cluster.
        connection.execute("SELECT create_distributed_function('placeprint.metres_between'::regproc)")
    with writing_alone(database) as connection:
        if is_distributed(connection):
            return False
        for table in ON_EVERY_NODE:
            connection.execute("SELECT create_reference_table(%s)", [f"placeprint.{table}"])
        for group in _GROUPS:
            for number, (table, column) in enumerate(group.items()):
                connection.execute(
                    "SELECT create_distributed_table(%s, %s, colocate_with => %s)",
                    [f"placeprint.{table}", column, f"placeprint.{next(iter(group))}" if number else "none"],
                )
        # Citus leaves the coordinator's own copy of the rows behind, where no later `remove` would reach it.
        for table in (*ON_EVERY_NODE, "photos", "segments", "postings"):
            connection.execute("SELECT truncate_local_data_after_distributing_table(%s)", [f"placeprint.{table}"])
        for table in chain(*_GROUPS):
            connection.execute(f"ANALYZE placeprint.{table}")
    return True


@contextmanager
def reading_whole(database: Database) -> Iterator[Connection]:
    """One state of the whole library. Citus has no snapshot across shards, so there the writers must wait."""
    with transaction(database) as connection:
        distributed = is_distributed(connection)
    with writing(database) if distributed else nullcontext(), reading(database) as connection:
        yield connection


def _has_citus(connection: Connection) -> bool:
    return bool(connection.execute("SELECT FROM pg_extension WHERE extname = 'citus'").rowcount)


def _require_cluster(connection: Connection) -> None:
    if not _has_citus(connection):
        raise DatabaseError(
            "This database has no Citus. Give --db the URL of a Citus coordinator's database, "
            "in which a superuser has run: CREATE EXTENSION citus"
        )
    if not connection.execute("SELECT FROM pg_dist_node WHERE isactive AND shouldhaveshards AND groupid > 0").rowcount:
        raise DatabaseError("This database has no Citus workers. Add each with: SELECT citus_add_node('HOST', PORT)")
