"""Time as evidence: where a camera was between two anchors, its photos that have both a time and a position."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise

from ..core.answers import WIDEST_RADIUS_M
from ..core.earth import Position, mean_position, metres_between
from ..library.library import Photo

LONGEST_GAP = timedelta(minutes=30)
LONGEST_WALK_M = 1000
GPS_ERROR_M = 20

# In metres a second.
_WALKING = 1.4
_FASTEST_WALKING = 2.0
_FASTEST_DRIVING = 60.0
# Whoever got there briskly may have been brisker still, and made a detour.
_DETOUR = 1.25
# Between tall houses a fix can jump this far while the camera stands still.
_GPS_JUMP_M = 100
_DOUBTED_FOR = timedelta(minutes=15)

# A scan's time tells when the print was scanned. The names are those of flatbeds, film scanners and minilabs.
_SCANNER = re.compile(r"scan|perfection|fastfoto|opticfilm|plustek|noritsu|pakon|frontier|\bsp-?\d000\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Anchor:
    photo: Photo
    taken_at: datetime
    position: Position

    @property
    def error_m(self) -> float:
        """A receiver that states less than GPS_ERROR_M flatters itself."""
        return max(GPS_ERROR_M, self.photo.error_m or 0)


@dataclass(frozen=True, kw_only=True)
class Leg:
    """The camera's way from one anchor to a later one."""

    start: Anchor
    end: Anchor

    @property
    def duration(self) -> timedelta:
        return self.end.taken_at - self.start.taken_at

    @property
    def metres(self) -> float:
        return metres_between(self.start.position, self.end.position)

    def faster_than(self, speed: float, *, slack_m: float) -> bool:
        return self.metres - slack_m > speed * self.duration.total_seconds()


@dataclass(frozen=True, kw_only=True)
class Interpolation:
    leg: Leg
    share: float  # of the leg's duration that had passed, 0 to 1

    @property
    def position(self) -> Position:
        return mean_position([self.leg.start.position, self.leg.end.position], [1 - self.share, self.share])

    @property
    def radius_m(self) -> float:
        """No walker who left one anchor and reached the other on time can have been further from `position`.

        With `reach` metres of walking in all, the walker is within share * reach of the start and (1 - share) * reach
        of the end. Stewart's theorem turns these two bounds into one on the distance from the point between.
        That point is itself off by each anchor's error, in proportion.
        """
        start, end = self.leg.start, self.leg.end
        # Coarse fixes leave open how far apart the anchors truly were, and so how much time there was to stray.
        doubt = start.error_m + end.error_m - 2 * GPS_ERROR_M
        straight = max(0.0, self.leg.metres - doubt)
        reach = max(_WALKING * self.leg.duration.total_seconds(), _DETOUR * self.leg.metres)
        stray = math.sqrt(self.share * (1 - self.share) * (reach**2 - straight**2))
        # Some cameras record whole minutes, so one "moment" can hold a minute's walk.
        if start.taken_at.second == end.taken_at.second == 0:
            stray = max(stray, 60 * _WALKING)
        return math.ceil(start.error_m + self.share * (end.error_m - start.error_m) + stray)

    @property
    def confidence(self) -> float:
        """A rule, not a fit: 0.95 falling to 0.7, since a longer wait leaves more room for a ride or a wrong clock."""
        return round(0.95 - 0.25 * self.radius_m / WIDEST_RADIUS_M, 3)


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """The photo lies between two anchors that are minutes apart, and they still do not tell where."""

    reason: str
    contradicted: bool = False  # the anchors are in doubt, and so is any earlier estimate from them


class Tracks:
    """Each camera's anchors in order of time. A look-up is a binary search."""

    def __init__(self, photos: Iterable[Photo]) -> None:
        self._anchors: dict[str | None, list[Anchor]] = defaultdict(list)
        # A fix too coarse for any estimate must not stand between two sound ones, nor contradict them.
        for photo in (each for each in photos if (each.error_m or 0) < WIDEST_RADIUS_M):
            if photo.camera and photo.taken_at and (position := photo.position) and _is_set(photo.taken_at):
                self._anchors[photo.camera].append(Anchor(photo=photo, taken_at=photo.taken_at, position=position))
        for anchors in self._anchors.values():
            anchors.sort(key=lambda anchor: (anchor.taken_at, anchor.photo.id))
        self._contradictions = {camera: sorted(_contradictions(track)) for camera, track in self._anchors.items()}

    def at(self, camera: str | None, taken_at: datetime | None) -> Interpolation | Refusal | None:
        """None if time says nothing about this photo."""
        if camera is None or taken_at is None or not _is_set(taken_at) or _SCANNER.search(camera):
            return None
        leg = _leg_round(self._anchors.get(camera, ()), taken_at)
        if leg is None:
            return None
        doubts = self._contradictions[camera]
        # Differences of times, since adding to a nonsense date such as the year 9999 would overflow.
        nearest = bisect_left(doubts, -_DOUBTED_FOR, key=lambda doubt: doubt - leg.start.taken_at)
        if nearest < len(doubts) and doubts[nearest] - leg.end.taken_at <= _DOUBTED_FOR:
            return Refusal(reason="this camera's positions round that time contradict each other", contradicted=True)
        if leg.metres > LONGEST_WALK_M or leg.faster_than(_FASTEST_WALKING, slack_m=2 * GPS_ERROR_M):
            return Refusal(reason="the photos before and after are more than a short walk apart")
        between = Interpolation(leg=leg, share=(taken_at - leg.start.taken_at) / leg.duration)
        if between.radius_m > WIDEST_RADIUS_M:
            return Refusal(reason="the photos before and after leave too much time to stray")
        return between


def _is_set(taken_at: datetime) -> bool:
    """Midnight sharp stands for a date alone, and a clock that lost its battery restarts on New Year's night."""
    return taken_at.time() != time.min and (taken_at.month, taken_at.day, taken_at.hour) != (1, 1, 0)


def _leg_round(anchors: Sequence[Anchor], taken_at: datetime) -> Leg | None:
    """A photo in the same second as an anchor lies on two legs, and takes the shorter."""
    ends = (search(anchors, taken_at, key=lambda anchor: anchor.taken_at) for search in (bisect_left, bisect_right))
    legs = (Leg(start=anchors[end - 1], end=anchors[end]) for end in ends if 0 < end < len(anchors))
    return min((leg for leg in legs if leg.duration <= LONGEST_GAP), key=lambda leg: leg.duration, default=None)


def _contradictions(anchors: Sequence[Anchor]) -> Iterator[datetime]:
    """The times at which the track cannot be one camera's: two of one model without serial numbers, or a bad clock."""
    legs = (Leg(start=start, end=end) for start, end in pairwise(anchors))
    rides = [
        leg for leg in legs if leg.duration <= LONGEST_GAP and leg.faster_than(_FASTEST_WALKING, slack_m=_GPS_JUMP_M)
    ]
    for ride in rides:
        if ride.faster_than(_FASTEST_DRIVING, slack_m=_GPS_JUMP_M):
            yield from (ride.start.taken_at, ride.end.taken_at)
    # Two cameras in one town look like one that keeps dashing there and back.
    for there, back in pairwise(rides):
        both = Leg(start=there.start, end=back.end)
        if both.duration <= LONGEST_GAP and both.metres < min(there.metres, back.metres) / 2:
            yield from (there.start.taken_at, back.end.taken_at)
