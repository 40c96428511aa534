"""Reading a file that may be missing, huge, or no ordinary file at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..core.errors import LimitError, PhotoError

MB = 1_000_000
MAX_PHOTO_BYTES = 1000 * MB
MAX_SIDECAR_BYTES = 16 * MB
MAX_MANIFEST_BYTES = 500 * MB


def cause(error: OSError) -> str:
    """What went wrong, without the file's name."""
    return (error.strerror or str(error)).lower()


@contextmanager
def open_file(path: Path, limit: int | None) -> Iterator[BinaryIO]:
    """Open an ordinary file of at most `limit` bytes. Any failure, also while reading, is a PhotoError."""
    try:
        # Opening a FIFO would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise PhotoError("not an ordinary file")
        with path.open("rb") as file:
            if limit is not None:
                check_size(file, limit)
            yield file
    except OSError as error:
        raise PhotoError(cause(error)) from error


def check_size(file: BinaryIO, limit: int) -> None:
    if os.fstat(file.fileno()).st_size > limit:
        raise LimitError(f"the file is larger than the limit of {limit // MB:,} MB")


def read_file(path: Path, limit: int) -> bytes:
    with open_file(path, limit) as file:
        return file.read()
