"""Positions, and their distances and means on the sphere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

EARTH_RADIUS_M = 6_371_009


@dataclass(frozen=True)
class Position:
    """Degrees north and east, in WGS 84."""

    latitude: float
    longitude: float

    def __post_init__(self) -> None:
        # Written so that NaN fails too.
        if not abs(self.latitude) <= 90:
            raise ValueError(f"latitude {self.latitude} is not between -90 and 90")
        if not abs(self.longitude) <= 180:
            raise ValueError(f"longitude {self.longitude} is not between -180 and 180")

    @classmethod
    def parse(cls, text: str) -> Position:
        """From LAT,LON."""
        try:
            latitude, longitude = map(float, text.split(","))
        except ValueError:
            raise ValueError(f"{text!r} is not two decimal numbers, such as 55.698,13.195") from None
        return cls(latitude, longitude)

    def unit_vector(self) -> tuple[float, float, float]:
        latitude, longitude = math.radians(self.latitude), math.radians(self.longitude)
        return math.cos(latitude) * math.cos(longitude), math.cos(latitude) * math.sin(longitude), math.sin(latitude)


def metres_between(a: Position, b: Position) -> float:
    chord = math.dist(a.unit_vector(), b.unit_vector())
    return 2 * EARTH_RADIUS_M * math.asin(min(1.0, chord / 2))


def mean_position(positions: Sequence[Position], weights: Sequence[float]) -> Position:
    """The weighted mean on the sphere, which stays right across 180° and round the poles."""
    vectors = [position.unit_vector() for position in positions]
    x, y, z = (sum(v * w for v, w in zip(axis, weights, strict=True)) for axis in zip(*vectors, strict=True))
    return Position(math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x)))
