"""The two kinds of transaction. Readers see one snapshot and never wait; writers take turns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from psycopg import sql

from .connection import Database, database_errors

Connection = psycopg.Connection[tuple[Any, ...]]

WRITER_LOCK = int.from_bytes(b"placeprt")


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
    with transaction(database) as connection:
        # Whatever the server's default, each statement must see what the writer before it did.
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [WRITER_LOCK])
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
