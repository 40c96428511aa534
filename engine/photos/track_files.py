"""Tells GPS tracks from the other files that lie among photos."""

import re
from pathlib import Path

from ..core.errors import PhotoError
from .files import MB, open_file
from .names import MEDIA_SUFFIXES

MAX_TRACK_BYTES = 4000 * MB

_TRACK_SUFFIXES = frozenset({".gpx", ".kml", ".kmz", ".tcx", ".fit"})
_HEAD_BYTES = 4096
# Google names its location history in the account's language, so only the content tells it from a photo's JSON.
_LOCATION_HISTORY = re.compile(
    rb'"(?:latitudeE7|timelineObjects|timelineEdits|semanticSegments|rawSignals|timelinePath|topCandidate)"\s*:'
)
_FITS_IMAGE = b"SIMPLE  ="


def is_track(path: Path) -> bool:
    name = Path(path.name.lower().removesuffix(".gz"))
    if name.suffix == ".json":
        # A Takeout export has one of these for every photo, and they need not be opened.
        return MEDIA_SUFFIXES.isdisjoint(name.suffixes) and bool(_LOCATION_HISTORY.search(_head(path)))
    # Astronomers' pictures end in `.fit` too.
    return name.suffix in _TRACK_SUFFIXES and not (name.suffix == ".fit" and _head(path).startswith(_FITS_IMAGE))


def _head(path: Path) -> bytes:
    try:
        with open_file(path, MAX_TRACK_BYTES) as file:
            return file.read(_HEAD_BYTES)
    except PhotoError:
        return b""
