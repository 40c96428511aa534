"""What the model knows of each photo, and what the user may tell it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from ...core.answers import Answer, Match
from ...core.earth import EARTH_RADIUS_M, Position

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A receiver that states less than this flatters itself.
GPS_ERROR_M = 15.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Shot:
    """One photo: with a position of its own (`tagged`), or with what its picture alone suggests."""

    path: str
    camera: str | None = None
    taken_at: datetime | None = None  # by the camera's clock
    utc_offset: timedelta | None = None
    embedding: NDArray[np.float32] | None = None  # (384,)
    tagged: Match | None = None
    error_m: float | None = None  # that its own position states
    picture: Answer | None = None  # asked with no threshold, so that a weak guess counts for what it is worth


@dataclass(frozen=True, kw_only=True)
class Hints:
    clocks: Mapping[str, timedelta] = field(default_factory=dict)  # how far a camera or a track file is ahead
    together: frozenset[str] = frozenset()  # the cameras that travelled together


def points_of(latitudes: Floats, longitudes: Floats) -> Floats:
    """(n, 3) in metres from the Earth's centre. Chords serve as distances: they differ by 0.1% at 1,000 km."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return EARTH_RADIUS_M * np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def position_of(point: Floats) -> Position:
    x, y, z = point.tolist()
    latitude, longitude = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).tolist()
    return Position(round(latitude, 7), round(longitude, 7))


def metres(a: Floats, b: Floats) -> Floats:
    """Between points, along the last axis. NaN where either is unknown."""
    return np.asarray(np.linalg.norm(a - b, axis=-1))


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + np.tanh(log_odds / 2) / 2)


def logit(chances: Floats) -> Floats:
    clipped = np.clip(chances, 1e-3, 1 - 1e-3)
    return np.asarray(np.log(clipped / (1 - clipped)))
