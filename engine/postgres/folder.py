"""The files of an embedded server, and the locks through which its users agree.

Every lock is a `flock`: the kernel frees it when its last holder ends, however that happens, so none can go stale.
"""

import fcntl
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from ..core.errors import DatabaseError

SUBFOLDER = "placeprint-server"
PORT = 5432  # Only names the socket file.
SOCKET_NAME = f".s.PGSQL.{PORT}"
# A socket's whole path must fit 103 bytes on macOS, and libpq reads a comma as a list of hosts.
_FITS_A_SOCKET = re.compile(r"[\w ./-]{1,88}", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class ServerFolder:
    """A private subfolder of the folder that the user named. Nothing else in the named folder is touched."""

    path: Path
    # Made from the inode, so that a folder deleted and made again is never taken for the old one.
    identity: str

    @classmethod
    def at(cls, path: Path) -> Self:
        status = path.stat()
        if status.st_uid != os.geteuid():
            raise DatabaseError(f"{path} belongs to user {status.st_uid}. Run placeprint as that user.")
        return cls(path=path, identity=f"placeprint-{status.st_dev:x}-{status.st_ino:x}")

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def pid_file(self) -> Path:
        return self.data / "postmaster.pid"

    @property
    def log(self) -> Path:
        return self.path / "server.log"

    @property
    def keep_running(self) -> Path:
        """While this file exists, an unused server stays up."""
        return self.path / "keep-running"

    @property
    def users_lock(self) -> Path:
        """Shared by every user, and touched as each leaves. The keeper takes it alone to stop the server."""
        return self.path / "users.lock"

    @property
    def control_lock(self) -> Path:
        """Held by whoever sets up, starts or stops the server."""
        return self.path / "control.lock"

    @property
    def server_lock(self) -> Path:
        """Inherited by every PostgreSQL process, so it is free only when the last has ended."""
        return self.path / "server.lock"

    @property
    def keeper_lock(self) -> Path:
        """Held by the keeper for as long as it lives."""
        return self.path / "keeper.lock"

    @property
    def spare_socket_folder(self) -> Path:
        # Not TMPDIR: it may be long too, and commands with different values must still meet.
        return Path("/tmp", self.identity)

    @property
    def socket_folder(self) -> Path:
        return self.path if _FITS_A_SOCKET.fullmatch(str(self.path)) else self.spare_socket_folder

    def secure_socket_folder(self) -> None:
        """Make sure that only this user can reach the socket: the server asks for no password."""
        self.socket_folder.mkdir(mode=0o700, exist_ok=True)
        status = self.socket_folder.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
            raise DatabaseError(f"{self.socket_folder} is in the way of the database's socket. Remove it.")
        for private in {self.path, self.socket_folder}:
            if private.stat().st_mode & 0o077:
                private.chmod(0o700)


@contextmanager
def locked_for_child(path: Path) -> Iterator[BinaryIO]:
    """Wait for a lock and hold it alone. A process that inherits the file goes on holding it after the block."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


@contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """Hold a lock for the block only, even if another thread forks meanwhile."""
    with locked_for_child(path) as file:
        try:
            yield file
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)


def try_lock(file: BinaryIO, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(path: Path) -> bool:
    """Whether somebody holds the lock alone. Asking with a shared lock keeps two askers from seeing each other."""
    with path.open("ab") as file:
        free = try_lock(file, fcntl.LOCK_SH)
        fcntl.flock(file, fcntl.LOCK_UN)
    return not free
