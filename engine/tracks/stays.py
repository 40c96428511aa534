"""A timeline's visits, as an (m, 4) array of start, end, latitude and longitude, in order and apart."""

import numpy as np
from numpy.typing import NDArray

from .fixes import Floats, Mask, is_believable, is_fix, metres_apart
from .points import Points

_SAME_SPOT_M = 200
_ELSEWHERE_M = 1000


def believed_stays(points: Points) -> Floats:
    """A visit's place is Google's guess, so one is dropped if most of the fixes during it are elsewhere."""
    stays = _in_order(np.frombuffer(points.stays).reshape(-1, 4))
    if not len(stays):
        return stays
    seconds, latitudes, longitudes = map(np.asarray, (points.seconds, points.latitudes, points.longitudes))
    during, stay, away_m = _during(stays, seconds, latitudes, longitudes)
    # The ends of the journeys before and after repeat the guess.
    inside = (stays[stay, 0] < seconds[during]) & (seconds[during] < stays[stay, 1])
    votes = np.bincount(stay[inside], np.where(away_m[inside] > _ELSEWHERE_M, -1, 1), len(stays))
    return stays[votes >= 0]


def stayed(stays: Floats, seconds: Floats, latitudes: Floats, longitudes: Floats) -> Mask:
    """A stay holds between those of its points that are at its place. A walk through a large park is no stay."""
    at = np.full(len(seconds), -1, np.int32)
    if len(stays):
        during, stay, away_m = _during(stays, seconds, latitudes, longitudes)
        at[during] = np.where(away_m <= _SAME_SPOT_M, stay, -1)
    return np.append(False, (at[1:] >= 0) & (at[1:] == at[:-1]))


def _in_order(stays: Floats) -> Floats:
    """Of a shop in a mall, the mall is kept."""
    starts, ends, latitudes, longitudes = stays.T
    stays = stays[is_fix(latitudes, longitudes) & is_believable(starts) & is_believable(ends) & (starts <= ends)]
    stays = stays[np.lexsort((-stays[:, 1], stays[:, 0]))]
    outer: Floats = stays[stays[:, 1] > np.append(0, np.maximum.accumulate(stays[:, 1]))[:-1]]
    outer[:-1, 1] = np.clip(outer[1:, 0] - 1, outer[:-1, 0], outer[:-1, 1])
    return outer


def _during(
    stays: Floats, seconds: Floats, latitudes: Floats, longitudes: Floats
) -> tuple[Mask, NDArray[np.intp], Floats]:
    """Which points fall in a stay's time; and for each of those, the stay and the distance from its place."""
    stay = np.searchsorted(stays[:, 0], seconds, side="right") - 1
    during = (stay >= 0) & (seconds <= stays[stay, 1]) & is_fix(latitudes, longitudes)
    stay = stay[during]
    return during, stay, metres_apart(latitudes[during], longitudes[during], stays[stay, 2], stays[stay, 3])
