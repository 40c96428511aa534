"""The one way in which placeprint writes a file.

A crash or a full disk leaves the old file or the new, never a part of one. A file is replaced only if the caller
recognises its content. What is written is no more open to other users than the files that it was made from.

    with new_file(report, replaces=is_report, sources=photos) as file: ...
    with new_file(token, replaces=nothing) as file: ...  # without sources, only its owner can read it
"""

import errno
import hashlib
import os
import shutil
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from .errors import PlaceprintError

DRAFT_SUFFIX = ".placeprint-tmp"

_OWNER, _GROUP, _OTHERS = 0o600, 0o060, 0o006
# Follow no link and wait for no pipe, on systems that have the flags.
_ONLY_A_FILE = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_reading_umask = threading.Lock()

# Given the file that is in the way, open at its start: whether it is the caller's own earlier output.
Recogniser = Callable[[BinaryIO], bool]


class WriteError(PlaceprintError):
    """A file must not or cannot be written. What was there is unchanged."""


class OccupiedError(WriteError):
    """Another file has that name."""


def nothing(_: BinaryIO) -> bool:
    return False


def anything(_: BinaryIO) -> bool:
    """Only for a name that placeprint chose, in a folder of its own."""
    return True


@dataclass(frozen=True, kw_only=True)
class Access:
    """Who may read and write a file. An id of -1 leaves the writer's own."""

    mode: int = _OWNER
    owner: int = -1
    group: int = -1


@contextmanager
def new_file(path: Path, *, replaces: Recogniser, sources: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """A seekable file that takes the place of `path` when the block ends well. Any OSError becomes a WriteError."""
    real = check_destination(path, replaces=replaces)
    with _writing(path), draft_of(real) as draft:
        yield draft.file
        # A long run leaves time for another file to take the name.
        _check_replaceable(path, real, replaces)
        access = access_like(sources, real)
        if real.exists():
            access = replace(access, mode=access.mode & (real.stat().st_mode | _OWNER))
        draft.publish(access)


def check_destination(path: Path, *, replaces: Recogniser) -> Path:
    """The file that `new_file` would write, with links followed. Raises WriteError if it must not or cannot."""
    real = Path(os.path.realpath(path))
    with _writing(path):
        _check_replaceable(path, real, replaces)
        tempfile.TemporaryFile(dir=real.parent).close()
    return real


def _check_replaceable(path: Path, real: Path, replaces: Recogniser) -> None:
    if not os.path.lexists(real):
        return
    if not real.is_file():
        raise WriteError(f"cannot write {path}: it is not an ordinary file")
    with real.open("rb") as file:
        if not replaces(file):
            raise OccupiedError(f"cannot write {path}: the file that is there would be lost. Choose another name.")
    if not os.access(real, os.W_OK):
        raise WriteError(f"cannot write {path}: it is read-only")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from error


def access_like(sources: Iterable[Path], destination: Path) -> Access:
    """The widest access, within the umask, that lets nobody read `destination` who cannot read every source."""
    shared_folders = set(Path(os.path.realpath(destination.parent), destination.name).parents)
    files = {Path(os.path.realpath(source)) for source in sources}
    try:
        statuses = [file.stat() for file in files]
        # A closed folder hides a photo as well as its own mode does, unless the destination lies in it too.
        folders = [each.stat() for each in {up for file in files for up in file.parents} - shared_folders]
    except OSError:
        # Nobody can tell how private a photo was that has gone.
        return Access()
    if not statuses:
        return Access()
    group, mode = min(status.st_gid for status in statuses), 0o666
    for status in statuses:
        mode &= status.st_mode if status.st_gid == group else _for_any_group(status.st_mode)
    for status in folders:
        entry = (_GROUP if status.st_mode & stat.S_IXGRP else 0) | (_OTHERS if status.st_mode & stat.S_IXOTH else 0)
        mode &= entry if status.st_gid == group else _for_any_group(entry)
    return Access(mode=mode & ~_umask() | _OWNER, group=group)


def _for_any_group(mode: int) -> int:
    """`mode`, with only those rights for group and others that both have."""
    common = mode & mode >> 3 & 0o007
    return mode & 0o700 | common << 3 | common


def _umask() -> int:
    # It can be read only by setting it.
    with _reading_umask:
        mask = os.umask(0o077)
        os.umask(mask)
    return mask


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A private, locked file beside its destination."""

    file: BinaryIO
    destination: Path

    def publish(self, access: Access) -> None:
        descriptor = self.file.fileno()
        self.file.flush()
        # Only root may give a file away. Windows, FAT and many network shares have neither owners nor modes.
        if sys.platform != "win32":
            with suppress(OSError):
                os.fchown(descriptor, access.owner if os.geteuid() == 0 else -1, access.group)
            with suppress(OSError):
                in_group = os.fstat(descriptor).st_gid == access.group
                os.fchmod(descriptor, access.mode if in_group else _for_any_group(access.mode))
        os.fsync(descriptor)
        path = draft_path(self.destination)
        if not _is_at(descriptor, path):
            raise OSError(errno.EBUSY, "another run is writing it")
        path.replace(self.destination)
        sync_folder(path.parent)

    def publish_as_edit(self) -> None:
        """For a new version of a user's own file, which keeps its owner, mode and extended attributes."""
        status = self.destination.stat()
        with suppress(OSError):
            shutil.copystat(self.destination, draft_path(self.destination))
        self.file.flush()
        # Other programs notice a change by its time.
        os.utime(draft_path(self.destination))
        self.publish(Access(mode=status.st_mode & 0o777, owner=status.st_uid, group=status.st_gid))


def draft_path(destination: Path) -> Path:
    """The same name on every run, so that the next run clears what a killed one left."""
    digest = hashlib.blake2b(os.fsencode(destination.name), digest_size=8).hexdigest()
    return destination.with_name(f".{digest}{DRAFT_SUFFIX}")


@contextmanager
def draft_of(destination: Path) -> Iterator[Draft]:
    """Wait for other runs that are writing this file, and hold them off until the block ends."""
    path = draft_path(destination)
    while True:
        try:
            # Never a file that exists: someone else may own it, or have it open.
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, _OWNER)
        except FileExistsError:
            clear_draft(path)
            continue
        with os.fdopen(descriptor, "w+b") as file:
            try:
                _lock(descriptor)
                if _is_at(descriptor, path):
                    yield Draft(file=file, destination=destination)
                    return
            finally:
                if _is_at(descriptor, path):
                    path.unlink()


def clear_draft(path: Path) -> None:
    """Wait until no run is writing this draft, and delete what is left of it."""
    with suppress(FileNotFoundError):
        descriptor = os.open(path, os.O_WRONLY | _ONLY_A_FILE)
        try:
            _lock(descriptor)
            if _is_at(descriptor, path):
                path.unlink()
        finally:
            os.close(descriptor)


def delete(path: Path) -> None:
    path.unlink()
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some file systems cannot sync a folder, and a drop box cannot be opened.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise


def _lock(descriptor: int) -> None:
    from filelock import lock_descriptor  # It brings in asyncio, which `--help` must not wait for.

    # Some network shares have no locks.
    with suppress(OSError):
        lock_descriptor(descriptor, poll_interval=0.01)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False
