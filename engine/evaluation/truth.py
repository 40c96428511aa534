"""Queries whose right answer is known."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..core.answers import Whereabouts
from ..core.earth import EARTH_RADIUS_M, Position, metres_between
from ..core.errors import PhotoError
from ..library.library import Photo
from ..photos.manifest import place_name, read_manifest
from ..search.places import ELSEWHERE_M

TOLERANCE_M = 25.0


@dataclass(frozen=True, kw_only=True)
class Query:
    path: Path
    set_name: str = ""
    accepted: frozenset[str] = frozenset()  # the right places
    position: Position | None = None
    tolerance_m: float = TOLERANCE_M
    known: bool = True  # False: the library does not show it, so the answer should be "unknown"

    def accepts(self, guess: Whereabouts) -> bool:
        """Names decide when both sides have one, unless the positions are far apart. Otherwise distance does."""
        here, there = self.position, guess.position
        metres = metres_between(here, there) if here and there else None
        if self.accepted and guess.place is not None:
            return guess.place in self.accepted and (metres or 0) <= max(self.tolerance_m, ELSEWHERE_M)
        return metres is not None and metres <= self.tolerance_m


def read_queries(manifest: Path, tolerance_m: float = TOLERANCE_M) -> list[Query]:
    """A manifest's rows, with the further columns `accept` and `set`. One bad line refuses it all."""
    try:
        rows = read_manifest(manifest)
    except PhotoError as error:
        raise PhotoError(f"{manifest}: {error}") from error
    queries = []
    for row in rows:
        accepted = frozenset(filter(None, [row.place, *map(place_name, row.extra.get("accept", "").split("|"))]))
        queries.append(
            Query(
                path=row.path,
                set_name=row.extra.get("set", ""),
                accepted=accepted,
                position=row.position,
                tolerance_m=tolerance_m,
                known=bool(accepted or row.position),
            )
        )
    return queries


class Neighbourhood:
    """Finds which of some positions lie near another."""

    def __init__(self, positions: Sequence[Position | None]) -> None:
        self._indices = np.flatnonzero([position is not None for position in positions])
        self._tree = KDTree(np.reshape([each.unit_vector() for each in positions if each], (-1, 3)))

    def within(self, centre: Position, metres: float) -> NDArray[np.intp]:
        chord = 2 * np.sin(min(np.pi, metres / EARTH_RADIUS_M) / 2)
        return np.asarray(self._indices[self._tree.query_ball_point(centre.unit_vector(), chord)], np.intp)


class RightPhotos:
    """Finds the library photos that would be a right answer to a query."""

    def __init__(self, photos: Sequence[Photo]) -> None:
        self._photos = photos
        self._neighbourhood = Neighbourhood([photo.position for photo in photos])
        self._by_place: dict[str | None, list[Photo]] = defaultdict(list)
        for photo in photos:
            self._by_place[photo.place].append(photo)

    def of(self, query: Query) -> Iterator[Photo]:
        """One that fits by name and by distance comes twice."""
        near = self._neighbourhood.within(query.position, query.tolerance_m) if query.position else ()
        named = (self._by_place.get(place, ()) for place in query.accepted)
        return filter(query.accepts, chain(*named, (self._photos[at] for at in near)))
