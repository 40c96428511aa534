"""Tells a picture's format from its first bytes, and opens it with that format's reader and no other."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from PIL import AvifImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin
from pillow_heif import HeifImageFile

from ..core.errors import LimitError, PhotoError
from . import jpeg_xl
from .containers import Parts, joined, jpeg_parts, png_parts, tiff_parts
from .exif import TIFF_HEADS
from .files import MAX_PHOTO_BYTES, check_size, open_file
from .raw import is_raw, open_raw
from .video.containers import HEAD_BYTES, container_of

MAX_PIXELS = 300_000_000
RAW, VIDEO = "raw", "video"

_HEIC_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_AVIF_BRANDS = {b"avif", b"avis"}


Reader = Callable[[BinaryIO, ExitStack], tuple[Image.Image, Parts]]


@dataclass(frozen=True)
class Format:
    reader: Reader  # what it puts on the stack is released when the picture is done with
    bytes_per_pixel: int  # what decoding it whole takes at its peak
    max_pixels: int


def _still(reader: Callable[[BinaryIO], Image.Image], split: Callable[[BinaryIO], Parts] | None = None) -> Reader:
    def read(file: BinaryIO, _: ExitStack) -> tuple[Image.Image, Parts]:
        parts = split(file) if split else Parts()
        file.seek(0)
        return reader(joined(file, parts.spans) if split else file), parts

    return read


def _video(file: BinaryIO, cleanup: ExitStack) -> tuple[Image.Image, Parts]:
    from .video.frames import open_video  # Reading tags does without OpenCV.

    return open_video(file, cleanup)


# Image.open would try every format that Pillow knows. The limits admit a 200-megapixel phone's own formats.
FORMATS = {
    "JPEG": Format(_still(JpegImagePlugin.JpegImageFile, jpeg_parts), 6, MAX_PIXELS),
    "PNG": Format(_still(PngImagePlugin.PngImageFile, png_parts), 4, MAX_PIXELS),
    "WebP": Format(_still(WebPImagePlugin.WebPImageFile), 16, 130_000_000),
    "TIFF": Format(_still(TiffImagePlugin.TiffImageFile, tiff_parts), 10, 210_000_000),
    "HEIC": Format(_still(HeifImageFile), 10, 210_000_000),
    "AVIF": Format(_still(AvifImagePlugin.AvifImageFile), 10, 210_000_000),
    "JPEG XL": Format(_still(jpeg_xl.open_jpeg_xl, jpeg_xl.jpeg_xl_parts), 20, 130_000_000),
    RAW: Format(open_raw, 10, 210_000_000),
    VIDEO: Format(_video, 40, 60_000_000),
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


def format_of(file: BinaryIO) -> str:
    """Raises PhotoError if it is none of FORMATS. Leaves the file at its start."""
    try:
        file.seek(0)
        return _format_of(file, file.read(HEAD_BYTES))
    finally:
        file.seek(0)


def _format_of(file: BinaryIO, head: bytes) -> str:
    if not head:
        raise PhotoError("the file is empty")
    if head.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WebP"
    if is_raw(file, head):
        return RAW
    if head.startswith(TIFF_HEADS):
        return "TIFF"
    if head[4:8] == b"ftyp":
        brands = {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4]), 64), 4)}
        if brands & _AVIF_BRANDS:
            return "AVIF"
        if brands & _HEIC_BRANDS:
            return "HEIC"
    if head.startswith(jpeg_xl.HEADS):
        return "JPEG XL"
    if container_of(head):
        return VIDEO
    raise PhotoError("not a JPEG, PNG, WebP, TIFF, HEIC, AVIF or JPEG XL picture, nor a raw file or a video")


def is_read_in_part(file: BinaryIO) -> bool:
    """Whether it is a raw file or a video, whose picture is a small part of it."""
    with suppress(PhotoError):
        return format_of(file) in (RAW, VIDEO)
    return False


@contextmanager
def open_photo(path: Path) -> Iterator[BinaryIO]:
    """A file that is read whole must be within MAX_PHOTO_BYTES."""
    with open_file(path, None) as file:
        if not is_read_in_part(file):
            check_size(file, MAX_PHOTO_BYTES)
        yield file


@contextmanager
def open_with_parts(file: BinaryIO) -> Iterator[Opened]:
    """Whatever the picture's reader raises, now or within the block, is a PhotoError."""
    name = format_of(file)
    with reading_as(name), _raised_limit, ExitStack() as cleanup:
        picture, parts = FORMATS[name].reader(file, cleanup)
        parts.add_exif(_bytes(picture.info.get("exif")))
        parts.add_xmp(_bytes(picture.info.get("xmp")))
        yield Opened(format=name, picture=picture, parts=parts)


@contextmanager
def reading_as(name: str) -> Iterator[None]:
    """Turns whatever a reader of this format raises into a PhotoError."""
    try:
        yield
    except PhotoError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LimitError(f"the picture is {beyond_limit(name)}") from error
    except MemoryError as error:
        raise LimitError(f"there is not enough memory to decode the {name} picture") from error
    except Exception as error:
        # On damaged data the readers raise anything from struct.error to RuntimeError.
        why = error.args[0].decode() if error.args and isinstance(error.args[0], bytes) else str(error)
        raise PhotoError(f"the {name} file is truncated or damaged ({why.strip()})") from error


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
