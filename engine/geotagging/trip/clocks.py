"""What was found out about the clocks, in words."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

_SPAN = re.compile(r"([-+]?)(?:(\d{1,5})d)?(?:(\d{1,6})h)?(?:(\d{1,7})(?:min|m))?(?:(\d{1,9})s)?")
_ON_A_CLOCK = re.compile(r"([-+]?)()(\d{1,3}):([0-5]\d)(?::([0-5]\d))?")
_SAME = timedelta(seconds=60)


@dataclass(frozen=True, kw_only=True)
class Clock:
    """How a camera's clock ran against another camera's or a track's, for one stretch of a trip."""

    camera: str
    reference: str
    is_track: bool
    ahead: timedelta  # of the reference's local time
    first: datetime  # by the camera's clock
    last: datetime
    matching_scenes: int
    used: bool = True  # False: only the track's hours and pauses suggest it

    def __str__(self) -> str:
        proof = f"{self.matching_scenes} matching scene{'s' * (self.matching_scenes != 1)}"
        if not self.matching_scenes:
            proof = "by its hours and pauses" if self.is_track else "as it was told or assumed"
        if not self.used:
            option = f'--clock "{self.camera}={option_text(self.ahead)}"'
            return f"{self.camera} is not shown to fit {self.reference}. If it was there, {option} looks likely"
        if abs(self.ahead) < _SAME:
            return f"{self.camera} keeps the same time as {self.reference} ({proof})"
        way = "ahead of" if self.ahead > timedelta() else "behind"
        return f"{self.camera} runs {span_text(abs(self.ahead))} {way} {self.reference} ({proof})"


def span_text(span: timedelta) -> str:
    """As in "6 h 04 min"."""
    hours, minutes = divmod(round(span.total_seconds() / 60), 60)
    days, hours = divmod(hours, 24) if hours >= 48 else (0, hours)
    if not days and not hours:
        return f"{minutes} min" if span >= _SAME else f"{span.seconds} s"
    return f"{f'{days:,} days ' if days else ''}{hours} h {minutes:02} min"


def option_text(ahead: timedelta) -> str:
    hours, minutes = divmod(round(abs(ahead).total_seconds() / 60), 60)
    return ("-" if ahead < timedelta() and hours + minutes else "+") + (
        f"{hours}h" * bool(hours) + f"{minutes}m" * bool(minutes) or "0s"
    )


def parse_span(text: str) -> timedelta:
    """From +1h30m, -45s, 2d, -6:04 or 0."""
    tidy = "".join(text.lower().replace("\u2212", "-").split())
    if tidy in ("0", "+0", "-0"):
        return timedelta()
    found = _SPAN.fullmatch(tidy) or _ON_A_CLOCK.fullmatch(tidy)
    if not found or not any(found.groups()[1:]):
        raise ValueError(f"{text!r} is not a time such as +1h30m, -45s or 0")
    days, hours, minutes, seconds = (int(each or 0) for each in found.groups()[1:])
    return (-1 if found[1] == "-" else 1) * timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
