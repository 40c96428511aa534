"""Gives the room of deleted rows back to the disk. PostgreSQL by itself only uses it again."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from ..core.workers import Progress
from .admin.citus import is_distributed
from .connection import Database
from .table_indexes import HNSW_INDEXES, rebuild_graph
from .transactions import Connection, maintaining, outside_transaction

# Searches wait while a table is rewritten. Tables within these limits take a second or two.
_BRIEF_BYTES = 64_000_000
_BRIEF_GRAPH_ROWS = 1000
# They also queue behind a rewrite that waits its turn, such as for a backup to end.
_REWRITE_TIMEOUT = "1s"
# Nothing queues behind the building of a graph, but it waits for every older transaction.
_GRAPH_TIMEOUT = "1min"
# A row's header and pointer, and what a table takes without any waste: part-filled pages and its maps.
_ROW_BYTES = 32
_SLACK, _SLACK_BYTES = 1.25, 100_000

_TABLES = """
    SELECT relname, string_agg(format('coalesce(pg_column_size(%I), 0)', attname), ' + ')
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'placeprint'::regnamespace AND relkind = 'r' AND pg_has_role(relowner, 'USAGE')
      AND attnum > 0 AND NOT attisdropped
    GROUP BY 1 ORDER BY 1
"""


def reclaim_space(database: Database, progress: Progress, *, any_size: bool, new_graphs: bool = False) -> None:
    """Rewrite this role's tables that hold much waste. Without `any_size`, large ones are only made reusable.

    Deleted entries are cleared from the HNSW indexes of those tables, or with `new_graphs` from all.
    """
    with maintaining(database), outside_transaction(database) as connection:
        tables, may_rewrite = connection.execute(_TABLES).fetchall(), True
        for number, (table, row_bytes) in enumerate(tables):
            progress("Freeing disk space", number, len(tables))
            [(rows, data)] = connection.execute(f"SELECT count(*), sum({row_bytes}) FROM placeprint.{table}")
            needed = int(data or 0) + rows * _ROW_BYTES
            wasteful = _table_bytes(connection, table) > _SLACK * needed + _SLACK_BYTES
            graph = HNSW_INDEXES.get(table)
            # A rewrite builds the table's graph too, which is far slower than copying rows.
            brief = rows <= _BRIEF_GRAPH_ROWS if graph else any_size or needed <= _BRIEF_BYTES
            if wasteful and brief and may_rewrite:
                may_rewrite = False  # What is in the way of this rewrite will be in the way of the next.
                with _if_possible(connection, _REWRITE_TIMEOUT):
                    connection.execute(f"VACUUM FULL placeprint.{table}")
                    may_rewrite = True
                    continue
            if graph and new_graphs:
                rebuild_graph(connection, graph)
            elif graph and wasteful and not brief:
                with _if_possible(connection, _GRAPH_TIMEOUT):
                    rebuild_graph(connection, graph)
            if wasteful:
                connection.execute(f"VACUUM placeprint.{table}")


def _table_bytes(connection: Connection, table: str) -> int:
    sharded = "SELECT FROM pg_dist_partition WHERE logicalrelid = %s::regclass"
    name = [f"placeprint.{table}"]
    measure = "citus" if is_distributed(connection) and connection.execute(sharded, name).rowcount else "pg"
    [(size,)] = connection.execute(f"SELECT {measure}_table_size(%s::regclass)", name)
    return int(size)


@contextmanager
def _if_possible(connection: Connection, lock_timeout: str) -> Iterator[None]:
    """Give up on a table that is in use for long, or whose copy the disk has no room for."""
    connection.execute(f"SET lock_timeout = '{lock_timeout}'")
    with suppress(psycopg.errors.LockNotAvailable, psycopg.errors.DiskFull):
        yield
    connection.execute("RESET lock_timeout")
