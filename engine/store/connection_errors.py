"""Turns the failures of a database into one line that says what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
import sqlalchemy.exc

from ..core.errors import DatabaseError

_RETRY = "Run the command again."
_READ_ONLY = "The database is read-only. Connect to the primary server, as a role that may write."
_DISK_FULL = "The database's disk is full. Free some space and try again."
# By SQLSTATE, or by its class of two characters.
_ADVICE_BY_STATE = {
    "22P05": "Use a database made with ENCODING 'UTF8'.",
    "25006": _READ_ONLY,
    "42501": "Ask the database's owner to grant this role the privilege.",
    "53100": _DISK_FULL,
    "57P01": f"The server was stopped. {_RETRY}",
    "40": _RETRY,
    "53": "The server is short of memory or connections. Try again when it is less busy.",
    "58": "Check the server's disk and its log.",
    "XX": "Check the server's disk and its log.",
}
# A failure to connect carries no SQLSTATE, only libpq's words.
_ADVICE_BY_WORDS = {
    r"No space left": _DISK_FULL,
    r"password|authentication": "Check the user and password in the URL, or set PGPASSWORD.",
    r"database .* does not exist": "Create it with createdb, or correct the name in the URL.",
    r"role .* does not exist|not permitted to log in": "Check the user in the URL.",
    r"pg_hba\.conf|permission denied for database": "Ask the server's administrator to let this user in.",
    r"too many|slots are reserved": "Try again when the server is less busy.",
    r"connection failed|connection is bad|timeout expired|resolve host": (
        "Check that the server is running, and the host and port in the URL."
    ),
    r"closed|lost|terminat|consuming input": f"The connection was lost. Check that the server is running. {_RETRY}",
}


@contextmanager
def database_errors() -> Iterator[None]:
    """Raise what the user can put right as a DatabaseError. Mistakes in SQL and broken constraints pass unchanged."""
    try:
        yield
    except sqlalchemy.exc.TimeoutError as error:
        raise DatabaseError("Every connection to the database is busy. Try again later.") from error
    except (sqlalchemy.exc.DBAPIError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, sqlalchemy.exc.DBAPIError) else error
        if isinstance(cause, psycopg.Error) and (advice := _advice(cause)):
            raise DatabaseError(f"Database: {_summary(cause)}. {advice}") from error
        raise


def _advice(error: psycopg.Error) -> str | None:
    state = error.sqlstate or ""
    if advice := _ADVICE_BY_STATE.get(state) or _ADVICE_BY_STATE.get(state[:2]):
        return advice
    if not isinstance(error, psycopg.OperationalError):
        return None
    line = str(error).partition("\n")[0]
    fitting = (advice for words, advice in _ADVICE_BY_WORDS.items() if not state and re.search(words, line))
    return next(fitting, "Check the server's settings and its log.")


def _summary(error: psycopg.Error) -> str:
    """The first line alone: later ones quote rows and statements. libpq never repeats a password in it."""
    line = error.diag.message_primary or str(error)
    return " ".join(line.partition("\n")[0].split()).removeprefix("connection failed: ").rstrip(".")
