"""Parts the metadata of a JPEG, PNG or TIFF from its pixels, so that odd metadata never reaches the decoder."""

import io
import zlib
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, BinaryIO, cast

from ..core.errors import LimitError
from .exif import TIFF_HEADS, Exif
from .files import MAX_SIDECAR_BYTES

MAX_SEGMENTS = 500_000
_MOST_BLOCKS = 8

_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENDED_XMP_HEAD = len(_EXTENDED_XMP) + 40  # a digest, the whole length and this part's offset
_APP1, _START_OF_SCAN = 0xE1, 0xDA
_SEQUENTIAL_FRAMES = {0xC0, 0xC1, 0xC9}
_WITHOUT_LENGTH = {0x00, 0x01, *range(0xD0, 0xDA)}
# APP0 and APP14 say how the colours are coded.
_JPEG_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}

_PNG_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}
_PNG_TEXT = {b"tEXt", b"zTXt", b"iTXt"}

# Names, dates, the resolution, and the private tags, which include the colour profile and the pointers to EXIF.
_TIFF_METADATA = {269, 270, 271, 272, 282, 283, 285, 296, 305, 306, 315, 316, *range(33000, 2**16)}

Span = range | bytes  # a part of the file, or bytes that stand in for one


@dataclass(kw_only=True)
class Parts:
    exif: list[bytes] = field(default_factory=list)  # each starts with its TIFF header
    xmp: list[bytes] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)  # all that a decoder needs
    software: str = ""  # that made a PNG
    single_scan: bool = False  # a JPEG that can be shrunk as it is read

    def keep(self, start: int, stop: int) -> None:
        if self.spans and isinstance(last := self.spans[-1], range) and last.stop == start:
            self.spans[-1] = range(last.start, stop)
        else:
            self.spans.append(range(start, stop))

    def add_exif(self, block: bytes) -> None:
        if block and len(self.exif) < _MOST_BLOCKS:
            self.exif.append(block.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0"))

    def add_xmp(self, packet: bytes) -> None:
        if packet and len(self.xmp) < _MOST_BLOCKS:
            self.xmp.append(packet)


def jpeg_parts(file: BinaryIO) -> Parts:
    size = file.seek(0, io.SEEK_END)
    parts, components, at = Parts(), None, 2
    parts.keep(0, 2)
    segments: list[bytes] = []
    room = 2 * MAX_SIDECAR_BYTES
    for _ in range(MAX_SEGMENTS):
        file.seek(at)
        head = file.read(10)
        if len(head) < 10:
            raise ValueError("it ends before its pixels")
        marker, length = head[1], max(2, int.from_bytes(head[2:4]))
        if head[0] != 0xFF or marker == 0xFF or marker in _WITHOUT_LENGTH:
            # Padding, or bytes that a wrong length has left over.
            at += 1 + len((head[1:] + file.read(256)).partition(b"\xff")[0])
            continue
        if marker == _START_OF_SCAN:
            parts.keep(at, size)
            parts.single_scan = head[4] == components
            _sort_app1(segments, parts)
            return parts
        if marker in _SEQUENTIAL_FRAMES:
            components = head[9]
        if marker not in _JPEG_METADATA:
            parts.keep(at, at + 2 + length)
        elif marker == _APP1 and room > 0:
            file.seek(at + 4)
            segments.append(file.read(length - 2))
            room -= length
        at += 2 + length
    raise LimitError(f"the JPEG has more than the limit of {MAX_SEGMENTS:,} segments")


def _sort_app1(segments: list[bytes], parts: Parts) -> None:
    """Editors put their own EXIF in front of the camera's, and a long block goes on in the next segment."""
    blocks: list[list[bytes]] = []
    extended: list[bytes] = []
    for segment in segments:
        if segment.startswith(b"Exif\0"):
            if not blocks or segment.startswith(TIFF_HEADS, 6):
                blocks.append([])
            blocks[-1].append(segment[6:])
        elif segment.startswith(_XMP):
            parts.add_xmp(segment.removeprefix(_XMP))
        elif segment.startswith(_EXTENDED_XMP):
            extended.append(segment)
    for block in blocks:
        parts.add_exif(b"".join(block))
    extended.sort(key=lambda segment: segment[:_EXTENDED_XMP_HEAD])
    packet = b"".join(segment[_EXTENDED_XMP_HEAD:] for segment in extended)
    # It is mostly a depth map, and not worth parsing.
    if b"atitude" in packet:
        parts.add_xmp(packet)


def png_parts(file: BinaryIO) -> Parts:
    """Metadata may follow the pixels. A truncated file keeps what came before the cut."""
    parts, at, room = Parts(), 8, 4 * MAX_SIDECAR_BYTES
    parts.keep(0, 8)
    for _ in range(MAX_SEGMENTS):
        file.seek(at)
        head = file.read(8)
        length, kind = int.from_bytes(head[:4]), head[4:]
        if kind in _PNG_PIXELS:
            parts.keep(at, at + 12 + length)
        elif kind.lower() == b"exif" and room > 0:
            parts.add_exif(block := file.read(min(length, MAX_SIDECAR_BYTES)))
            room -= len(block)
        elif kind in _PNG_TEXT and room > 0:
            room -= _read_png_text(kind, file.read(min(length, MAX_SIDECAR_BYTES + 1024)), parts)
        if len(head) < 8 or kind == b"IEND":
            return parts
        at += 12 + length
    raise LimitError(f"the PNG has more than the limit of {MAX_SEGMENTS:,} chunks")


def _read_png_text(kind: bytes, chunk: bytes, parts: Parts) -> int:
    """Returns how many bytes of metadata it held."""
    keyword, _, text = chunk.partition(b"\0")
    if (kind, keyword) == (b"tEXt", b"Software"):
        parts.software = text.decode("latin-1")
    profile = keyword.lower().removeprefix(b"raw profile type ")
    if profile not in (b"xml:com.adobe.xmp", b"xmp", b"exif", b"app1"):
        return 0
    compressed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
    text = text[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else text[1:] if compressed else text
    with suppress(zlib.error, ValueError):
        if compressed:
            text = zlib.decompressobj().decompress(text, MAX_SIDECAR_BYTES + 1)
        if profile != keyword.lower():
            # ImageMagick and Exiv2 write a name, a length, and then hexadecimal.
            text = bytes.fromhex(text.split(maxsplit=2)[-1].decode()) if text.strip() else b""
        if profile.endswith(b"xmp") or text.startswith(_XMP):
            parts.add_xmp(text.removeprefix(_XMP))
        else:
            parts.add_exif(text)
    return len(text)


def tiff_parts(file: BinaryIO) -> Parts:
    """Its EXIF is the file itself."""
    at, directory = Exif(file).main_without(_TIFF_METADATA)
    size = file.seek(0, io.SEEK_END)
    if at >= size:
        raise ValueError("it ends before its directory")
    return Parts(spans=[range(at), directory, range(at + len(directory), size)])


def joined(file: BinaryIO, spans: list[Span]) -> BinaryIO:
    """These spans of the file as one file, without copying them."""
    return cast("BinaryIO", io.BufferedReader(_Joined(file, spans)))


class _Joined(io.RawIOBase):
    def __init__(self, file: BinaryIO, spans: list[Span]) -> None:
        self._file = file
        self._spans = spans
        self._starts = [0, *accumulate(map(len, spans))]
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._starts[-1])[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        number = bisect_right(self._starts, self._at) - 1
        if number == len(self._spans):
            return 0
        data = self._spans[number][self._at - self._starts[number] :][: len(buffer)]
        if isinstance(data, range):
            self._file.seek(data.start)
            data = self._file.read(len(data))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
