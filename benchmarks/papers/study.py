"""What the experiments share: features, words, an index in memory, and how a ranking is judged."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from placeprint import Library
from placeprint.core.errors import PlaceprintError
from placeprint.core.workers import in_parallel
from placeprint.evaluation.metrics import average_recognition_rate
from placeprint.evaluation.truth import Query
from placeprint.index.packing import PHRASES, Kind, Postings, terms_of
from placeprint.index.vocabulary import Assignment, Vocabulary
from placeprint.search.phrase_scores import Scores
from placeprint.search.places import vote
from placeprint.store.features import load_features
from placeprint.vision.features import Features

from .pictures import Look, look_at

Hits = NDArray[np.bool_]  # (queries,) whether each was answered rightly


class Study:
    """Pictures are numbered in one run: the library's photos, then the queries. Scores are keyed by those numbers."""

    def __init__(self, library: Library, queries: Sequence[Query], query_features: Sequence[Features]) -> None:
        self.library, self.queries, self.photos = library, queries, list(library.photos())
        with library.snapshot() as snapshot:
            if snapshot is None:
                raise PlaceprintError("The library is empty.")
            self.vocabulary = snapshot.vocabulary
            stored = load_features(snapshot.connection, [photo.id for photo in self.photos])
        self.features = [*(stored[photo.id] for photo in self.photos), *query_features]
        self.asked = range(len(self.photos), len(self.features))
        self.set_of = np.array([query.set_name for query in queries])
        self.sets = sorted({query.set_name for query in queries})

    @cached_property
    def assignments(self) -> list[Assignment]:
        return self.assign(self.vocabulary)

    def assign(self, vocabulary: Vocabulary) -> list[Assignment]:
        return [vocabulary.assign(each.keypoints.vectors) for each in self.features]

    @cached_property
    def looks(self) -> list[Look]:
        paths = [*(Path(photo.path) for photo in self.photos), *(query.path for query in self.queries)]
        return list(in_parallel(lambda at: look_at(paths[at], self.features[at].keypoints.size), range(len(paths))))

    def rank(
        self, kind: Kind, postings: Sequence[Postings], score: Callable[[Postings, Postings], Scores]
    ) -> list[Scores]:
        """Index the photos' postings, and score each query's against them."""
        index = Index(kind, postings[: len(self.photos)])
        return [score(postings[at], index.sharing(postings[at])) for at in self.asked]

    def hits(self, rankings: Iterable[Scores], k: int = 1) -> Hits:
        """Whether the vote of the k best matches is right."""

        def is_right(query: Query, scores: Scores) -> bool:
            matches = [self.photos[at].as_match(score) for at, score in list(scores.items())[:k]]
            return bool(matches) and query.accepts(vote(matches)[0])

        return np.array([is_right(*pair) for pair in zip(self.queries, rankings, strict=True)])

    def mean(self, hits: Hits, sets: Iterable[str] | None = None) -> float:
        """The mean over sets of the percentage right."""
        return float(np.mean([100 * hits[self.set_of == name].mean() for name in sets or self.sets]))

    def gain(self, hits: Hits, over: Hits, sets: Sequence[str] | None = None) -> str:
        """The difference of the means, with its 95% interval over the paired queries."""
        sets = sets or self.sets
        parts = [100 * (hits.astype(float) - over)[self.set_of == name] for name in sets]
        margin = 1.96 * np.sqrt(sum(part.var() / len(part) for part in parts)) / len(sets)
        return f"{self.mean(hits, sets) - self.mean(over, sets):+.1f} ± {margin:.1f}"

    def recognition_rate(self, hits: Hits, set_name: str) -> float | None:
        chosen = np.flatnonzero(self.set_of == set_name).tolist()
        return average_recognition_rate([self.queries[at] for at in chosen], hits[chosen].tolist())


class Index:
    """Stands in for the database's join, so that a sweep need not write each variant's postings to it."""

    def __init__(self, kind: Kind, photos: Sequence[Postings]) -> None:
        self._kind = kind
        postings = kind.join(list(photos))
        keys = self._keys_of(postings)
        order = np.argsort(keys, kind="stable")
        self._postings, self._keys = postings.take(order), keys[order]

    def sharing(self, query: Postings) -> Postings:
        """The postings of the query's words or phrases."""
        keys = np.unique(self._keys_of(query))
        starts = np.searchsorted(self._keys, keys)
        counts = np.searchsorted(self._keys, keys, "right") - starts
        rows: NDArray[np.intp] = np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)
        return self._postings.take(rows)

    def _keys_of(self, postings: Postings) -> NDArray[np.uint32]:
        terms = terms_of(postings)
        return np.asarray(terms << 8 | postings["members"], np.uint32) if self._kind is PHRASES else terms
