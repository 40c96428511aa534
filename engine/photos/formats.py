"""Tells a picture's format from its first bytes, and opens it with that format's reader and no other."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from PIL import AvifImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin
from pillow_heif import HeifImageFile

from ..core.errors import LimitError, PhotoError
from .containers import Parts, joined, jpeg_parts, png_parts, tiff_parts
from .exif import TIFF_HEADS

MAX_PIXELS = 300_000_000

_HEIC_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_AVIF_BRANDS = {b"avif", b"avis"}


@dataclass(frozen=True)
class Format:
    reader: Callable[[BinaryIO], Image.Image]
    bytes_per_pixel: int  # what decoding it whole takes at its peak
    max_pixels: int
    split: Callable[[BinaryIO], Parts] | None = None


# Image.open would try every format that Pillow knows. The limits admit a 200-megapixel phone's own formats.
FORMATS = {
    "JPEG": Format(JpegImagePlugin.JpegImageFile, 6, MAX_PIXELS, jpeg_parts),
    "PNG": Format(PngImagePlugin.PngImageFile, 4, MAX_PIXELS, png_parts),
    "WebP": Format(WebPImagePlugin.WebPImageFile, 16, 130_000_000),
    "TIFF": Format(TiffImagePlugin.TiffImageFile, 10, 210_000_000, tiff_parts),
    "HEIC": Format(HeifImageFile, 10, 210_000_000),
    "AVIF": Format(AvifImagePlugin.AvifImageFile, 10, 210_000_000),
}

# Pillow warns of each odd EXIF tag that it skips, without naming the file. Catching warnings is not thread-safe.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


class _RaisedLimit:
    """Raises Pillow's pixel limit above ours while any thread has a picture open, then puts the program's own back.

    Each release of Pillow applies that limit in more places, and the setting is its one documented way round them all.
    """

    # The AVIF reader allows only half of it.
    _PIXELS = 2 * MAX_PIXELS

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open = 0
        self._before: int | None = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._open:
                self._before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, self._PIXELS
            self._open += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open -= 1
            if not self._open and Image.MAX_IMAGE_PIXELS == self._PIXELS:
                Image.MAX_IMAGE_PIXELS = self._before


_raised_limit = _RaisedLimit()


@dataclass(frozen=True, kw_only=True)
class Opened:
    format: str
    picture: Image.Image  # the first frame, not yet decoded
    parts: Parts


def format_of(head: bytes) -> str:
    """The format of a file that starts with `head` (64 bytes are enough)."""
    if not head:
        raise PhotoError("the file is empty")
    if head.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WebP"
    if head.startswith(TIFF_HEADS):
        return "TIFF"
    if head[4:8] == b"ftyp":
        brands = {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4]), 64), 4)}
        if brands & _AVIF_BRANDS:
            return "AVIF"
        if brands & _HEIC_BRANDS:
            return "HEIC"
    raise PhotoError("not a JPEG, PNG, WebP, TIFF, HEIC or AVIF picture")


@contextmanager
def open_with_parts(file: BinaryIO) -> Iterator[Opened]:
    """Whatever the picture's reader raises, now or within the block, is a PhotoError."""
    name = format_of(file.read(64))
    kind = FORMATS[name]
    try:
        parts = kind.split(file) if kind.split else Parts()
        file.seek(0)
        with _raised_limit:
            picture = kind.reader(joined(file, parts.spans) if kind.split else file)
            parts.add_exif(_bytes(picture.info.get("exif")))
            parts.add_xmp(_bytes(picture.info.get("xmp")))
            yield Opened(format=name, picture=picture, parts=parts)
    except PhotoError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LimitError(f"the picture is {beyond_limit(name)}") from error
    except MemoryError as error:
        raise LimitError(f"there is not enough memory to decode the {name} picture") from error
    except Exception as error:
        # On damaged data the readers raise anything from struct.error to RuntimeError.
        raise PhotoError(f"the {name} file is truncated or damaged ({str(error).strip()})") from error


@contextmanager
def open_picture(file: BinaryIO) -> Iterator[Image.Image]:
    """The first frame, not yet decoded. Of the metadata in its `info`, only a PNG's Software is sure to be there."""
    with open_with_parts(file) as opened:
        if opened.parts.software:
            opened.picture.info["Software"] = opened.parts.software
        yield opened.picture


def beyond_limit(name: str) -> str:
    return f"beyond the limit of {FORMATS[name].max_pixels // 10**6} megapixels for {name}"


def _bytes(value: object) -> bytes:
    return value.encode() if isinstance(value, str) else value if isinstance(value, bytes) else b""
