"""From a file's bytes to upright RGB pixels at the working size."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin

from ..core.errors import LimitError
from .budget import Budget
from .containers import Parts
from .deferred import Deferred
from .exif import Exif
from .files import MB
from .formats import FORMATS, Opened, beyond_limit, is_read_in_part, open_photo, open_with_parts

WORKING_SIDE = 640
# Every row costs memory of its own, however short it is.
MAX_SIDE = 100_000
DECODING_BYTES = 1000 * MB

_STRIP_PIXELS = 1_000_000

# The JPEG decoder reads up to 8 bytes ahead. With them a file that lacks only its end marker decodes, while one that
# lacks pixels still fails. Adding the marker itself would make the decoder paint the missing part grey.
_JPEG_READ_AHEAD = bytes(8)

# EXIF orientation: (mirror left to right, then this many quarter turns anticlockwise).
_TO_UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)(\d)')

_budget = Budget(DECODING_BYTES)
# glibc keeps freed blocks of up to 32 MiB for the thread that used them, and Pillow's are 16 MiB. Each thread would
# go on holding its largest picture.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]


def read_photo(path: Path) -> bytes:
    """The bytes to decode. Of a raw file or a video, only its picture is read, and given at the working size."""
    with open_photo(path) as file:
        return as_png(_decode_file(file)) if is_read_in_part(file) else file.read()


def as_png(pixels: NDArray[np.uint8]) -> bytes:
    """Decoding it gives exactly these pixels."""
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", compress_level=1)
    return png.getvalue()


def decode(data: bytes) -> NDArray[np.uint8]:
    """The first frame as (height, width, 3) RGB, upright, its long side shrunk to at most WORKING_SIDE.

    Waits while the pictures that other threads are decoding leave no room for this one within DECODING_BYTES.
    """
    if data.startswith(b"\xff\xd8\xff") and not data.endswith(b"\xff\xd9"):
        data += _JPEG_READ_AHEAD
    return _decode_file(io.BytesIO(data))


def _decode_file(file: BinaryIO) -> NDArray[np.uint8]:
    # The reservation outlasts the reader, which holds buffers of its own until it is dropped.
    with ExitStack() as reservation:
        return _decode(file, reservation)


def _decode(file: BinaryIO, reservation: ExitStack) -> NDArray[np.uint8]:
    with open_with_parts(file) as opened, closing(opened.picture) as picture:
        needed = _checked_pixels(opened) * FORMATS[opened.format].bytes_per_pixel
        size = _working_size(picture)
        if picture.format == "JPEG":
            picture.draft(None, size)
            # Any other JPEG is held whole, as coefficients, until its last scan.
            needed = 4 * picture.width * picture.height + (0 if opened.parts.single_scan else needed)
        reservation.enter_context(_budget.reserve(needed))
        picture.load()
        orientation = _orientation(opened.parts)
        if opened.format in ("TIFF", "HEIC") or isinstance(picture, Deferred):
            # These readers turn the picture as they load it.
            size, orientation = _working_size(picture), 1
        pixels = _shrink(picture, size)
    mirror, turns = _TO_UPRIGHT.get(orientation, (False, 0))
    return np.require(np.rot90(pixels[:, ::-1] if mirror else pixels, turns), requirements=["C", "W"])


def decoded_sizes(picture: Image.Image) -> list[tuple[int, int]]:
    """The picture's size, and a TIFF's tile: that is decoded whole, even if it is larger than its picture."""
    if not isinstance(picture, TiffImagePlugin.TiffImageFile):
        return [picture.size]
    tags = picture.tag_v2
    return [picture.size, (tags.get(TiffImagePlugin.TILEWIDTH, 0), tags.get(TiffImagePlugin.TILELENGTH, 0))]


def _checked_pixels(opened: Opened) -> int:
    sizes = decoded_sizes(opened.picture)
    for width, height in sizes:
        if width * height > FORMATS[opened.format].max_pixels:
            raise LimitError(f"{width} x {height} pixels is {beyond_limit(opened.format)}")
        if max(width, height) > MAX_SIDE:
            raise LimitError(f"{width} x {height} pixels is beyond the limit of {MAX_SIDE:,} on a side")
    return max(width * height for width, height in sizes)


def _working_size(picture: Image.Image) -> tuple[int, int]:
    scale = min(1.0, WORKING_SIDE / max(picture.size))
    return max(1, round(picture.width * scale)), max(1, round(picture.height * scale))


def _orientation(parts: Parts) -> int:
    for block in parts.exif:
        # Damaged EXIF is no reason to refuse good pixels.
        with suppress(KeyError, ValueError, OverflowError):
            return int(Exif(io.BytesIO(block)).main({ExifTags.Base.Orientation})[ExifTags.Base.Orientation][0])
    return next((int(found[1]) for found in map(_XMP_ORIENTATION.search, parts.xmp) if found), 1)


def _shrink(picture: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    # Whole-number reduction is cheap. Strip by strip, a large picture is never copied or converted whole.
    factor = max(1, max(picture.size) // (2 * WORKING_SIDE))
    levels = _levels(picture) if picture.mode in ("I", "F") else None
    if picture.mode == "RGB" and not picture.has_transparency_data:
        pixels = np.asarray(picture.reduce(factor) if factor > 1 else picture)
    else:
        pixels = np.vstack([np.asarray(_to_rgb(strip, levels).reduce(factor)) for strip in _strips(picture, factor)])
    if pixels.shape[1::-1] == size:
        return pixels
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), dtype=np.uint8)


def _strips(picture: Image.Image, factor: int = 1) -> Iterator[Image.Image]:
    """Each but the last is a multiple of `factor` high."""
    rows = factor * max(1, _STRIP_PIXELS // (factor * picture.width))
    for top in range(0, picture.height, rows):
        yield picture.crop((0, top, picture.width, min(top + rows, picture.height)))


def _to_rgb(picture: Image.Image, levels: tuple[float, float] | None) -> Image.Image:
    # Pillow's own conversion of deep grey clips at 255.
    if levels:
        black, white = levels
        picture = Image.fromarray(cv2.convertScaleAbs(_samples(picture) - black, alpha=255 / (white - black or 1)))
    elif picture.mode.startswith("I;16"):
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        # What lies under a transparent pixel is arbitrary, so show it as a viewer does: on white.
        layer = picture.convert("RGBA")
        picture = Image.new("RGB", layer.size, "white")
        picture.paste(layer, mask=layer)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _levels(grey: Image.Image) -> tuple[float, float]:
    """Black and white. 32-bit samples have no agreed white, so those that are there are stretched."""
    extremes = [float(each) for values in map(_samples, _strips(grey)) for each in (values.min(), values.max())]
    return min(0.0, *extremes), max(extremes)


def _samples(grey: Image.Image) -> NDArray[np.float32]:
    return np.nan_to_num(np.asarray(grey).astype(np.float32), copy=False, posinf=0, neginf=0)
