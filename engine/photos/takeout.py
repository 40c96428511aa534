"""Positions from the JSON files of Google Takeout."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from ..errors import PhotoError
from .claim import Claim
from .coordinates import Axis, parse_degrees, position_of
from .files import MAX_SIDECAR_BYTES, read_file
from .names import MEDIA_SUFFIXES, takeout_original

# Takeout clips photos' own names at about this length, and keeps the whole name as the title.
_CLIPPED_STEM_LENGTH = 42


def takeout_claim(photo: Path, path: Path) -> Claim | None:
    """None when the JSON is not Takeout's, or is another photo's."""
    data = read_file(path, MAX_SIDECAR_BYTES)
    try:
        record = json.loads(data, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise PhotoError(f"not valid JSON: {error}") from error
    if not isinstance(record, dict) or not _describes(photo, path, record.get("title")):
        return None
    problem = None
    blocks = [block for key in ("geoData", "geoDataExif") if isinstance(block := record.get(key), dict)]
    for block in blocks:
        try:
            if position := position_of(_degrees(block, "latitude"), _degrees(block, "longitude")):
                return Claim(position=position, problem=problem)
        except ValueError as error:
            problem = problem or str(error)
    return Claim(problem=problem) if blocks else None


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
    elif suffix.replace("jpeg", "jpg") != photo.suffix.lower().replace("jpeg", "jpg"):
        return False
    titled = _letters(title_stem)
    return any(
        titled.startswith(_letters(stem)) if len(stem) >= _CLIPPED_STEM_LENGTH else titled == _letters(stem)
        for stem in stems
    )


def _letters(name: str) -> str:
    """Takeout replaces punctuation in file names, and macOS decomposes their accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())
