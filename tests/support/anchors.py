"""Made-up anchors along a meridian, placed by seconds after noon and metres north."""

import math
from datetime import datetime, timedelta
from itertools import count

from placeprint.core.earth import EARTH_RADIUS_M, Position
from placeprint.store.catalogue import Photo

NOON = datetime(2021, 6, 5, 12, 0, 7)
CAMERA = "Acme One"
_ids = count(1)


def after(seconds):
    return NOON + timedelta(seconds=seconds)


def north(metres, east=0.0):
    """From a point on the equator and on 180° longitude."""
    longitude = 180 + math.degrees(east / EARTH_RADIUS_M)
    return Position(math.degrees(metres / EARTH_RADIUS_M), longitude - 360 * (longitude > 180))


def anchor(seconds, metres, *, east=0.0, **fields):
    number, position = next(_ids), north(metres, east)
    defaults = {"taken_at": after(seconds), "camera": CAMERA, "source": "exif", **vars(position)}
    return Photo(id=number, path=f"/{number}.jpg", **defaults | fields)
