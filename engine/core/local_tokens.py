"""How `placeprint serve` hands the token that it made up to its own user's clients: in a file that only they read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import psutil

from .safe_writer import anything, new_file


@dataclass(frozen=True, kw_only=True)
class LocalService:
    address: str  # The token may go to this address alone: another user can hold the same port on another.
    token: str


@contextmanager
def published(port: int, token: str) -> Iterator[Path]:
    """Keep the token of this process's service in a private file for the length of the block."""
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    for earlier, pid in _files(port):
        if not psutil.pid_exists(pid):
            earlier.unlink(missing_ok=True)
    file = _folder() / f"{port}-{os.getpid()}"
    try:
        with new_file(file, replaces=anything) as opened:
            opened.write(token.encode())
        yield file
    finally:
        with suppress(OSError):
            file.unlink()


def find_service(host: str, port: int) -> LocalService | None:
    """This user's service that listens there now. The file of one that was killed counts for nothing."""
    for file, pid in _files(port):
        with suppress(OSError, psutil.Error):
            process = psutil.Process(pid)
            if process.username() != psutil.Process().username():
                continue
            for each in process.net_connections("tcp"):
                if (
                    each.status == psutil.CONN_LISTEN
                    and each.laddr.port == port
                    and host in (each.laddr.ip, "localhost")
                ):
                    return LocalService(address=each.laddr.ip, token=file.read_text())
    return None


def _folder() -> Path:
    # Not the runtime folder: a login has one, and the same user's cron job does not.
    return platformdirs.user_state_path("placeprint") / "tokens"


def _files(port: int) -> list[tuple[Path, int]]:
    """The files for a port, each with the process that wrote it."""
    with suppress(OSError):
        pids = {file: file.name.partition("-")[2] for file in _folder().glob(f"{port}-*")}
        return [(file, int(pid)) for file, pid in pids.items() if pid.isdecimal()]
    return []
