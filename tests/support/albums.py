"""Folders of the town's photos, manifests for them, and what a library makes of them."""

import csv
import io
from functools import cache
from pathlib import Path

from PIL import Image

from placeprint.demo.scenes import render_scene
from support.photo_files import encode, exif_block, gps_tags


@cache
def scene(place, view=0, at=None):
    """A JPEG's bytes, with the position `at` in EXIF."""
    picture = Image.fromarray(render_scene(place, view))
    return encode(picture, quality=90, **({"exif": exif_block(gps=gps_tags(*at))} if at else {}))


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def album(folder, places):
    """PLACE.jpg for each place, at latitude PLACE + 1."""
    return [put(folder / f"{place}.jpg", scene(place, at=(place + 1, 20))) for place in places]


def manifest(path, *rows):
    text = io.StringIO()
    csv.writer(text).writerows([("path", "latitude", "longitude", "place"), *rows])
    return put(path, text.getvalue().encode())


def labels(library):
    """Each photo's latitude and place, by its file's name."""
    photos = list(library.photos())
    by_name = {Path(photo.path).name: (photo.latitude, photo.place) for photo in photos}
    assert len(by_name) == len(photos)
    return by_name
