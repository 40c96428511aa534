"""Runs the user's own SQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import pq

from ..core.errors import DatabaseError
from .catalogue import count_change
from .connection import Database
from .transactions import Connection, reading, writing

_ROWS_AT_ONCE = 500
_NEEDS_WRITE = "To allow changes, add --write."
# The user's own schemas come first, so their tables are neither hidden nor created among ours.
_FIND_VIEWS = """
    SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), 'placeprint'), true)
"""


@dataclass(frozen=True, kw_only=True)
class Result:
    columns: list[str]  # distinct; empty if the statement returns no rows
    rows: Iterator[dict[str, Any]]
    status: str = ""  # such as UPDATE 3


@contextmanager
def read_query(database: Database, query: str) -> Iterator[Result]:
    """Stream one statement's rows from a read-only transaction, which is then rolled back whatever it did."""
    with reading(database) as connection, _sql_errors(query):
        # Once a transaction has run a query, PostgreSQL no longer lets it become writable.
        connection.execute(_FIND_VIEWS)
        if not (columns := _distinct(_describe(connection, query))):
            raise DatabaseError(f"This is not a query that returns rows. {_NEEDS_WRITE}")
        size = _ROWS_AT_ONCE if psycopg.capabilities.has_stream_chunked() else 1
        with closing(connection.cursor().stream(query, size=size)) as rows:  # type: ignore[type-var]
            yield Result(columns=columns, rows=_read_rows(connection, columns, rows))
        connection.rollback()


def _read_rows(connection: Connection, columns: list[str], rows: Iterable[Sequence[Any]]) -> Iterator[dict[str, Any]]:
    for row in rows:
        yield dict(zip(columns, row, strict=True))
    # PostgreSQL 14 lets a query reset this. What it then changed is rolled back, and must not seem to have worked.
    if connection.execute("SHOW transaction_read_only").fetchone() != ("on",):
        raise DatabaseError(f"This query made its transaction writable, and was rolled back. {_NEEDS_WRITE}")


def write_query(database: Database, query: str) -> Result:
    """Run any statements as one transaction, and return the last one's rows once it is committed."""
    with writing(database) as connection, _sql_errors(query):
        connection.execute(_FIND_VIEWS)
        count_change(connection)  # The statements may change what a remembered answer rests on.
        cursor = connection.execute(query)
        while cursor.nextset():
            pass
        columns = _distinct([column.name for column in cursor.description or ()])
        rows = [dict(zip(columns, row, strict=True)) for row in cursor] if columns else []
        connection.commit()  # A deferred constraint fails only now.
        return Result(columns=columns, rows=iter(rows), status=cursor.statusmessage or "")


def _describe(connection: Connection, query: str) -> list[str]:
    """The statement's columns, without running it. Preparing it also refuses a string of several statements."""
    result = connection.pgconn.prepare(b"", query.encode())
    if result.status == pq.ExecStatus.COMMAND_OK:
        result = connection.pgconn.describe_prepared(b"")
    if result.status != pq.ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(result)
    return [(result.fname(number) or b"").decode() for number in range(result.nfields)]


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number: id, id_2."""
    distinct: list[str] = []
    for name in names:
        chosen, number = name, 1
        while chosen in distinct or (number > 1 and chosen in names):
            number += 1
            chosen = f"{name}_{number}"
        distinct.append(chosen)
    return distinct


@contextmanager
def _sql_errors(query: str) -> Iterator[None]:
    if "\0" in query or query != query.encode(errors="replace").decode():
        raise DatabaseError("The query is not UTF-8 text.")
    try:
        yield
    except psycopg.Error as error:
        if isinstance(error, psycopg.OperationalError) and not error.sqlstate:
            raise  # A lost connection, which is no fault of the query.
        raise DatabaseError(_explained(error, query)) from error


def _explained(error: psycopg.Error, query: str) -> str:
    report = error.diag
    if report.source_function == "exec_parse_message" and isinstance(error, psycopg.errors.SyntaxError):
        return "Give one statement at a time. To run several as one transaction, add --write."
    message = report.message_primary or str(error)
    if report.statement_position:
        lines = query[: int(report.statement_position)].split("\n")
        message += f" (line {len(lines)}, column {len(lines[-1])})"
    hint = _NEEDS_WRITE if isinstance(error, psycopg.errors.ReadOnlySqlTransaction) else report.message_hint
    return " ".join(f"SQL: {message.rstrip('.')}. {report.message_detail or ''} {hint or ''}".split())
