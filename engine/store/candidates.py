"""The queries that gather a search's candidates, all from one snapshot of the library."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..answers import Search
from ..earth import EARTH_RADIUS_M
from .features import unpack_embedding
from .packing import Kind, Postings, distinct_terms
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
NEAREST_EMBEDDINGS = """
    SELECT photo_id, embedding FROM placeprint.embeddings JOIN placeprint.photos ON id = photo_id
    WHERE segment_id IS NOT NULL AND photo_id <> ALL (%(ids)s::integer[])
    ORDER BY embedding <#> %(embedding)s::halfvec LIMIT %(count)s
"""
# Adding zero keeps the planner off the HNSW index, which would give up before it found the few allowed photos.
_NEAREST_ALLOWED = """
    SELECT photo_id, embedding FROM placeprint.embeddings WHERE photo_id = ANY (%(ids)s::integer[])
    ORDER BY (embedding <#> %(embedding)s::halfvec) + 0 LIMIT %(count)s
"""
_WITHIN = """
    SELECT id FROM placeprint.labels JOIN placeprint.photos ON id = photo_id
    WHERE segment_id IS NOT NULL AND latitude BETWEEN %(latitude)s - %(degrees)s AND %(latitude)s + %(degrees)s
      AND sind((latitude - %(latitude)s) / 2) ^ 2
          + cosd(latitude) * cosd(%(latitude)s) * sind((longitude - %(longitude)s) / 2) ^ 2
          <= sind(%(degrees)s / 2) ^ 2
"""
_NO_LIMIT = 2**31 - 1


class Snapshot:
    """The part of the library that a search may see."""

    def __init__(self, connection: Connection, stored: StoredVocabulary, search: Search) -> None:
        self.connection = connection
        self.vocabulary = stored.vocabulary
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

    def look_alikes(self, embedding: NDArray[np.float32], count: int) -> dict[int, NDArray[np.float32]]:
        """The nearest embeddings by their photos' ids, nearest first."""
        # An HNSW scan returns at most ef_search rows unless it may go on when a filter has dropped some.
        # In a large graph, a narrow search misses the small clusters, which are the rare places.
        breadth = min(1000, max(200, self.photos // 50))
        self.connection.execute(f"SET LOCAL hnsw.ef_search = {breadth}; SET LOCAL hnsw.iterative_scan = strict_order")
        parameters = {
            "ids": integers(self._search.excluded if self.allowed is None else self.allowed),
            "embedding": "[" + ",".join(f"{value:.5f}" for value in embedding.tolist()) + "]",
            "count": count,
        }
        query = NEAREST_EMBEDDINGS if self.allowed is None else _NEAREST_ALLOWED
        rows = self.connection.execute(query, parameters, binary=True)
        return {photo_id: unpack_embedding(data) for photo_id, data in rows}

    @cached_property
    def allowed(self) -> list[int] | None:
        """The ids of the photos in the search's circle, or None if it has none."""
        near, within_km = self._search.near, self._search.within_km
        if near is None or within_km is None:
            return None
        degrees = min(180.0, math.degrees(1000 * within_km / EARTH_RADIUS_M))
        circle = {"latitude": float(near.latitude), "longitude": float(near.longitude), "degrees": degrees}
        return [each for (each,) in self.connection.execute(_WITHIN, circle) if each not in self._search.excluded]
