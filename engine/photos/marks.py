"""The mark that tells placeprint's estimates from positions that a camera or a person gave.

The mark is kept in GPSProcessingMethod and repeats the estimated position. Programs that move a position leave that
tag alone, so a position that no longer agrees with its mark is the user's own.
"""

import re
from contextlib import suppress

from ..core.earth import Position, metres_between

ESTIMATE_MARK = "placeprint estimate"

# Programs round a position when they save it again.
_ROUNDING_M = 1.0
_MARKED_POSITION = re.compile(ESTIMATE_MARK + r" (-?\d+\.\d+) (-?\d+\.\d+)")


def estimate_mark(position: Position) -> str:
    """The GPSProcessingMethod to write beside an estimated position."""
    return f"{ESTIMATE_MARK} {position.latitude:.7f} {position.longitude:.7f}"


def marks_in(text: str) -> list[str]:
    return [marked[0] for marked in _MARKED_POSITION.finditer(text)]


def is_mark_of(text: str, position: Position) -> bool:
    """Whether one of the marks in `text` names this position."""
    for latitude, longitude in _MARKED_POSITION.findall(text):
        with suppress(ValueError):
            if metres_between(Position(float(latitude), float(longitude)), position) <= _ROUNDING_M:
                return True
    return False


def is_bare_mark(mark: str) -> bool:
    """A mark without a position, which speaks for whatever position stands beside it."""
    return mark.strip().endswith(ESTIMATE_MARK)
