"""The CSV from which ExifTool copies estimates into the photos themselves."""

import csv
import io
import os
from pathlib import Path
from typing import BinaryIO

from ..core.earth import Position
from ..core.errors import PhotoError
from ..library.library import PathLike
from ..photos.discover import Failed
from ..photos.marks import estimate_mark, is_mark_of
from ..photos.outputs import Output
from ..sidecars.saving import check_may_estimate, check_outside_packages
from .estimating import Geotagging

_COLUMNS = (
    "SourceFile",
    *("GPSLatitude", "GPSLatitudeRef", "GPSLongitude", "GPSLongitudeRef"),
    *("GPSHPositioningError", "GPSProcessingMethod"),
)


def _is_ours(file: BinaryIO) -> bool:
    """Only while every row holds an estimate: one that a person has added or corrected is their work."""
    header = ",".join(_COLUMNS).encode()
    if file.readline(len(header) + 2).rstrip() != header:
        return False
    try:
        return all(map(_is_estimate, csv.reader(io.StringIO(os.fsdecode(file.read()), newline=""))))
    except csv.Error, ValueError:
        return False


def _is_estimate(row: list[str]) -> bool:
    _, latitude, north, longitude, east, _, mark = row
    signs = -1 if north == "S" else 1, -1 if east == "W" else 1
    return is_mark_of(mark, Position(signs[0] * float(latitude), signs[1] * float(longitude)))


EXIFTOOL_CSV = Output(recognise=_is_ours)


def write_exiftool_csv(run: Geotagging, path: PathLike) -> list[Failed]:
    """Write a row for each estimate with coordinates, for `exiftool -csv=FILE`. Returns the photos that it refused."""
    refused = []
    located = [answer for answer in run.answers if answer.position]
    photos = [answer.path for answer in located] + [match.path for answer in located for match in answer.matches]
    # ExifTool finds a file by the bytes of its name. Paths are absolute, so no cell can start a formula.
    with EXIFTOOL_CSV.open_text(Path(path), photos=photos, errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for estimate in run.estimates:
            answer, position = estimate.answer, estimate.answer.position
            if position is None:
                continue
            if refusal := estimate.refusal():
                refused.append(refusal)
                continue
            try:
                check_may_estimate(Path(answer.path))
                # ExifTool may write through a link.
                check_outside_packages(Path(os.path.realpath(answer.path)))
            except PhotoError as error:
                refused.append(Failed(path=Path(answer.path), reason=str(error)))
                continue
            latitude = f"{abs(position.latitude):.8f}", "S" if position.latitude < 0 else "N"
            longitude = f"{abs(position.longitude):.8f}", "W" if position.longitude < 0 else "E"
            writer.writerow((answer.path, *latitude, *longitude, answer.radius_m, estimate_mark(position)))
    return refused
