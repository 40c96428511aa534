"""The rendered town that the tests share. Places 0 to 5 are in its library, with views 0 and 1 of each."""

import io

import numpy as np
from PIL import Image

from placeprint.demo.scenes import scene_name, write_scene

KNOWN_PLACES = range(6)
ABSENT_PLACES = (11, 19)
QUERY_VIEW = 2


def jpeg_of(picture, orientation=1):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(np.ascontiguousarray(picture)).save(file, "JPEG", quality=90, exif=exif)
    return file.getvalue()


def write_town(folder):
    """Geotagged photos at known/NAME/VIEW.jpg, and untagged ones of known and absent places at queries/PLACE.jpg."""
    for place in KNOWN_PLACES:
        for view in (0, 1):
            write_scene(folder / "known" / scene_name(place) / f"{view}.jpg", place, view, geotagged=True)
    for place in (*KNOWN_PLACES, *ABSENT_PLACES):
        write_scene(folder / "queries" / f"{place}.jpg", place, QUERY_VIEW, geotagged=False)
    return folder
