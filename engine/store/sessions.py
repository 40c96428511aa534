"""The frames of progressive searches under way, which every copy of the service sees."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from .connection import Database
from .transactions import Connection, transaction

_OPENING_LOCK = int.from_bytes(b"placeses")


@dataclass(frozen=True, kw_only=True)
class Session:
    frames: list[bytes]
    finished: bool


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, session_id: UUID) -> Session | None:
        """None if it has expired, or never was."""
        with transaction(self._database) as connection:
            query = "SELECT frames, finished FROM placeprint.sessions WHERE id = %s AND expires_at > now()"
            row = connection.execute(query, [session_id], binary=True).fetchone()
        return Session(frames=row[0], finished=row[1]) if row else None

    def open(self, session_id: UUID, frame: bytes, *, seconds: float, most: int) -> None:
        """Does nothing if the session exists, or if `most` unfinished ones do."""
        with self._changing() as connection:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_OPENING_LOCK])
            # A finished session is kept only in case its last answer was lost, so it gives way to a new one.
            connection.execute(
                "DELETE FROM placeprint.sessions WHERE expires_at <= now() OR finished"
                " AND id IN (SELECT id FROM placeprint.sessions ORDER BY finished, expires_at DESC OFFSET %s)",
                [max(0, most - 1)],
            )
            connection.execute(
                "INSERT INTO placeprint.sessions SELECT %s, ARRAY[%b], false, now() + make_interval(secs => %s)"
                " WHERE (SELECT count(*) FROM placeprint.sessions) < %s ON CONFLICT DO NOTHING",
                [session_id, frame, seconds, most],
            )

    def append(self, session_id: UUID, level: int, frame: bytes, *, seconds: float) -> None:
        """Does nothing unless this is the level that the session waits for."""
        with self._changing() as connection:
            connection.execute(
                "UPDATE placeprint.sessions"
                " SET frames = array_append(frames, %b), expires_at = now() + make_interval(secs => %s)"
                " WHERE id = %s AND cardinality(frames) = %s AND NOT finished",
                [frame, seconds, session_id, level],
            )

    def finish(self, session_id: UUID) -> bool:
        """True the first time only."""
        with self._changing() as connection:
            statement = "UPDATE placeprint.sessions SET finished = true WHERE id = %s AND NOT finished"
            return bool(connection.execute(statement, [session_id]).rowcount)

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        with transaction(self._database) as connection:
            # Whatever the server's default, a level that meets its own retry must wait for it, and not fail.
            connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            yield connection
