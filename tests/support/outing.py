"""Blank photos along a short walk, which only their times can place."""

from PIL import Image
from PIL.ExifTags import Base

from placeprint.core.earth import Position
from support.anchors import after
from support.photo_files import exif_block, gps_tags

START, MIDDLE, END = Position(-33.9, -70.6), Position(-33.9003, -70.6), Position(-33.9006, -70.6)


def plain_photo(path, seconds, position=None, *, gps=None):
    """A picture of nothing, by the same camera as the town's scenes."""
    exif = exif_block(
        gps=gps_tags(position.latitude, position.longitude) | (gps or {}) if position else gps,
        main={Base.Make: "placeprint", Base.Model: "Demo camera"},
        shot={Base.DateTimeOriginal: f"{after(seconds):%Y:%m:%d %H:%M:%S}"},
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 48), (200, 180, 160)).save(path, exif=exif)
    return path
