"""Collects a file's points as they are read, in packed columns."""

import math
import re
from array import array
from datetime import UTC, datetime, timedelta

from ..core.errors import LimitError, PhotoError

MAX_POINTS = 10_000_000
UNKNOWN = math.nan

# Kinds of point, the surest first. One is not used at a time that a segment of a surer kind covers.
RECORDING = 0
MARK = 1  # a waypoint or placemark, whose time may be when it was typed in
TIMELINE = 2  # of a history of visits and journeys, which is all one segment

# What fromisoformat refuses: single digits, other separators, a leap second, a zone's name.
_LOOSE_TIME = re.compile(
    r"(\d{4})[-/:.](\d\d?)[-/:.](\d\d?)[T ]+(\d\d?):(\d\d?)(?::(\d\d?(?:[.,]\d+)?))?"
    r" ?(Z|UTC|GMT)? ?(?:([-+])(\d\d?)(?::?(\d\d))?)?",
    re.IGNORECASE,
)
_DATE_LENGTH = len("2024-05-01+02:00")
_EPOCH = datetime(1970, 1, 1)


class DamageError(PhotoError):
    """The file cannot be read beyond some point. What came before it stands."""


class CutShortError(DamageError):
    def __init__(self) -> None:
        super().__init__("the file is cut short")


def number(text: str) -> float:
    """NaN if it is none. Some apps write the decimal comma of the phone's language."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return UNKNOWN


class Points:
    """In the file's order and unchecked: any value may be NaN or out of range."""

    def __init__(self) -> None:
        self.seconds = array("d")
        self.latitudes = array("d")
        self.longitudes = array("d")
        self.errors_m = array("f")
        self.segments = array("i")
        self.kinds = array("b")
        self.devices = array("i")
        self.stays = array("d")  # start, end, latitude, longitude, and the next stay
        self.segment = 1
        self.warning: str | None = None
        self.device = 0
        self._zone_balance = 0

    @property
    def zoneless(self) -> bool:
        return self._zone_balance < 0

    def add(
        self, seconds: float, latitude: float, longitude: float, error_m: float = UNKNOWN, kind: int = RECORDING
    ) -> None:
        if len(self.seconds) >= MAX_POINTS:
            raise _too_many_points()
        self.seconds.append(seconds)
        self.latitudes.append(latitude)
        self.longitudes.append(longitude)
        self.errors_m.append(error_m)
        self.segments.append(0 if kind == TIMELINE else self.segment)
        self.kinds.append(kind)
        self.devices.append(self.device)

    def add_stay(self, start: float, end: float, latitude: float, longitude: float) -> None:
        # Each becomes two points.
        if len(self.seconds) + len(self.stays) // 2 >= MAX_POINTS:
            raise _too_many_points()
        self.stays.extend((start, end, latitude, longitude))

    def interrupt(self) -> None:
        self.segment += 1

    def time(self, text: str) -> float:
        """POSIX time, or NaN if the text gives no time of day."""
        text = text.strip()
        # KML allows a date alone, with or without a zone.
        if len(text) <= _DATE_LENGTH and "T" not in text and " " not in text:
            return UNKNOWN
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            try:
                moment = _loose_time(text)
            except ValueError, OverflowError:
                return UNKNOWN
        if moment.tzinfo is None:
            self._zone_balance -= 1
            return (moment - _EPOCH).total_seconds()
        self._zone_balance += 1
        return moment.timestamp()


def _too_many_points() -> LimitError:
    return LimitError(f"the track has more than the limit of {MAX_POINTS:,} points")


def _loose_time(text: str) -> datetime:
    if not (parts := _LOOSE_TIME.fullmatch(text)):
        raise ValueError(text)
    year, month, day, hour, minute = map(int, parts.groups()[:5])
    second, utc, sign, zone_hours, zone_minutes = parts.groups("")[5:]
    moment = datetime(year, month, day, hour, minute) + timedelta(seconds=number(second or "0"))
    if sign:
        moment -= timedelta(hours=int(sign + zone_hours), minutes=int(sign + (zone_minutes or "0")))
    return moment.replace(tzinfo=UTC) if sign or utc else moment
