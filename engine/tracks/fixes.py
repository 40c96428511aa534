"""Measures and checks of whole columns of points."""

import time
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from ..core.earth import EARTH_RADIUS_M

type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

DAY_S = 86_400
# Clocks that were never set count from 1970, 1980 or the end of 1989. GPS was completed in 1995.
_EARLIEST = datetime(1995, 1, 1, tzinfo=UTC).timestamp()


def metres_apart(latitudes: Floats, longitudes: Floats, to_latitudes: Floats, to_longitudes: Floats) -> Floats:
    haversine = np.sin(np.radians(to_longitudes - longitudes) / 2) ** 2
    haversine *= np.cos(np.radians(latitudes))
    haversine *= np.cos(np.radians(to_latitudes))
    haversine += np.sin(np.radians(to_latitudes - latitudes) / 2) ** 2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def is_fix(latitudes: Floats, longitudes: Floats) -> Mask:
    return (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 180) & ((latitudes != 0) | (longitudes != 0))


def is_believable(seconds: Floats) -> Mask:
    return (seconds >= _EARLIEST) & (seconds <= time.time() + 365 * DAY_S)
