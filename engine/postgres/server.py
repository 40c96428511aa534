"""The embedded server: a private PostgreSQL in a folder, started on demand and stopped when nobody uses it."""

import errno
import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from psycopg import pq
from psycopg.conninfo import make_conninfo

from ..core.errors import DatabaseError
from . import programs as postgres
from .folder import PORT, SUBFOLDER, ServerFolder, is_held, locked, locked_for_child
from .machine import check_processor

IDLE_SECONDS = 60.0
_LEAST_FREE_BYTES = 2**20
_START_SECONDS = 600  # Recovery after a crash may replay gigabytes of log.


class EmbeddedServer:
    """One user's hold on the server in a folder. The server does not stop by itself until this is closed."""

    def __init__(self, parent: Path) -> None:
        check_processor()
        with _folder_errors(parent):
            (parent / SUBFOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder = ServerFolder.at((parent / SUBFOLDER).resolve())
            self._hold = self.folder.users_lock.open("ab")
            fcntl.flock(self._hold, fcntl.LOCK_SH)
        host = quote(str(self.folder.socket_folder))
        self.url = f"postgresql://{postgres.SUPERUSER}@/postgres?host={host}&port={PORT}"
        # These override PG* variables that are meant for the user's other servers.
        self.conninfo = make_conninfo(self.url, hostaddr="", options="", channel_binding="disable", connect_timeout=60)

    def ensure_running(self) -> None:
        """Return once the server accepts connections, having set it up or started it if need be."""
        folder = self.folder
        with _folder_errors(folder.path), locked(folder.control_lock) as control:
            folder.secure_socket_folder()
            self._ensure_keeper()  # First, so that there is no moment at which killing us strands a server.
            if self._await_ready(launched=False):
                return
            postgres.clear_away(folder)
            folder.keep_running.unlink(missing_ok=True)
            account = postgres.choose_account(folder)
            if not folder.data.exists():
                postgres.initialise(folder, account, control)
            postgres.launch(folder, account)
            if not self._await_ready(launched=True):
                # On a full disk the server cannot even log why it gave up.
                if shutil.disk_usage(folder.path).free < _LEAST_FREE_BYTES:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                reason = postgres.complaint(folder.log.read_text(errors="replace"))
                raise DatabaseError(f"The server in {folder.path} did not start: {reason}")

    def keep_running(self) -> None:
        self.ensure_running()
        with _folder_errors(self.folder.path):
            self.folder.keep_running.touch()

    def close(self) -> None:
        if not self._hold.closed:
            with self._hold, suppress(OSError):
                os.utime(self._hold.fileno())

    def _await_ready(self, *, launched: bool) -> bool:
        """Wait while the server starts or recovers. Only one just launched is excused for having no socket."""
        deadline = time.monotonic() + _START_SECONDS
        while is_held(self.folder.server_lock):
            state = pq.PGconn.ping(self.conninfo.encode())
            if state == pq.Ping.OK:
                return True
            if state == pq.Ping.NO_ATTEMPT:
                raise DatabaseError("A PG* environment variable, such as PGSERVICE, has a bad value. Unset it.")
            if state == pq.Ping.NO_RESPONSE and not launched:
                return False
            if time.monotonic() > deadline:
                raise DatabaseError(f"The server in {self.folder.path} is not ready yet. See {self.folder.log}.")
            time.sleep(postgres.POLL_SECONDS)
        return False

    def _ensure_keeper(self) -> None:
        if is_held(self.folder.keeper_lock):
            return
        with locked_for_child(self.folder.keeper_lock) as lock:
            arguments = [str(self.folder.path), str(_idle_seconds()), str(lock.fileno())]
            command = [sys.executable, "-P", "-m", f"{__package__}.keeper", *arguments]
            postgres.detach(command, lock=lock, log=self.folder.log, environment=os.environ)


def is_set_up(parent: Path) -> bool:
    """Whether a folder holds a server's data. Asking creates nothing."""
    with _folder_errors(parent):
        return (parent / SUBFOLDER).is_dir() and ServerFolder.at(parent / SUBFOLDER).data.is_dir()


def stop(parent: Path) -> bool:
    """Stop the server in a folder now, whoever uses it. Say whether one was running."""
    with _folder_errors(parent):
        if not (parent / SUBFOLDER).is_dir():
            return False
        folder = ServerFolder.at((parent / SUBFOLDER).resolve())
        with locked(folder.control_lock):
            folder.keep_running.unlink(missing_ok=True)
            return postgres.clear_away(folder)


def _idle_seconds() -> float:
    try:
        return float(os.environ.get("PLACEPRINT_IDLE_SECONDS") or IDLE_SECONDS)
    except ValueError:
        raise DatabaseError("PLACEPRINT_IDLE_SECONDS must be a number of seconds, such as 60.") from None


@contextmanager
def _folder_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cure = "Free some space and try again." if full else "Give --db a folder that you can write to."
        raise DatabaseError(f"Cannot keep a database in {path}: {error.strerror}. {cure}") from error
