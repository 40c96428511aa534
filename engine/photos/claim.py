"""What one source of metadata says about a photo."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from ..core.earth import Position, metres_between
from .fix import Fix
from .marks import is_bare_mark, is_mark_of

_TIME = re.compile(r"\s*(\d{4})[-:/.](\d\d)[-:/.](\d\d)[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?")
_ZONE = re.compile(r"(?:Z|([-+])(\d\d?):?([0-5]\d)?)\s*$")
_LARGEST_OFFSET = timedelta(hours=14)
# Programs round a position when they copy it, some to whole seconds of arc.
_ROUNDING_M = 25.0
# A plain receiver's error at a dilution of precision of 1, and the usual reach of a mobile phone mast.
_RANGE_ERROR_M = 5.0
_CELL_M = 2000.0


@dataclass(frozen=True, kw_only=True)
class Claim:
    position: Position | None = None
    error_m: float | None = None  # the position's stated error
    fix: Fix = field(default_factory=Fix)
    problem: str | None = None  # why a position that is, or may be, present was left out
    marks: tuple[str, ...] = ()  # texts that may hold the mark of an estimate
    taken_at: datetime | None = None
    utc_offset: timedelta | None = None  # of `taken_at`
    camera: str | None = None

    def is_estimate(self, other_marks: tuple[str, ...] = ()) -> bool:
        """Programs copy positions between photo and sidecar without the mark, so other sources' marks count too."""
        if self.position is None:
            return False
        if any(is_mark_of(mark, self.position) for mark in self.marks + other_marks):
            return True
        return any(map(is_bare_mark, self.marks))


def merged(claims: Sequence[Claim]) -> Claim:
    """Several blocks of one kind in one file, which must agree on the position."""
    placed = next((claim for claim in claims if claim.position), Claim())
    timed = next((claim for claim in claims if claim.taken_at), Claim())
    problem = None if placed.position else next((claim.problem for claim in claims if claim.problem), None)
    if any(claim.position and not is_same_position(claim.position, placed.position) for claim in claims):
        placed, problem = Claim(), "its blocks give different positions"
    return replace(
        placed,
        problem=problem,
        marks=tuple(mark for claim in claims for mark in claim.marks),
        taken_at=timed.taken_at,
        utc_offset=timed.utc_offset,
        camera=next((claim.camera for claim in claims if claim.camera), None),
    )


def is_same_position(one: Position | None, other: Position | None) -> bool:
    """Whether one may be a copy of the other."""
    return one is not None and other is not None and metres_between(one, other) <= _ROUNDING_M


def clock_time(text: str) -> datetime | None:
    """An EXIF or XMP time as the clock showed it, without its zone. None if unset, or a date alone."""
    match = _TIME.match(text)
    if not match:
        return None
    year, month, day, hour, minute, second = (int(field or 0) for field in match.groups()[:6])
    try:
        return datetime(year, month, day, hour, minute, second, int((match[7] or "").ljust(6, "0")))
    except ValueError:
        return None


def zone_offset(text: str) -> timedelta | None:
    """The `+02:00` or `Z` that ends a time, or stands alone."""
    time = _TIME.match(text)
    zone = _ZONE.match(text[time.end() if time else 0 :].lstrip("0123456789 "))
    if not zone:
        return None
    offset = timedelta(hours=int(zone[2] or 0), minutes=int(zone[3] or 0))
    return None if offset > _LARGEST_OFFSET else -offset if zone[1] == "-" else offset


def stated_error(metres: float | None, dilution: float | None = None, method: str = "") -> float | None:
    """From the most direct statement. Zero, and the -1 of Apple's devices, mean "not measured"."""
    by_mast = "CELLID" in method.upper() and "GPS" not in method.upper()
    stated = (metres, _CELL_M if by_mast else None, dilution and dilution * _RANGE_ERROR_M)
    return next((each for each in stated if each is not None and 0 < each < math.inf), None)


def camera_name(make: str, model: str, serial: str) -> str | None:
    """Many models repeat their make."""
    parts = ("" if model.lower().startswith(make.lower()) else make, model, serial)
    return " ".join(" ".join(parts).split())[:200] or None
