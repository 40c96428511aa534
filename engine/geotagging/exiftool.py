"""The CSV from which ExifTool copies estimates into the photos themselves."""

import csv
from pathlib import Path

from ..library import PathLike
from ..photos.discover import Failed
from ..photos.tags import estimate_mark
from .destinations import open_destination
from .estimating import Geotagging

_COLUMNS = (
    "SourceFile",
    *("GPSLatitude", "GPSLatitudeRef", "GPSLongitude", "GPSLongitudeRef"),
    *("GPSHPositioningError", "GPSProcessingMethod"),
)


def write_exiftool_csv(run: Geotagging, path: PathLike) -> list[Failed]:
    """Write a row for each estimate with coordinates, for `exiftool -csv=FILE`. Returns the photos that it refused."""
    refused = []
    # ExifTool finds a file by the bytes of its name. Paths are absolute, so no cell can start a formula.
    with open_destination(Path(path), errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for estimate in run.estimates:
            answer, position = estimate.answer, estimate.answer.position
            if position is None:
                continue
            if refusal := estimate.refusal():
                refused.append(refusal)
                continue
            latitude = f"{abs(position.latitude):.8f}", "S" if position.latitude < 0 else "N"
            longitude = f"{abs(position.longitude):.8f}", "W" if position.longitude < 0 else "E"
            writer.writerow((answer.path, *latitude, *longitude, answer.radius_m, estimate_mark(position)))
    return refused
