"""The small process beside an embedded server that stops it once nobody has used it for a while."""

import fcntl
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from .folder import ServerFolder, is_held, try_lock
from .programs import halt

LOG_LIMIT_BYTES = 2**20
_POLL_SECONDS = 0.1
_DELETION_SECONDS = 30


def keep(path: Path, idle_seconds: float, keeper_lock: int) -> None:
    """Watch the server in `path` until it has stopped. `keeper_lock` is the inherited descriptor of that lock."""
    os.chdir(path)  # Relative paths go on working if the folder is moved.
    folder = ServerFolder.at(Path())
    try:
        _watch(folder, idle_seconds, keeper_lock)
    except FileNotFoundError:  # The folder is being deleted.
        _await_deletion()
        halt(folder)
        shutil.rmtree(folder.spare_socket_folder, ignore_errors=True)


def _await_deletion() -> None:
    """A shutdown creates and removes files, which would make the deletion fail."""
    deadline = time.monotonic() + _DELETION_SECONDS
    with suppress(FileNotFoundError):
        while Path.cwd().exists() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


def _watch(folder: ServerFolder, idle_seconds: float, keeper_lock: int) -> None:
    last_used, last_touch = time.monotonic(), 0
    while True:
        time.sleep(_POLL_SECONDS)
        with suppress(FileNotFoundError):
            if folder.log.stat().st_size > LOG_LIMIT_BYTES:
                os.truncate(folder.log, 0)
        with folder.users_lock.open("rb") as users, folder.control_lock.open("rb") as control:
            unused = try_lock(users)
            touch = folder.users_lock.stat().st_mtime_ns  # Shows the commands that came and went between two looks.
            wanted = not unused or touch != last_touch or folder.keep_running.exists()
            if wanted:
                last_used, last_touch = time.monotonic(), touch
            idle = not wanted and time.monotonic() - last_used > idle_seconds
            # A command that starts now waits for these locks, then finds neither server nor keeper and starts both.
            if try_lock(control) and (idle or not is_held(folder.server_lock)):
                halt(folder)
                shutil.rmtree(folder.spare_socket_folder, ignore_errors=True)
                fcntl.flock(keeper_lock, fcntl.LOCK_UN)
                return


if __name__ == "__main__":
    keep(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
