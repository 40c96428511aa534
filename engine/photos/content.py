"""A file as the library takes it in: the hash that it is known by, and the bytes that its picture is decoded from."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .decode import read_photo
from .formats import is_read_in_part, open_photo

# Metadata and the index of a video's frames lie at the ends.
_END_BYTES = 2**18
_SAMPLES, _SAMPLE_BYTES = 16, 2**14


@dataclass(frozen=True, kw_only=True)
class Content:
    hash: bytes
    size: int
    still: bytes  # the file itself; empty for a raw file or a video
    picture: Callable[[], bytes]  # as `read_photo` gives it


def read_content(path: Path) -> Content:
    """A raw file or a video is decoded only when its picture is asked for."""
    with open_photo(path) as file:
        if is_read_in_part(file):
            size = file.seek(0, io.SEEK_END)
            return Content(hash=_sampled_hash(file), size=size, still=b"", picture=lambda: read_photo(path))
        data = file.read()
    return Content(hash=hashlib.sha256(data).digest(), size=len(data), still=data, picture=lambda: data)


def hash_of(data: bytes) -> bytes:
    """The hash that a file with these bytes has."""
    file = io.BytesIO(data)
    return _sampled_hash(file) if is_read_in_part(file) else hashlib.sha256(data).digest()


def _sampled_hash(file: BinaryIO) -> bytes:
    """SHA-256 of the size, both ends and samples between them. Two recordings differ in every sample."""
    size = file.seek(0, io.SEEK_END)
    spans = [(0, size)]
    if size > 2 * _END_BYTES + _SAMPLES * _SAMPLE_BYTES:
        middle = [(size * number // (_SAMPLES + 1), _SAMPLE_BYTES) for number in range(1, _SAMPLES + 1)]
        spans = [(0, _END_BYTES), *middle, (size - _END_BYTES, _END_BYTES)]
    digest = hashlib.sha256(b"%d " % size)
    for start, length in spans:
        file.seek(start)
        digest.update(file.read(length))
    return digest.digest()
