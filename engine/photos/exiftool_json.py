"""A photo's tags as `exiftool -json` prints them, with or without `-n`, `-G`, `-g` and `-l`."""

import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Any

from .claim import Claim, camera_name, stated_error, time_claim
from .coordinates import Axis, parse_degrees, parse_number, position_of
from .fix import Fix

# Composite tags have their hemisphere applied. The groups of a maker's notes come after these.
_GROUPS = ("Composite", "", "EXIF", "GPS", "XMP", "XMP-exif")


def exiftool_claim(photo: Path, path: Path, content: object) -> Claim | None:
    """None when the JSON is not ExifTool's, or is another photo's."""
    records = [each for each in (content if isinstance(content, list) else [content]) if isinstance(each, dict)]
    if len(records) > 1 or path.stem != photo.name:
        records = [record for record in records if _describes(photo, record)]
    groups = _grouped(records[0]) if len(records) == 1 else []
    tags = {name: value for group in reversed(groups) for name, value in group.items()}
    if not tags.keys() & {"SourceFile", "GPSLatitude", "GPSLongitude", "GPSPosition"}:
        return None
    position = problem = None
    try:
        for group in groups:
            position = position or position_of(_degrees(group, tags, "latitude"), _degrees(group, tags, "longitude"))
    except ValueError as error:
        problem = str(error)

    def text(*names: str) -> str:
        return next((tags[name] for name in names if name in tags), "")

    method, time = text("GPSProcessingMethod"), text("SubSecDateTimeOriginal", "DateTimeOriginal")
    return Claim(
        position=position,
        error_m=stated_error(parse_number(text("GPSHPositioningError")), parse_number(text("GPSDOP")), method),
        fix=Fix.of(
            text("GPSDateTime") or f"{text('GPSDateStamp')} {text('GPSTimeStamp')}",
            text("GPSMapDatum"),
            text("SerialNumber"),
        ),
        problem=problem,
        marks=(method, text("Estimates")),
        camera=camera_name(text("Make"), text("Model"), text("SerialNumber")),
    ).with_time(time_claim(time, text("OffsetTimeOriginal")))


def _describes(photo: Path, record: dict[str, Any]) -> bool:
    named = PureWindowsPath(str(record.get("SourceFile", photo.name))).name
    ours, theirs = (unicodedata.normalize("NFC", name).casefold() for name in (photo.name, named))
    return theirs in (ours, "*")


def _grouped(record: dict[str, Any]) -> list[dict[str, str]]:
    """The tags of each group, the group to trust most first."""
    groups: dict[str, dict[str, str]] = {name: {} for name in _GROUPS}
    for key, value in record.items():
        # The place that a photo shows is a structure too, but is not where it was taken.
        is_group = isinstance(value, dict) and "val" not in value and "Location" not in key
        for name, each in (
            {f"{key}:{name}": each for name, each in value.items()} if is_group else {key: value}
        ).items():
            *family, tag = name.split(":")
            if text := _text(each):
                groups.setdefault(family[-1] if family else "", {})[tag] = text
    return list(groups.values())


def _text(value: object) -> str:
    value = value.get("val") if isinstance(value, dict) else value
    words = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    # PostgreSQL refuses NUL and lone surrogates, which JSON can hold.
    text = " ".join(words).replace("\0", "").encode(errors="replace").decode()
    # `-f` prints a dash for a missing tag.
    return "" if text in ("-", "undef") else text


def _degrees(group: dict[str, str], tags: dict[str, str], axis: Axis) -> float | None:
    name, both = f"GPS{axis.title()}", group.get("GPSPosition", "")
    pair = both.split("," if "," in both else None)
    text = group.get(name, pair[axis == "longitude"] if len(pair) == 2 else "")
    return parse_degrees(text, axis, tags.get(name + "Ref", ""), plain_is_positive=True)
