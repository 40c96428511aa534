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
from ..photos.names import VIDEO_SUFFIXES
from ..photos.outputs import Output
from ..sidecars.pairs import check_fits_companions
from ..sidecars.saving import check_may_estimate, check_outside_packages
from .estimating import Geotagging

_COLUMNS = (
    "SourceFile",
    *("GPSLatitude", "GPSLatitudeRef", "GPSLongitude", "GPSLongitudeRef"),
    *("GPSHPositioningError", "GPSProcessingMethod"),
)
# Only in a table that has videos. They are where Apple's and Android's programs look.
_VIDEO_COLUMNS = ("Keys:GPSCoordinates", "UserData:GPSCoordinates")
_WRITABLE_VIDEOS = frozenset({".3g2", ".3gp", ".lrv", ".m4v", ".mov", ".mp4"})


def _is_ours(file: BinaryIO) -> bool:
    """Only while every row holds an estimate: one that a person has added or corrected is their work."""
    headers = [",".join(columns).encode() for columns in (_COLUMNS, _COLUMNS + _VIDEO_COLUMNS)]
    if file.readline(len(headers[1]) + 2).rstrip() not in headers:
        return False
    try:
        return all(map(_is_estimate, csv.reader(io.StringIO(os.fsdecode(file.read()), newline=""))))
    except csv.Error, ValueError:
        return False


def _is_estimate(row: list[str]) -> bool:
    _, latitude, north, longitude, east, _, mark, *in_video = row
    if any(in_video):
        return {*in_video} == {f"{latitude}, {longitude}"} and is_mark_of(
            mark, Position(float(latitude), float(longitude))
        )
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
        for_videos = _VIDEO_COLUMNS if any(_is_video(Path(answer.path)) for answer in located) else ()
        writer.writerow(_COLUMNS + for_videos)
        for estimate in run.estimates:
            answer, position = estimate.answer, estimate.answer.position
            if position is None:
                continue
            if refusal := estimate.refusal():
                refused.append(refusal)
                continue
            try:
                check_may_estimate(Path(answer.path))
                check_fits_companions(Path(answer.path), position, answer.radius_m or 0.0)
                latitude, longitude, in_video = _cells(Path(answer.path), position)
                # ExifTool may write through a link.
                check_outside_packages(Path(os.path.realpath(answer.path)))
            except PhotoError as error:
                refused.append(Failed(path=Path(answer.path), reason=str(error)))
                continue
            stated = answer.radius_m, estimate_mark(position)
            writer.writerow((answer.path, *latitude, *longitude, *stated, *(in_video for _ in for_videos)))
    return refused


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _cells(path: Path, position: Position) -> tuple[tuple[str, str], tuple[str, str], str]:
    """Each coordinate with its hemisphere, and the cell of a video's own columns."""
    north, east = position.latitude, position.longitude
    if not _is_video(path):
        return (f"{abs(north):.8f}", "NS"[north < 0]), (f"{abs(east):.8f}", "EW"[east < 0]), ""
    if path.suffix.lower() not in _WRITABLE_VIDEOS:
        raise PhotoError("ExifTool cannot write to this kind of video")
    # A video has no EXIF. ExifTool writes XMP there, which has no tags for the hemispheres.
    return (f"{north:.8f}", ""), (f"{east:.8f}", ""), f"{north:.8f}, {east:.8f}"
