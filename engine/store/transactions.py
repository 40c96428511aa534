"""The kinds of transaction. Readers see one snapshot, writers take turns, and upkeep runs beside both.

Whoever waits for both locks takes the upkeep's first.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from psycopg import sql

from .connection import Database, database_errors

Connection = psycopg.Connection[tuple[Any, ...]]

WRITER_LOCK = int.from_bytes(b"placeprt")
UPKEEP_LOCK = int.from_bytes(b"placeupk")

_POLL_SECONDS = 0.05


@contextmanager
def transaction(database: Database) -> Iterator[Connection]:
    """A pooled connection. Leaving the block commits, and an exception rolls back."""
    with database_errors():
        pooled = database.engine.raw_connection()
        connection = cast(Connection, pooled.driver_connection)
        # A plan made for one array of ids or terms can be very wrong for the next.
        connection.prepare_threshold = None
        try:
            yield connection
            connection.commit()
        except BaseException:
            # It may be broken, or interrupted inside a COPY. Closing it is the one sure rollback.
            pooled.invalidate()
            raise
        finally:
            pooled.close()


@contextmanager
def reading(database: Database) -> Iterator[Connection]:
    with transaction(database) as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield connection


@contextmanager
def writing(database: Database) -> Iterator[Connection]:
    with _seeing_commits(database) as connection:
        lock_writers(connection)
        yield connection


@contextmanager
def maintaining(database: Database) -> Iterator[Connection]:
    """For long work on the index, one at a time. Writers go on until it calls `lock_writers`."""
    with _seeing_commits(database) as connection:
        lock_upkeep(connection)
        yield connection


@contextmanager
def writing_alone(database: Database) -> Iterator[Connection]:
    """For a writer that locks tables or changes stored features, which upkeep must not run beside."""
    with maintaining(database) as connection:
        lock_writers(connection)
        yield connection


@contextmanager
def outside_transaction(database: Database) -> Iterator[Connection]:
    """For VACUUM and the like."""
    with transaction(database) as connection:
        connection.autocommit = True
        yield connection
        connection.autocommit = False


def lock_writers(connection: Connection) -> None:
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [WRITER_LOCK])


def lock_upkeep(connection: Connection) -> None:
    # A statement that waited would hold a snapshot, and the holder's REINDEX CONCURRENTLY would wait for that.
    while not try_upkeep_lock(connection):
        time.sleep(_POLL_SECONDS)


def try_upkeep_lock(connection: Connection) -> bool:
    """False while another's upkeep is under way. If true, none starts before this transaction ends."""
    # With a parameter, the statement would keep its snapshot until the next one.
    return connection.execute(f"SELECT pg_try_advisory_xact_lock({UPKEEP_LOCK})").fetchone() == (True,)


@contextmanager
def _seeing_commits(database: Database) -> Iterator[Connection]:
    with transaction(database) as connection:
        # Whatever the server's default, each statement must see what the writer before it did.
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        yield connection


def new_ids(connection: Connection, count: int) -> list[int]:
    rows = connection.execute("SELECT nextval('placeprint.ids') FROM generate_series(1, %s)", [count])
    return [number for (number,) in rows]


def copy_rows(connection: Connection, table: str, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """Binary COPY. `columns` maps each name to the type whose binary form the values are sent in."""
    statement = sql.SQL("COPY placeprint.{} ({}) FROM STDIN (FORMAT BINARY)").format(
        sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with connection.cursor().copy(statement) as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)


def integers(values: Iterable[int]) -> str:
    """An array literal, for `%s::integer[]`. psycopg takes ten times as long over a list of thousands."""
    return "{" + ",".join(map(str, values)) + "}"
