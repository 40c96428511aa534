"""Opens the database that a user names: their own server by its URL, or an embedded server by its folder."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import platformdirs
import psycopg
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ..core.errors import DatabaseError
from .connection_errors import database_errors
from .requirements import check_versions, ensure_pgvector

if TYPE_CHECKING:
    from ..postgres.server import EmbeddedServer

__all__ = ["Database", "database_errors", "resolve_target", "stop_embedded"]

_CONNECT_SECONDS = 5

_FIND_LIBRARY = "SELECT 1 FROM pg_tables WHERE schemaname = 'placeprint' AND tablename = 'alembic_version'"
# Compiling a short query costs more than running it. Citus, if there, is told to pass SET LOCAL on to its workers.
_PREPARE_SESSION = """
    SELECT set_config('jit', 'off', false),
           set_config('citus.propagate_set_commands', 'local', false),
           set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), %s::text), false)
"""


class Database:
    """A pool of connections to PostgreSQL with pgvector. Threads may share it."""

    def __init__(self, url: str, server: EmbeddedServer | None, pool_size: int, *, create: bool) -> None:
        self.url = url
        """What psql accepts, with the password if one was given. `engine.url` is blank."""
        self._server = server
        self._create = create
        self._conninfo = server.conninfo if server else _with_timeouts(url)
        self.engine = sqlalchemy.create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_size=pool_size,
            max_overflow=pool_size,
            pool_pre_ping=True,
            pool_use_lifo=True,  # The connection used last has the warmest caches.
            hide_parameters=True,
        )

    @classmethod
    def open(cls, target: str | Path | None = None, *, pool_size: int = 8, create: bool = True) -> Self:
        """Connect to a URL or a folder; None means PLACEPRINT_DB, or else the user's data folder.

        The pool keeps up to `pool_size` connections, and opens as many again for a burst. Without `create`, a target
        that holds no library is refused and left as it was, and a server that is too old to write to is
        accepted, so that its library can be backed up. The schema is never migrated here.
        """
        resolved = resolve_target(target)
        if isinstance(resolved, Path):
            _require_posix()
            from ..postgres.server import EmbeddedServer, is_set_up

            if not create and not is_set_up(resolved):
                raise _no_library(resolved)
            server = EmbeddedServer(resolved)
            database = cls(server.url, server, pool_size, create=create)
        else:
            database = cls(resolved, None, pool_size, create=create)
        try:
            with database_errors():
                database.engine.connect().close()
        except BaseException:
            database.close()
            raise
        return database

    def keep_running(self) -> None:
        """Keep an embedded server up until `stop_embedded`, for programs that know only its URL."""
        if self._server:
            self._server.keep_running()

    def close(self) -> None:
        # dispose() closes only idle connections. One that another thread still holds is closed when it comes back.
        sqlalchemy.event.listen(self.engine.pool, "checkin", lambda _, record: record.invalidate())
        self.engine.dispose()
        if self._server:
            self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _connect(self) -> psycopg.Connection[Any]:
        if self._server:
            self._server.ensure_running()
        with database_errors():
            connection = psycopg.connect(
                self._conninfo, autocommit=True, client_encoding="UTF8", fallback_application_name="placeprint"
            )
            try:
                if self._create:
                    check_versions(connection)
                elif not connection.execute(_FIND_LIBRARY).fetchall():
                    database = f'the database "{connection.info.dbname}"'
                    raise _no_library(self._server.folder.path.parent if self._server else database)
                connection.execute(_PREPARE_SESSION, [ensure_pgvector(connection)])
            except BaseException:
                connection.close()
                raise
        connection.autocommit = False
        return connection


def stop_embedded(target: str | Path | None = None) -> bool:
    """Stop the embedded server of a folder, and say whether it was running."""
    resolved = resolve_target(target)
    if not isinstance(resolved, Path):
        raise DatabaseError("Only an embedded server can be stopped. Give --db its folder, not a URL.")
    _require_posix()
    from ..postgres.server import stop

    return stop(resolved)


def _require_posix() -> None:
    """The embedded server's code is imported only after this."""
    if sys.platform == "win32":
        raise DatabaseError("The embedded server needs Linux or macOS. Give --db a postgresql:// URL.")


def resolve_target(target: str | Path | None) -> str | Path:
    """Tell a URL (returned as text) from a folder. No message quotes the target: it may hold a password."""
    if target is None:
        target = os.environ.get("PLACEPRINT_DB") or platformdirs.user_data_path("placeprint")
    text = str(target).strip()
    if url := re.fullmatch(r"(postgres(?:ql)?)(://.*)", text, re.IGNORECASE | re.DOTALL):
        return _checked_url(url[1].lower() + url[2])
    if not text or re.match(r"[a-z][\w+.:-]+:/|(host|hostaddr|dbname|user|password|service)=", text, re.IGNORECASE):
        raise DatabaseError("The database must be a folder, or a URL like postgresql://user@host:5432/name.")
    return Path(os.path.expanduser(target)).absolute()  # noqa: PTH111 (Path's own raises on a folder named ~x)


def _no_library(where: Path | str) -> DatabaseError:
    return DatabaseError(
        f"There is no library in {where}. Check --db and PLACEPRINT_DB, or start one with: placeprint add FOLDER"
    )


def _checked_url(url: str) -> str:
    """Refuse a URL whose password libpq would take for a host, port or database name, and so repeat in errors."""
    try:
        port = str(conninfo_to_dict(url).get("port", ""))
    except psycopg.ProgrammingError, UnicodeError:
        port = "unreadable"
    after_user = re.sub(r"^\w+://([^@/]*@)?", "", url)
    if "@" in after_user.partition("?")[0] or not re.fullmatch(r"[\d,]*", port):
        raise DatabaseError(
            "The database URL is malformed. Write postgresql://user:password@host:5432/name, "
            "with any @, / or % in the password as %40, %2F or %25."
        )
    return url


def _with_timeouts(url: str) -> str:
    """Left alone, libpq waits minutes for a host that is down, and hours for one that vanishes during a query."""
    defaults = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or _CONNECT_SECONDS,
        "keepalives_idle": 30,
        "keepalives_interval": 10,
        "keepalives_count": 3,
    }
    given = conninfo_to_dict(url)
    return make_conninfo(url, **{name: value for name, value in defaults.items() if name not in given})
