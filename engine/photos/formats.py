"""Tells a picture's format from its first bytes, and opens it with that format's reader and no other."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from pi_heif import HeifImageFile
from PIL import AvifImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from ..errors import LimitError, PhotoError

_HEIC_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_AVIF_BRANDS = {b"avif", b"avis"}

# Image.open would try every format that Pillow knows, and its process-wide pixel limit refuses large phone photos.
_READERS: dict[str, Callable[[BinaryIO], Image.Image]] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WebP": WebPImagePlugin.WebPImageFile,
    "TIFF": TiffImagePlugin.TiffImageFile,
    "HEIC": HeifImageFile,
    "AVIF": AvifImagePlugin.AvifImageFile,
}

# Pillow warns of each odd EXIF tag that it skips, without naming the file. Catching warnings is not thread-safe.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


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
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "TIFF"
    if head[4:8] == b"ftyp":
        brands = {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4]), 64), 4)}
        if brands & _AVIF_BRANDS:
            return "AVIF"
        if brands & _HEIC_BRANDS:
            return "HEIC"
    raise PhotoError("not a JPEG, PNG, WebP, TIFF, HEIC or AVIF picture")


@contextmanager
def open_picture(file: BinaryIO) -> Iterator[Image.Image]:
    """The first frame, not yet decoded. Whatever its reader raises, now or within the block, is a PhotoError."""
    name = format_of(file.read(64))
    file.seek(0)
    try:
        yield _READERS[name](file)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        # The TIFF reader applies Pillow's limit itself.
        megapixels = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise LimitError(f"the picture is beyond the limit of {megapixels} megapixels for {name}") from error
    except MemoryError as error:
        raise LimitError(f"there is not enough memory to decode the {name} picture") from error
    except Exception as error:
        # On damaged data the readers raise anything from struct.error to RuntimeError.
        raise PhotoError(f"the {name} file is truncated or damaged ({str(error).strip()})") from error
