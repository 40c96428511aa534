"""What one source of metadata says about a photo."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from ..core.earth import Position, metres_between
from .fix import Fix
from .marks import is_bare_mark, is_mark_of
from .times import clock_time, date_alone, zone_offset

# Programs round a position when they copy it, some to whole seconds of arc.
_ROUNDING_M = 25.0
# A plain receiver's error at a dilution of precision of 1, and the usual reach of a mobile phone mast.
_RANGE_ERROR_M = 5.0
_CELL_M = 2000.0

# They follow a camera's name, so that such times are never taken for those of its own clock.
VIDEO_CLOCK, TAKEOUT_CLOCK = " (video)", " (Takeout)"


@dataclass(frozen=True, kw_only=True)
class Claim:
    position: Position | None = None
    error_m: float | None = None  # the position's stated error
    fix: Fix = field(default_factory=Fix)
    problem: str | None = None  # why a position that is, or may be, present was left out
    marks: tuple[str, ...] = ()  # texts that may hold the mark of an estimate
    taken_at: datetime | None = None
    utc_offset: timedelta | None = None  # of `taken_at`
    in_utc: bool = False  # `taken_at` is in UTC, and says nothing of the zone that the camera's clock showed
    day: date | None = None  # a date that was given without a time
    camera: str | None = None
    content_id: str | None = None  # that Apple gives to both files of a Live Photo

    def with_time(self, timed: Claim) -> Claim:
        return replace(self, taken_at=timed.taken_at, utc_offset=timed.utc_offset, in_utc=timed.in_utc, day=timed.day)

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
    problem = None if placed.position else next((claim.problem for claim in claims if claim.problem), None)
    if any(claim.position and not is_same_position(claim.position, placed.position) for claim in claims):
        placed, problem = Claim(), "its blocks give different positions"
    return replace(
        placed,
        fix=placed.fix if placed.position else next((claim.fix for claim in claims if claim.fix.day), Fix()),
        problem=problem,
        marks=tuple(mark for claim in claims for mark in claim.marks),
        camera=next((claim.camera for claim in claims if claim.camera), None),
        content_id=next((claim.content_id for claim in claims if claim.content_id), None),
    ).with_time(first_timed(claims))


def is_same_position(one: Position | None, other: Position | None) -> bool:
    """Whether one may be a copy of the other."""
    return one is not None and other is not None and metres_between(one, other) <= _ROUNDING_M


def time_claim(text: str, zone: str = "") -> Claim:
    """`zone` is for a time that does not end in its own."""
    taken_at = clock_time(text)
    offsets = (offset for offset in map(zone_offset, (text, zone)) if taken_at and offset is not None)
    return Claim(taken_at=taken_at, utc_offset=next(offsets, None), day=date_alone(text))


def utc_claim(moment: datetime) -> Claim:
    """A time that is known in UTC only."""
    taken_at = clock_time(moment.isoformat())
    return Claim(taken_at=taken_at, utc_offset=timedelta(0), in_utc=True) if taken_at else Claim()


def first_timed(claims: Iterable[Claim]) -> Claim:
    """Only the time of the first claim that has one. After a date alone, a time of another day is that of a scan."""
    day = None
    for claim in claims:
        if claim.taken_at and day in (None, claim.taken_at.date()):
            return Claim(taken_at=claim.taken_at, utc_offset=claim.utc_offset, in_utc=claim.in_utc)
        day = day or claim.day
    return Claim(day=day)


def stated_error(metres: float | None, dilution: float | None = None, method: str = "") -> float | None:
    """From the most direct statement. Zero, and the -1 of Apple's devices, mean "not measured"."""
    by_mast = "CELLID" in method.upper() and "GPS" not in method.upper()
    stated = (metres, _CELL_M if by_mast else None, dilution and dilution * _RANGE_ERROR_M)
    return next((each for each in stated if each is not None and 0 < each < math.inf), None)


def video_clock(camera: str | None) -> str | None:
    """The name for a camera whose videos may not show the clock that its photos do."""
    return camera + VIDEO_CLOCK if camera else None


def camera_name(make: str, model: str, serial: str) -> str | None:
    """Many models repeat their make."""
    parts = ("" if model.lower().startswith(make.lower()) else make, model, serial)
    return " ".join(" ".join(parts).split())[:200] or None
