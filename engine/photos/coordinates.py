"""Coordinates as EXIF, XMP and people write them. What cannot be read raises ValueError with the cause."""

import re
from collections.abc import Sequence
from typing import Literal

from ..core.earth import Position

Axis = Literal["latitude", "longitude"]

_HEMISPHERES = {"latitude": ("N", "S"), "longitude": ("E", "W")}
_COMPASS = {"NORTH": "N", "SOUTH": "S", "EAST": "E", "WEST": "W"}
_LONGEST = 100
_NUMBER = re.compile(r"(?:\d+(?:\.\d*)?|\.\d+)(?:E[-+]?\d+)?(?:/0*[1-9]\d*)?|0/0")
_SHAPE = re.compile(r"(?P<before>[NSEW]?) ?(?P<sign>[-+]?) ?(?P<numbers>.*?) ?(?P<after>[NSEW]?)")
_MARKS = re.compile("DEG|[°º˚'\"\u2032\u2033\u2019\u201d:,]")


def position_of(latitude: float | None, longitude: float | None) -> Position | None:
    """Exactly 0, 0 is what programs write for "none"."""
    if (latitude, longitude) in ((None, None), (0, 0)):
        return None
    if latitude is None or longitude is None:
        raise ValueError(f"the {'latitude' if latitude is None else 'longitude'} is missing")
    return Position(latitude, longitude)


def sexagesimal(parts: Sequence[float]) -> float:
    """Degrees from degrees, minutes and seconds."""
    return sum(part / 60**place for place, part in enumerate(parts))


def signed(degrees: float, hemisphere: str, axis: Axis) -> float:
    """Apply N, S, E or W, which only zero can do without."""
    positive, negative = _HEMISPHERES[axis]
    hemisphere = _letter(hemisphere)
    if degrees == 0:
        return 0.0
    if not hemisphere:
        raise ValueError(f"the {axis} has no hemisphere ({positive} or {negative})")
    if hemisphere not in (positive, negative):
        raise ValueError(f"the {axis}'s hemisphere is {hemisphere[:10]!r}, not {positive} or {negative}")
    if degrees < 0 and hemisphere == positive:
        raise ValueError(f"the {axis} is negative, yet marked {positive}")
    return -abs(degrees) if hemisphere == negative else degrees


def parse_degrees(text: str, axis: Axis, hemisphere: str = "", *, plain_is_positive: bool = False) -> float | None:
    """Read `79,4.62W`, `79,4,37W`, `W 79° 4' 37"`, `-79.077`, or `79.077` with a separate hemisphere."""
    tidy = " ".join(text.replace("\u2212", "-").upper().split())
    if not tidy:
        return None
    for word, letter in _COMPASS.items():
        tidy = tidy.replace(word, letter)
    shape = _SHAPE.fullmatch(tidy) if len(tidy) <= _LONGEST else None
    fields = _MARKS.sub(" ", shape["numbers"]).split() if shape else []
    if not shape or not 1 <= len(fields) <= 3 or not all(map(_NUMBER.fullmatch, fields)):
        raise ValueError(f"the {axis} {text[:40]!r} is not a coordinate")
    parts = [_number(field) for field in fields]
    # Programs that round write 60 seconds, so only more is wrong.
    if any(part > 60 for part in parts[1:]) or any("." in field for field in fields[:1] if len(fields) > 1):
        raise ValueError(f"the {axis} {text[:40]!r} is not degrees, minutes and seconds")
    degrees = -sexagesimal(parts) if shape["sign"] == "-" else sexagesimal(parts)
    letter = shape["before"] + shape["after"]
    if degrees and {letter, _letter(hemisphere)} == set(_HEMISPHERES[axis]):
        raise ValueError(f"the {axis} is marked both {letter} and {_letter(hemisphere)}")
    hemisphere = letter or hemisphere.strip()
    if not hemisphere and (shape["sign"] or plain_is_positive):
        return degrees
    return signed(degrees, hemisphere, axis)


def parse_number(text: str) -> float | None:
    """Read `12.5`, `25/2` or `12.5 m`. None for anything else."""
    tidy = text.strip().upper().removeprefix("+").removesuffix("M").rstrip()
    return _number(tidy) if len(tidy) <= _LONGEST and _NUMBER.fullmatch(tidy) else None


def xmp_degrees(degrees: float, axis: Axis) -> str:
    """XMP's `79,4.62000000W`."""
    whole, rest = divmod(round(abs(degrees) * 60 * 10**8), 60 * 10**8)
    return f"{whole},{rest / 10**8:.8f}{_HEMISPHERES[axis][degrees < 0]}"


def _letter(hemisphere: str) -> str:
    tidy = hemisphere.strip("\0 ").upper()
    return _COMPASS.get(tidy, tidy)


def _number(field: str) -> float:
    numerator, _, denominator = field.partition("/")
    divisor = float(denominator or 1)
    return float(numerator) / divisor if divisor else 0.0
