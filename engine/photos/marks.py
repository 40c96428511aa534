"""The mark that tells placeprint's estimates from positions that a camera or a person gave.

The mark is kept in GPSProcessingMethod and repeats the estimated position. Programs that move a position leave that
tag alone, so a position that no longer agrees with its mark is the user's own.
"""

import re

from ..earth import Position, metres_between

ESTIMATE_MARK = "placeprint estimate"

# Programs round a position when they save it again.
_ROUNDING_M = 1.0
_MARKED_POSITION = re.compile(ESTIMATE_MARK + r" (-?\d+\.\d+) (-?\d+\.\d+)")


def estimate_mark(position: Position) -> str:
    """The GPSProcessingMethod to write beside an estimated position."""
    return f"{ESTIMATE_MARK} {position.latitude:.7f} {position.longitude:.7f}"


def is_mark_of(mark: str, position: Position) -> bool:
    marked = _MARKED_POSITION.search(mark)
    try:
        return bool(marked and metres_between(Position(*map(float, marked.groups())), position) <= _ROUNDING_M)
    except ValueError:
        return False


def is_bare_mark(mark: str) -> bool:
    """A mark without a position, which speaks for whatever position stands beside it."""
    return mark.strip().endswith(ESTIMATE_MARK)
