"""Times and zones as cameras write them, as firmware garbles them, and as people type them."""

import re
from datetime import date, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DATES = tuple(
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-:/._ ] ?(?P<month>\d\d?)[-:/._ ] ?(?P<day>\d\d?)(?!\d)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?P<mark>[-/.:])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4})(?!\d)",
        rf"(?P<day>\d\d?)\.?[- ]{_MONTH}[-, ]+(?P<year>\d{{4}})(?!\d)",
        rf"{_MONTH} +(?P<day>\d\d?),? +(?P<year>\d{{4}})(?!\d)",
    )
)
# As C's ctime prints it, with the year last.
_CTIME = re.compile(r"[a-z]{3} +([a-z]{3} +\d\d?) +(\d\d?: ?\d\d?: ?\d\d?) +(\d{4})", re.IGNORECASE)
_CLOCKS = tuple(
    re.compile(rf"[T:_,/ ]*{digits}(?!\d|:\S)(?: *(?P<half>[AP])\.?M\b\.?)?", re.IGNORECASE | re.ASCII)
    for digits in (
        r"(?P<hour>\d\d?)(?P<mark>[-:.]) ?(?P<minute>\d\d|\d(?=(?P=mark)))"
        r"(?:(?P=mark) ?(?P<second>\d\d?)(?:[.,:](?P<part>\d+))?)?+",
        r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:[.,](?P<part>\d+))?",
    )
)
# Firmware that prints a negative number after its own plus gives `+-5:00` and `-03:-30`.
_ZONE = re.compile(
    r"(?:Z|UTC|GMT)|(?:UTC|GMT)? ?(?P<sign>\+?-|\+) ?(?P<hours>\d\d?)"
    r"(?:[:.]?-?(?P<minutes>00|15|30|45)(?::00)?|(?P<share>\.(?:0|5|75)))?(?: ?DST)?",
    re.IGNORECASE | re.ASCII,
)
_WESTMOST, _EASTMOST = timedelta(hours=-12), timedelta(hours=14)
_YEARS = range(1826, 2200)
# Where Unix, QuickTime and FAT start to count, and the date that Qualcomm's camera firmware gave every photo.
_UNSET_DAYS = {date(1970, 1, 1), date(1904, 1, 1), date(1980, 1, 1)}
_STUCK = datetime(2002, 12, 8, 12)


def clock_time(text: str) -> datetime | None:
    """A time as the clock showed it, without its zone. None if it is unset, garbled, ambiguous, or a date alone.

    A clock that restarted in 1970 or 2000 still runs, so its times are kept.
    """
    day, rest = _split(text)
    clock = _clock(rest)
    if day is None or clock is None:
        return None
    hour, minute, second = int(clock["hour"]), int(clock["minute"]), int(clock["second"] or 0)
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] in "Pp")
    if hour > 24 or minute > 59 or second > 60:
        return None
    microseconds = int((clock["part"] or "")[:6].ljust(6, "0"))
    # Android's cameras count the hours from 1 to 24, so 24:10 is ten minutes into that same date.
    since_midnight = timedelta(hours=hour % 24, minutes=minute, seconds=second, microseconds=microseconds)
    moment = datetime(day.year, day.month, day.day) + since_midnight
    # Programs fill up a date alone with midnight, and a clock that was never set stands at it.
    return moment if since_midnight and moment != _STUCK else None


def date_alone(text: str) -> date | None:
    """The date of a time that gives no usable hour, as people type it for a scan."""
    day, _ = _split(text)
    return None if clock_time(text) or day in _UNSET_DAYS or day == _STUCK.date() else day


def zone_offset(text: str) -> timedelta | None:
    """The `+02:00` or `Z` that ends a time, or stands alone. None if no place has that zone."""
    day, rest = _split(text)
    if day and (clock := _clock(rest)):
        rest = rest[clock.end() :]
    zone = _ZONE.fullmatch(rest.replace("\N{MINUS SIGN}", "-").strip())
    if not zone:
        return None
    offset = timedelta(hours=int(zone["hours"] or 0) + float(zone["share"] or 0), minutes=int(zone["minutes"] or 0))
    if (zone["sign"] or "").endswith("-"):
        # RFC 3339 has -00:00 for a zone that is not known.
        return -offset if offset and -offset >= _WESTMOST else None
    return offset if offset <= _EASTMOST else None


def with_fraction(text: str, digits: str) -> str:
    """EXIF keeps the fraction of a second in a tag of its own."""
    is_whole = re.search(r":\d\d:\d\d$", text) and digits.isascii() and digits.isdigit()
    return f"{text}.{digits}" if is_whole else text


def _split(text: str) -> tuple[date | None, str]:
    """The date that starts the text, and what follows it."""
    text = text[:100].strip()
    if ctime := _CTIME.match(text):
        text = f"{ctime[1]} {ctime[3]} {ctime[2]}"
    match = next(filter(None, (pattern.match(text) for pattern in _DATES)), None)
    if match is None:
        return None, text
    name, year, day = match["month"].lower(), int(match["year"]), int(match["day"])
    month = _MONTHS.index(name) + 1 if name in _MONTHS else int(name)
    # Everyone who writes 04.05.2019 means May. With other marks, only a number over 12 tells the order.
    if match.groupdict().get("mark", ".") != "." and day != month:
        month, day = sorted((month, day)) if max(month, day) > 12 else (0, 0)
    try:
        return date(year, month, day) if year in _YEARS else None, text[match.end() :]
    except ValueError:
        return None, text[match.end() :]


def _clock(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(text) for pattern in _CLOCKS)), None)
