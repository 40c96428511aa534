"""When and in which datum a position was measured, and whether that is a reason to doubt it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

_DATE = re.compile(r"\s*(\d{4})[-:/.]?(\d\d?)[-:/.]?(\d\d?)(?=[T\s]|$)")
_TIME = re.compile(r"[T\s]*(\d\d?):(\d\d?)(?::(\d\d?))?")
# WGS 84 as people spell it, and the datums that agree with it to a few metres.
_LIKE_WGS_84 = re.compile(
    "WGS|WSG|WORLDGEO|GRS(19)?80|ITRF|ETR[SF]|EUREF|NAD(19)?83|GDA|JGD|NZGD2000|SIRGAS|CGCS|PZ90|RGF93|SWEREF|4326"
    r"|^(\d*|GPS|RTK|NONE|NULL|NA|UNKNOWN|UNDEF(INED)?)$"
)

_MINUTE, _HOUR, _DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
_OLDEST = 30 * _MINUTE
_DRIFT = 10 * _MINUTE
_ZONES = [hours * _HOUR for hours in (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5, 12.75)]
# The most by which a country's clocks run ahead of the sun.
_AHEAD_OF_THE_SUN = 3.5 * _HOUR
# Before phones wrote zones, their editing apps put the time of the edit, that night or the next, in place of the
# photo's. Those phones' fixes are sound, and state an error.
_EDITED_WITHIN = 2 * _DAY
# Receivers count weeks in ten bits, so an old one's date is early by exactly this.
_ROLLOVER = timedelta(weeks=1024)
# A receiver that does not know the date gives the start of Unix time or of GPS time.
_FIRST_YEAR = 1981


@dataclass(frozen=True, kw_only=True)
class Fix:
    day: date | None = None  # in UTC
    time_of_day: time | None = None
    datum: str = ""
    clock_drifts: bool = False  # the photo's clock is set by hand. Cameras state a serial number, and phones do not

    @classmethod
    def of(cls, stamp: str, datum: str, serial: str = "") -> Fix:
        """`stamp` holds a date, a time of day, or both. What is garbled or unset is not used."""
        day = time_of_day = None
        with suppress(ValueError):
            if on := _DATE.match(stamp):
                day = date(*map(int, on.groups()))
            if at := _TIME.match(stamp, on.end() if on else 0):
                time_of_day = time(int(at[1]), int(at[2]), int(at[3] or 0))
        if day and day.year < _FIRST_YEAR:
            return cls(datum=datum)
        time_of_day = None if time_of_day == time.min else time_of_day
        return cls(day=day, time_of_day=time_of_day, datum=datum, clock_drifts=bool(serial))

    def moment(self, taken_at: datetime | None) -> datetime | None:
        """The fix's date and time in UTC. The photo's own time mends the two slips that receivers make in the date."""
        if self.day is None or self.time_of_day is None:
            return None
        moment = datetime.combine(self.day, self.time_of_day)
        if taken_at is None:
            return moment
        lead = taken_at - moment
        if self.day == taken_at.date() and not min(_ZONES) - _HOUR <= lead <= max(_ZONES) + _HOUR:
            return moment + _DAY * round(lead / _DAY)  # It has the local date.
        rollovers = _ROLLOVER * round(lead / _ROLLOVER)
        return moment + rollovers if lead > _DAY and abs(lead - rollovers) <= _DAY else moment

    def foreign_datum(self) -> str | None:
        if _LIKE_WGS_84.search(re.sub("[^A-Z0-9]", "", self.datum.upper())):
            return None
        return f"the position is in the datum {self.datum[:40]!r}, not WGS 84"

    def staleness(
        self, taken_at: datetime, utc_offset: timedelta | None, *, longitude: float, states_error: bool
    ) -> str | None:
        """Why the fix is too old to be the place of a photo taken at this time, if it is."""
        lead = self._clock_lead(taken_at, utc_offset)
        if lead is None:
            return None
        if utc_offset is not None:
            age = lead - utc_offset
            # Some cameras stamp a fix with the local time or the local date, and some are not told of summer time.
            slips = [_HOUR, -utc_offset, *([_DAY] if self.day == taken_at.date() else [])]
            sound = any(abs(age - slip) <= (_DRIFT if self.clock_drifts else 2 * _MINUTE) for slip in slips)
        else:
            # The clock shows the time of this place, or still that of any zone that the camera came from.
            age = lead - longitude / 15 * _HOUR - _AHEAD_OF_THE_SUN
            sound = any(abs(lead - zone) <= _DRIFT for zone in _ZONES) or (states_error and lead <= _EDITED_WITHIN)
        if sound or age <= _OLDEST:
            return None
        stamp = " ".join(str(part) for part in (self.day, self.time_of_day) if part)
        return f"the GPS fix, of {stamp} UTC, is far older than the photo, of {taken_at:%Y-%m-%d %H:%M:%S}"

    def _clock_lead(self, taken_at: datetime, utc_offset: timedelta | None) -> timedelta | None:
        """The least by which the camera's clock can be ahead of the fix's time."""
        if self.day:
            lead = taken_at - datetime.combine(self.day, self.time_of_day or time.max)
            return lead - _ROLLOVER * max(0, (lead + _DAY) // _ROLLOVER)
        if self.time_of_day and utc_offset is not None:
            age = taken_at - datetime.combine(taken_at.date(), self.time_of_day) - utc_offset
            return (age + _DAY / 2) % _DAY - _DAY / 2 + utc_offset
        return None
