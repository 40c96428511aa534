"""A track file's content piece by piece, whether it is plain, gzipped or in a KMZ."""

import codecs
import gzip
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from typing import BinaryIO, cast

from ..core.errors import LimitError, PhotoError
from ..photos.files import MB
from ..photos.track_files import MAX_TRACK_BYTES
from .points import CutShortError, DamageError

# Tracks pack 5 to 50 times smaller, and a bomb 1,000 times.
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
        with gzip.GzipFile(fileobj=file) as unpacked:
            yield _Allowance().chunks(unpacked, file)
    elif magic == b"PK\x03\x04":
        yield from _kmz(file)
    else:
        yield iter(lambda: file.read(_CHUNK_BYTES), b"")


def as_text(head: bytes, chunks: Iterable[bytes]) -> Iterator[str]:
    """Only names and notes hold more than ASCII, so an encoding that is declared wrongly, as many are, does no harm."""
    return codecs.iterdecode(chunks, json.detect_encoding(head), errors="replace")


def item_too_large() -> LimitError:
    return LimitError(f"one entry of the track is larger than the limit of {MAX_ITEM_BYTES // MB} MB")


def _kmz(file: BinaryIO) -> Iterator[Iterator[bytes]]:
    allowance = _Allowance()
    try:
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if _is_kml(each.filename)]
            if not members:
                raise PhotoError("the archive holds no KML file")
            for member in members:
                # The other methods unpack without bound in a single read.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
                    raise PhotoError("the archive is encrypted, or packed in a way that KMZ does not allow")
                with archive.open(member) as unpacked:
                    yield allowance.chunks(cast(BufferedIOBase, unpacked), file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise DamageError("the archive is damaged or cut short") from error


def _is_kml(name: str) -> bool:
    return name.lower().endswith(".kml") and not name.rpartition("/")[2].startswith("._")


class _Allowance:
    """Holds what a file unpacks to against how far it has been read, so that a bomb is refused at its start."""

    def __init__(self) -> None:
        self._unpacked = 0

    def chunks(self, unpacked: BufferedIOBase, file: BinaryIO) -> Iterator[bytes]:
        try:
            # Unlike read, read1 gives up what came before a cut.
            while chunk := unpacked.read1(_CHUNK_BYTES):
                self._unpacked += len(chunk)
                if self._unpacked > MAX_TRACK_BYTES:
                    raise LimitError(f"the file unpacks to more than the limit of {MAX_TRACK_BYTES // MB:,} MB")
                if self._unpacked > MB + MAX_PACKING * file.tell():
                    raise LimitError(f"the file unpacks to more than the limit of {MAX_PACKING} times its size")
                yield chunk
        except EOFError as error:
            raise CutShortError from error
        except _DAMAGED_PACKING as error:
            # The checksum comes last, so any point that was unpacked before may be wrong.
            raise PhotoError("the packed data is damaged") from error
