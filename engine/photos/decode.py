"""From a file's bytes to upright RGB pixels at the working size."""

import io
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ..errors import LimitError
from .files import MAX_PHOTO_BYTES, read_file
from .formats import open_picture

WORKING_SIDE = 640
MAX_PIXELS = 300_000_000

# The JPEG decoder reads up to 8 bytes ahead. With them a file that lacks only its end marker decodes, while one that
# lacks pixels still fails. Adding the marker itself would make the decoder paint the missing part grey.
_JPEG_READ_AHEAD = bytes(8)

# EXIF orientation: (mirror left to right, then this many quarter turns anticlockwise).
_TO_UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}


def read_photo(path: Path) -> bytes:
    return read_file(path, MAX_PHOTO_BYTES)


def decode(data: bytes) -> NDArray[np.uint8]:
    """The first frame as (height, width, 3) RGB, upright, its long side shrunk to at most WORKING_SIDE."""
    if data.startswith(b"\xff\xd8\xff") and not data.endswith(b"\xff\xd9"):
        data += _JPEG_READ_AHEAD
    with open_picture(io.BytesIO(data)) as picture:
        if picture.width * picture.height > MAX_PIXELS:
            raise LimitError(
                f"{picture.width} x {picture.height} pixels is beyond the limit of {MAX_PIXELS // 10**6} megapixels"
            )
        size = _working_size(picture)
        if picture.format == "JPEG":
            picture.draft(None, size)
        picture.load()
        if picture.format != "JPEG":
            # The TIFF and HEIC readers turn the picture as they load it, and clear its orientation.
            size = _working_size(picture)
        mirror, turns = _TO_UPRIGHT.get(_orientation(picture), (False, 0))
        pixels = _shrink(_to_rgb(picture), size)
    return np.require(np.rot90(pixels[:, ::-1] if mirror else pixels, turns), requirements=["C", "W"])


def _working_size(picture: Image.Image) -> tuple[int, int]:
    scale = min(1.0, WORKING_SIDE / max(picture.size))
    return max(1, round(picture.width * scale)), max(1, round(picture.height * scale))


def _orientation(picture: Image.Image) -> int:
    try:
        return int(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        # Damaged EXIF is no reason to refuse good pixels.
        return 1


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        picture = _to_eight_bits(picture)
    if picture.has_transparency_data:
        # What lies under a transparent pixel is arbitrary, so show it as a viewer does: on white.
        layer = picture.convert("RGBA")
        picture = Image.new("RGB", layer.size, "white")
        picture.paste(layer, mask=layer)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _to_eight_bits(grey: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255."""
    values = np.asarray(grey)  # (height, width) uint16, int32 or float32
    if grey.mode.startswith("I;16"):
        return Image.fromarray((values >> 8).astype(np.uint8))
    # 32-bit samples have no agreed white, so stretch those that are there.
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = min(0.0, float(values.min())), float(values.max())
    return Image.fromarray(cv2.convertScaleAbs(values - low, alpha=255 / (high - low or 1)))


def _shrink(picture: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    if picture.size == size:
        return np.asarray(picture)
    # Whole-number reduction is cheap, and spares copying a large picture into an array.
    factor = max(picture.size) // (2 * WORKING_SIDE)
    if factor > 1:
        picture = picture.reduce(factor)
    return np.asarray(cv2.resize(np.asarray(picture), size, interpolation=cv2.INTER_AREA), dtype=np.uint8)
