"""What one source of metadata says about a photo."""

import re
from dataclasses import dataclass
from datetime import datetime

from ..earth import Position
from .marks import is_bare_mark, is_mark_of

_TIME = re.compile(r"\s*(\d{4})[-:/.](\d\d)[-:/.](\d\d)[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?")


@dataclass(frozen=True, kw_only=True)
class Claim:
    position: Position | None = None
    problem: str | None = None  # why a position that is, or may be, present was left out
    marks: tuple[str, ...] = ()  # texts that may hold the mark of an estimate
    taken_at: datetime | None = None
    camera: str | None = None

    def is_estimate(self, other_marks: tuple[str, ...] = ()) -> bool:
        """Programs copy positions between photo and sidecar without the mark, so other sources' marks count too."""
        if self.position is None:
            return False
        if any(is_mark_of(mark, self.position) for mark in self.marks + other_marks):
            return True
        return any(map(is_bare_mark, self.marks))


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


def camera_name(make: str, model: str, serial: str) -> str | None:
    """Many models repeat their make."""
    parts = ("" if model.lower().startswith(make.lower()) else make, model, serial)
    return " ".join(" ".join(parts).split())[:200] or None
