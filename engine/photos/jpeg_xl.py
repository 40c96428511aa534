"""JPEG XL, bare or in its container. The plugin's own reader decodes on opening, before any limit could apply."""

import io
from contextlib import suppress
from typing import BinaryIO

import brotli
from PIL import Image

from .boxes import Box
from .containers import Parts
from .deferred import Deferred
from .files import MAX_SIDECAR_BYTES

_CODESTREAM = b"\xff\x0a"
HEADS = (_CODESTREAM, b"\0\0\0\x0cJXL \r\n\x87\n")

# ISO/IEC 18181-1, SizeHeader: the lengths in bits that a side may have, and the shapes that need no width.
_SIDE_BITS = (9, 13, 18, 30)
_SHAPES = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def jpeg_xl_parts(file: BinaryIO) -> Parts:
    """Its spans are the bare codestream."""
    whole, parts, room = Box.whole(file), Parts(), 4 * MAX_SIDECAR_BYTES
    if whole.read(2) == _CODESTREAM:
        return Parts(spans=[whole.body])
    for box in whole.children():
        kind = box.read(4) if box.kind == b"brob" else box.kind
        if box.kind in (b"jxlc", b"jxlp"):
            parts.spans.append(box.body[4:] if box.kind == b"jxlp" else box.body)
        elif kind in (b"Exif", b"xml ") and room > 0:
            data = _decompressed(box.after(4).read()) if box.kind == b"brob" else box.read()
            room -= len(data)
            if kind == b"Exif":
                parts.add_exif(data[4 + int.from_bytes(data[:4]) :])
            else:
                parts.add_xmp(data)
    return parts


def _decompressed(data: bytes) -> bytes:
    with suppress(brotli.error):
        return bytes(brotli.Decompressor().process(data, output_buffer_limit=MAX_SIDECAR_BYTES + 1))
    return b""


def open_jpeg_xl(codestream: BinaryIO) -> Image.Image:
    def decode() -> Image.Image:
        from pillow_jxl import Decoder

        codestream.seek(0)
        _, info, pixels, *_ = Decoder(num_threads=0)(codestream.read())
        mode = "F" if info.mode == "F;16" else info.mode
        return Image.frombuffer(mode, (info.width, info.height), pixels, "raw", mode, 0, 1)

    return Deferred(_size(codestream.read(12)), decode)


def _size(head: bytes) -> tuple[int, int]:
    if not head.startswith(_CODESTREAM):
        raise ValueError("it has no codestream")
    bits = io.StringIO(f"{int.from_bytes(head[2:], 'little'):080b}"[::-1])

    def number(length: int) -> int:
        return int(bits.read(length)[::-1], 2)

    in_eighths = number(1)

    def side() -> int:
        return 8 * (1 + number(5)) if in_eighths else 1 + number(_SIDE_BITS[number(2)])

    height = side()
    shape = _SHAPES[number(3)]
    return height * shape[0] // shape[1] if shape else side(), height
