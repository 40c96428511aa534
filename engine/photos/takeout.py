"""Positions from the JSON files of Google Takeout, and from those of ExifTool, which have the same names."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ..core.errors import LimitError, PhotoError
from .claim import Claim, is_same_position, utc_claim
from .coordinates import Axis, parse_degrees, position_of
from .exiftool_json import exiftool_claim
from .files import MAX_SIDECAR_BYTES, read_file
from .names import MEDIA_SUFFIXES, kind_of, takeout_original, takeout_suffixes
from .shots import is_a_zone

# Parsed JSON takes up to 30 times its size. ExifTool's longest records have a few thousand values.
MAX_VALUES = 200_000

# Takeout clips photos' own names at about this length, and keeps the whole name as the title.
_CLIPPED_STEM_LENGTH = 42
_SLACK = timedelta(seconds=2)


def json_claims(photo: Path, paths: tuple[Path, ...], taken_at: datetime | None) -> list[tuple[str, Path, Claim]]:
    """The source, file and claim of the JSON that is this photo's, if one is. `taken_at` is the photo's own time."""
    found = []
    for path in paths:
        try:
            source, claim = json_claim(photo, path, taken_at)
        except PhotoError as error:
            source, claim = "takeout", Claim(problem=str(error))
        if claim is not None:
            found.append((source, path, claim))
    # Takeout's own JSON settles it, even with no position: a less sure name may be another copy's.
    takeout = [each for each in found if each[0] == "takeout"]
    if takeout and takeout[0][1].parent != photo.parent:
        _, path, first = takeout[0]
        rivals = (claim.position for _, other, claim in takeout if other.parent != path.parent and claim.position)
        if first.position and not all(is_same_position(first.position, rival) for rival in rivals):
            takeout = [("takeout", path, Claim(problem="the export's parts give different positions"))]
    return [each for each in found if each[0] != "takeout"][:1] + takeout[:1]


def json_claim(photo: Path, path: Path, taken_at: datetime | None = None) -> tuple[str, Claim | None]:
    """The source, and no claim when the JSON is some other program's, or another photo's."""
    record = _load(read_file(path, MAX_SIDECAR_BYTES))
    if not isinstance(record, dict) or not record.keys() & {"geoData", "geoDataExif"}:
        return "sidecar", exiftool_claim(photo, path, record) if path.parent == photo.parent else None
    if not _describes(photo, path, record.get("title")):
        return "takeout", None
    claim = _takeout_claim(record).with_time(_time(record))
    if path.parent != photo.parent and not _is_same_export(photo, path, record, taken_at):
        claim = Claim(problem=f"it lies in {path.parent}, and may be another photo's" if claim.position else None)
    return "takeout", claim


def _load(data: bytes) -> object:
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        # Annotation tools keep long outlines under the same name.
        if b"atitude" not in data:
            return None
        raise LimitError(f"the JSON has more than the limit of {MAX_VALUES:,} values")
    try:
        return json.loads(data, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise PhotoError(f"not valid JSON: {error}") from error


def _takeout_claim(record: dict[str, Any]) -> Claim:
    problem = None
    for block in (block for key in ("geoData", "geoDataExif") if isinstance(block := record.get(key), dict)):
        try:
            if position := position_of(_degrees(block, "latitude"), _degrees(block, "longitude")):
                return Claim(position=position, problem=problem)
        except ValueError as error:
            problem = problem or str(error)
    return Claim(problem=problem)


def _time(record: dict[str, Any]) -> Claim:
    """For a file that had no time, Google gives that of the upload."""
    taken, uploaded = _moment(record, "photoTakenTime"), _moment(record, "creationTime")
    if taken is None or (uploaded and abs(taken - uploaded) <= _SLACK):
        return Claim()
    return utc_claim(taken)


def _moment(record: dict[str, Any], key: str) -> datetime | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        return datetime(1970, 1, 1) + timedelta(seconds=int(record[key]["timestamp"]))
    return None


def _is_same_export(photo: Path, path: Path, record: dict[str, Any], taken_at: datetime | None) -> bool:
    """Two people's exports may lie side by side, and each have an IMG_0001.JPG."""
    if taken_at and (moment := _moment(record, "photoTakenTime")):
        return is_a_zone(taken_at - moment, _SLACK)
    # Without times to compare, the folders' names may differ only in their numbers.
    ours, theirs = (re.sub(r"[\W\d_]", "", str(each.parent.resolve()).lower()) for each in (photo, path))
    return ours == theirs


def _degrees(block: dict[str, Any], axis: Axis) -> float | None:
    value = block.get(axis)
    return None if value is None else parse_degrees(str(value), axis, plain_is_positive=True)


def _describes(photo: Path, path: Path, title: object) -> bool:
    """A JSON name that is clipped, or has no extension, fits several photos. The title tells which it is for."""
    original, number = takeout_original(photo.stem)
    stems = (photo.stem, original + number, original)
    if not isinstance(title, str) or not title or path.name.startswith(tuple(stem + photo.suffix for stem in stems)):
        return True
    title_stem, dot, extension = title.rpartition(".")
    suffix = (dot + extension).lower()
    if suffix not in MEDIA_SUFFIXES:
        title_stem = title
    elif kind_of(suffix) not in map(kind_of, takeout_suffixes(photo)):
        return False
    titled = _letters(title_stem)
    return any(
        titled.startswith(_letters(stem)) if len(stem) >= _CLIPPED_STEM_LENGTH else titled == _letters(stem)
        for stem in stems
    )


def _letters(name: str) -> str:
    """Takeout replaces punctuation in file names, and macOS decomposes their accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())
