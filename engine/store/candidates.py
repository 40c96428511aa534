"""The queries that gather a search's candidates, all from one snapshot of the library."""

import math
from functools import cached_property

import numpy as np

from ..core.answers import Search
from ..core.earth import EARTH_RADIUS_M, Position
from ..index.packing import Kind, Postings, distinct_terms
from ..vision.appearance import Appearance
from .transactions import Connection, integers
from .vocabularies import StoredVocabulary

# Each segment is probed at the blocks of the query's terms. Grouping by segment keeps it all on Citus's workers.
POSTINGS_JOIN = """
    SELECT string_agg(p.data, ''::bytea)
    FROM placeprint.segments s
    JOIN placeprint.postings p ON p.segment_id = s.id
    WHERE s.vocabulary_id = %(vocabulary)s AND p.kind = %(kind)s AND octet_length(p.data) <= %(longest)s
      AND p.block = ANY (ARRAY(SELECT term %% s.{kind}_blocks FROM unnest(%(terms)s::integer[]) term))
    GROUP BY s.id
"""
_IN_CIRCLE = """
    latitude BETWEEN %(latitude)s - %(degrees)s AND %(latitude)s + %(degrees)s
    AND sind((latitude - %(latitude)s) / 2) ^ 2
        + cosd(latitude) * cosd(%(latitude)s) * sind((longitude - %(longitude)s) / 2) ^ 2
        <= sind(%(degrees)s / 2) ^ 2
"""
_WITHIN = f"""
    SELECT id FROM placeprint.labels JOIN placeprint.photos ON id = photo_id
    WHERE segment_id IS NOT NULL AND {_IN_CIRCLE}
"""
_NEAREST = """
    SELECT {distance}, photo_id FROM placeprint.{table}
    JOIN placeprint.labels USING (photo_id) JOIN placeprint.photos ON id = photo_id
    WHERE segment_id IS NOT NULL AND {condition} ORDER BY {distance} LIMIT %(count)s
"""
_NO_LIMIT = 2**31 - 1
# Distances between codes are whole numbers and often tie. With a few more rows, the ids can break a tie at the end.
_SPARE_ROWS = 4

Circle = tuple[Position, float]  # its centre, and its radius in metres
Look = bytes | Appearance  # a code, or an appearance that is too coarse for one


class Snapshot:
    """The part of the library that a search may see."""

    def __init__(self, connection: Connection, stored: StoredVocabulary, search: Search) -> None:
        self.connection = connection
        self.vocabulary = stored.vocabulary
        self._codebook = stored.codebook
        self._vocabulary_id = stored.id
        self._search = search

    @cached_property
    def photos(self) -> int:
        """How many the library holds, bar the excluded."""
        [(count,)] = self.connection.execute("SELECT coalesce(sum(photos), 0) FROM placeprint.segments")
        return max(0, int(count) - len(self._search.excluded))

    def postings(self, kind: Kind, query: Postings, *, longest_block: int = _NO_LIMIT) -> Postings:
        """The blocks that hold the query's terms, other terms' postings included, bar those over so many bytes."""
        parameters = {
            "vocabulary": self._vocabulary_id,
            "kind": kind.number,
            "longest": longest_block,
            "terms": integers(distinct_terms(query).tolist()),
        }
        rows = self.connection.execute(POSTINGS_JOIN.format(kind=kind.name), parameters, binary=True)
        postings = kind.unpack(b"".join(data for (data,) in rows))
        if self.allowed is not None:
            return postings.take(np.flatnonzero(np.isin(postings["photo"], self.allowed)))
        if self._search.excluded:
            return postings.take(np.flatnonzero(~np.isin(postings["photo"], list(self._search.excluded))))
        return postings

    def look_of(self, appearance: Appearance) -> Look:
        return self._codebook.encode(appearance) if self._codebook and appearance.is_whole else appearance

    def look_alikes(self, look: Look, count: int, *, beyond: Circle | None = None) -> list[int]:
        """The ids of the photos that look most like this, best first; or of those with a position outside a circle."""
        rows = self.connection.execute(*self.look_alikes_query(look, count + _SPARE_ROWS, beyond))
        return [each for _, each in sorted(rows)[:count]]

    def look_alikes_query(self, look: Look, count: int, beyond: Circle | None = None) -> tuple[str, dict[str, object]]:
        """The statement and its parameters. It also prepares the transaction for them."""
        # An HNSW scan returns at most ef_search rows unless it may go on when a filter has dropped some.
        # In a large graph, a narrow search misses the small clusters, which are the rare places.
        breadth = min(1000, max(200, self.photos // 50))
        self.connection.execute(f"SET LOCAL hnsw.ef_search = {breadth}; SET LOCAL hnsw.iterative_scan = strict_order")
        look = look if isinstance(look, bytes) else self.look_of(look)
        if isinstance(look, bytes):
            table, distance, value = "codes", "code <~> %(look)s::varbit", "x" + look.hex()
        else:
            table, distance = "embeddings", "embedding <#> %(look)s::halfvec"
            value = "[" + ",".join(f"{each:.5f}" for each in look.embedding.tolist()) + "]"
        condition, ids = "photo_id <> ALL (%(ids)s::integer[])", integers(self._search.excluded)
        if self.allowed is not None:
            # Adding zero keeps the planner off the HNSW index, which would give up before it found the few allowed.
            condition, ids, distance = (
                "photo_id = ANY (%(ids)s::integer[])",
                integers(self.allowed),
                f"({distance}) + 0",
            )
        parameters: dict[str, object] = {"ids": ids, "look": value, "count": count}
        if beyond:
            condition, parameters = f"{condition} AND NOT ({_IN_CIRCLE})", parameters | _circle(*beyond)
        return _NEAREST.format(table=table, condition=condition, distance=distance), parameters

    @cached_property
    def allowed(self) -> list[int] | None:
        """The ids of the photos in the search's circle, or None if it has none."""
        near, within_km = self._search.near, self._search.within_km
        if near is None or within_km is None:
            return None
        inside = self.connection.execute(_WITHIN, _circle(near, 1000 * within_km))
        return [each for (each,) in inside if each not in self._search.excluded]


def _circle(centre: Position, metres: float) -> dict[str, object]:
    degrees = min(180.0, math.degrees(metres / EARTH_RADIUS_M))
    return {"latitude": float(centre.latitude), "longitude": float(centre.longitude), "degrees": degrees}
