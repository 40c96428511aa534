"""The town, state and country at a position, and the name of an area."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.answers import Answer, Area, Locality
from ..core.earth import EARTH_RADIUS_M, Position
from .settlements import Settlements, extent_m, metres_from, settlements
from .zones import zone_countries, zone_name_at

# A position further than this beyond a settlement's edge has no town.
_OUTSKIRTS_M = 15_000
# Wider than the largest city with its outskirts.
_SEARCHED_M = 60_000
# A larger settlement wins from further off, by the fourth root of its population within these bounds.
_PULL = (500, 100_000)


@dataclass(frozen=True, kw_only=True)
class Town:
    name: str
    state: str | None
    country: str
    country_code: str  # ISO 3166-1 alpha-2
    position: Position  # of its centre
    population: int


def town_at(position: Position) -> Town | None:
    """The town that a position is in or near; a city, and not its district. None at sea and in the wilderness."""
    row, is_near = _closest(position)
    return _town(int(settlements().town[row])) if row is not None and is_near else None


def towns_at(positions: Iterable[Position]) -> list[Town | None]:
    return [town_at(position) for position in positions]


def locality_at(position: Position | None) -> Locality:
    """The wilderness has a state and a country without a town. The open sea has none of them."""
    if position is None or (code := zone_countries().get(zone_name_at(position))) is None:
        return Locality()
    known = settlements()
    row, is_near = _closest(position)
    if row is None:
        return Locality(country=known.countries[code], country_code=code)
    code, state = known.states[known.state[row]]
    town = known.name(known.town[row]) if is_near else None
    return Locality(town=town, state=state, country=known.countries[code], country_code=code)


def with_town(answer: Answer) -> Answer:
    """The answer with the town, state and country of its position, or with none if it has no position."""
    return replace(answer, **vars(locality_at(answer.position)))


def area_round(position: Position, radius_m: float) -> Area:
    """The circle, named for the town that best stands for one of this size; or else for its state or country."""
    known, here = settlements(), locality_at(position)
    rows = _rows_near(known, position, radius_m + _OUTSKIRTS_M, here.country_code)
    metres = metres_from(known.vectors[rows], position.unit_vector())
    row, is_near = _closest(position)
    if row is not None and is_near:
        rows, metres = np.append(rows, known.town[row]), np.append(metres, 0)
    name = here.state or here.country
    if len(rows):
        # A town on the circle's edge needs six times the people of one at its centre, and one beyond it far more.
        share = metres / max(radius_m, 1)
        weights = np.maximum(known.population[rows], _PULL[0]) / (1 + 4 * share**2 + share**8)
        name = known.name(rows[weights.argmax()])
    return Area(position.latitude, position.longitude, radius_m, name)


def _town(row: int) -> Town:
    known = settlements()
    code, state = known.states[known.state[row]]
    return Town(
        name=known.name(row),
        state=state,
        country=known.countries[code],
        country_code=code,
        position=known.position(row),
        population=int(known.population[row]),
    )


@lru_cache(maxsize=4096)
def _closest(position: Position) -> tuple[int | None, bool]:
    """The row of the settlement that the position belongs to, and whether that is near.

    Only those in its time zone count, which keeps it on the right side of every country's border.
    """
    known = settlements()
    _, start, end = known.zones.get(zone_name_at(position), ("", 0, 0))
    if start == end:
        return None, False
    first, last = _band(known, start, end, position, _SEARCHED_M)
    metres = metres_from(known.vectors[first:last], position.unit_vector())
    near = np.flatnonzero(metres <= _SEARCHED_M)
    population = known.population[first + near]
    reaches = metres[near] <= extent_m(population) + _OUTSKIRTS_M
    if not reaches.any():
        return start + int(metres_from(known.vectors[start:end], position.unit_vector()).argmin()), False
    near, pull = near[reaches], population[reaches].clip(*_PULL) ** 0.25
    return first + int(near[(metres[near] / pull).argmin()]), True


def _rows_near(known: Settlements, position: Position, metres: float, country_code: str | None) -> NDArray[np.intp]:
    """The towns within so many metres; only that country's, if one is given."""
    least = math.cos(min(math.pi, metres / EARTH_RADIUS_M))
    zone, found = zone_name_at(position), [np.empty(0, np.intp)]
    for name, (code, start, end) in known.zones.items():
        if country_code in (None, code) or name == zone:
            first, last = _band(known, start, end, position, metres)
            found.append(first + np.flatnonzero(known.vectors[first:last] @ position.unit_vector() >= least))
    rows = np.concatenate(found)
    rows = rows[known.town[rows] == rows]
    if country_code:
        states = [state for state in np.unique(known.state[rows]) if known.states[state][0] == country_code]
        rows = rows[np.isin(known.state[rows], states)]
    return rows


def _band(known: Settlements, start: int, end: int, position: Position, metres: float) -> tuple[int, int]:
    """The rows of one zone that lie no further than this to the north or south."""
    degrees = math.degrees(metres / EARTH_RADIUS_M)
    first, last = known.degrees[0, start:end].searchsorted((position.latitude - degrees, position.latitude + degrees))
    return start + int(first), start + int(last)
