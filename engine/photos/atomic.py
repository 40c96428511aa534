"""Changes a photo's sidecar so that a crash or a full disk leaves the old file or the new, never a part of one."""

import errno
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .names import UNFINISHED_SUFFIX


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A locked, empty file beside the photo, which can take the place of one sidecar."""

    path: Path
    descriptor: int
    photo: Path

    def replace(self, sidecar: Path, data: bytes) -> None:
        existing = sidecar.exists()
        owner = (sidecar if existing else self.photo).stat()
        # Only root may give a file away, and FAT and many network shares have neither owners nor modes.
        with suppress(OSError):
            os.fchown(self.descriptor, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)
        if existing:
            with suppress(OSError):
                shutil.copystat(sidecar, self.path)
        with os.fdopen(self.descriptor, "wb", closefd=False) as file:
            file.write(data)
        os.fsync(self.descriptor)
        self.path.replace(sidecar)
        sync_folder(sidecar.parent)


def delete(sidecar: Path) -> None:
    sidecar.unlink()
    sync_folder(sidecar.parent)


def draft_path(photo: Path) -> Path:
    """The same name on every run, so that the next run clears what a killed one left. Namesakes share it."""
    digest = hashlib.blake2b(os.fsencode(photo.stem), digest_size=8).hexdigest()
    return photo.with_name(f".{digest}{UNFINISHED_SUFFIX}")


@contextmanager
def draft_for(photo: Path) -> Iterator[Draft]:
    """Wait for other runs that are changing this photo's sidecar, and hold them off until the block ends."""
    path = draft_path(photo)
    # Where a private photo was taken is private too.
    mode = (photo.stat().st_mode & 0o666 | 0o600) if photo.exists() else 0o600
    while True:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, mode)
        try:
            # Some network shares have no locks.
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if not _is_at(descriptor, path):
                # The run that held the lock has made this file its sidecar.
                continue
            try:
                os.ftruncate(descriptor, 0)
                yield Draft(path=path, descriptor=descriptor, photo=photo)
            finally:
                if _is_at(descriptor, path):
                    path.unlink()
            return
        finally:
            os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
