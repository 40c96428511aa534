"""Reads a track file of any format, which its content decides."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ..core.errors import PhotoError
from ..photos.files import open_file
from ..photos.track_files import MAX_TRACK_BYTES
from .cleaning import make_track
from .fit import is_fit, read_fit
from .google import read_history
from .gpx import Gpx
from .kml import Kml
from .markup import Elements, read_markup
from .points import DamageError, Points
from .tcx import Tcx
from .track import Track
from .unpacking import as_text, documents

_NO_TRACK = "not a track in GPX, KML, TCX, FIT or Google's location history"


def read_track(path: Path) -> Track:
    """Raises PhotoError with the cause if the file gives no point with a position and a time."""
    points = Points()
    with open_file(path, MAX_TRACK_BYTES) as file:
        try:
            for chunks in documents(file):
                points.interrupt()
                _read_document(chunks, points)
        except DamageError as error:
            points.warning = str(error)
    return make_track(path, points)


def _read_document(chunks: Iterator[bytes], points: Points) -> None:
    def elements_of(root: str) -> Elements:
        match root:
            case "gpx":
                return Gpx(points).elements()
            case "kml" | "document" | "folder" | "placemark":
                return Kml(points).elements()
            case "trainingcenterdatabase":
                return Tcx(points).elements()
        raise PhotoError(_NO_TRACK)

    if not (head := next(chunks, b"")):
        raise PhotoError("the file is empty")
    if is_fit(head):
        read_fit(chain([head], chunks), points)
        return
    texts = as_text(head, chain([head], chunks))
    first = next((text for text in texts if text.strip()), "")
    match first.lstrip()[:1]:
        case "<":
            read_markup(chain([first], texts), elements_of)
        case "{" | "[":
            read_history(chain([first], texts), points)
        case _:
            raise PhotoError(_NO_TRACK)
