"""A track file's content piece by piece, whether it is plain, gzipped or in a KMZ."""

import codecs
import gzip
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from typing import BinaryIO, cast

from ..core.errors import LimitError, PhotoError
from ..photos.files import MB
from ..photos.track_files import MAX_TRACK_BYTES
from .points import CutShortError, DamageError

# Tracks pack up to about 30 times smaller, and a bomb 1,000 times.
MAX_PACKING = 200
# One tag, text or record is held whole.
MAX_ITEM_BYTES = 16 * MB

_CHUNK_BYTES = 1 << 16
_DAMAGED_PACKING = (zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


def documents(file: BinaryIO) -> Iterator[Iterator[bytes]]:
    """The chunks of each document in the file. Only a KMZ has more than one."""
    magic = file.read(4)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        yield _gunzipped(file)
    elif magic == b"PK\x03\x04":
        yield from _kmz(file)
    else:
        yield iter(lambda: file.read(_CHUNK_BYTES), b"")


def as_text(head: bytes, chunks: Iterable[bytes]) -> Iterator[str]:
    """Only names and notes hold more than ASCII, so an encoding that is declared wrongly, as many are, does no harm."""
    return codecs.iterdecode(chunks, json.detect_encoding(head), errors="replace")


def item_too_large() -> LimitError:
    return LimitError(f"one entry of the track is larger than the limit of {MAX_ITEM_BYTES // MB} MB")


def _gunzipped(file: BinaryIO) -> Iterator[bytes]:
    size = 0
    with gzip.GzipFile(fileobj=cast(BinaryIO, _ShortReads(file)), mode="rb") as unpacked:
        for chunk in _chunks(unpacked):
            size += len(chunk)
            _check_packing(size, file.tell())
            yield chunk


class _ShortReads:
    """Keeps gzip from reading far ahead, so that the file's position says how much has been unpacked."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, 4096))


def _kmz(file: BinaryIO) -> Iterator[Iterator[bytes]]:
    size = os.fstat(file.fileno()).st_size
    try:
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if _is_kml(each.filename)]
            if not members:
                raise PhotoError("the archive holds no KML file")
            # zipfile gives no more than the sizes that the archive states.
            packed = min(size, sum(each.compress_size for each in members))
            _check_packing(sum(each.file_size for each in members), packed)
            for member in members:
                # The other methods unpack without bound in a single read.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
                    raise PhotoError("the archive is encrypted, or packed in a way that KMZ does not allow")
                with archive.open(member) as unpacked:
                    yield _chunks(cast(BufferedIOBase, unpacked))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise DamageError("the archive is damaged or cut short") from error


def _is_kml(name: str) -> bool:
    return name.lower().endswith(".kml") and not name.rpartition("/")[2].startswith("._")


def _check_packing(unpacked: int, packed: int) -> None:
    if unpacked > MB + MAX_PACKING * packed:
        raise LimitError(f"the file unpacks to more than the limit of {MAX_PACKING} times its size")
    if unpacked > MAX_TRACK_BYTES:
        raise LimitError(f"the file unpacks to more than the limit of {MAX_TRACK_BYTES // MB:,} MB")


def _chunks(unpacked: BufferedIOBase) -> Iterator[bytes]:
    try:
        # Unlike read, read1 gives up what came before a cut.
        yield from iter(lambda: unpacked.read1(_CHUNK_BYTES), b"")
    except EOFError as error:
        raise CutShortError from error
    except _DAMAGED_PACKING as error:
        # The checksum comes last, so any point that was unpacked before may be wrong.
        raise PhotoError("the packed data is damaged") from error
