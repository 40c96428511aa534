"""What the experiments share: features, words, an index in memory, and how a ranking is judged."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.scoring import report_of
from benchmarks.tables import Row
from placeprint import Answer, Library, Search
from placeprint.core.errors import PlaceprintError
from placeprint.core.workers import in_parallel
from placeprint.evaluation import Report
from placeprint.evaluation.truth import Query
from placeprint.index.packing import PHRASES, Kind, Postings, terms_of
from placeprint.index.vocabulary import Assignment, Vocabulary
from placeprint.search.phrase_scores import Scores
from placeprint.search.places import vote
from placeprint.store.features import load_features
from placeprint.vision.features import Features

from .pictures import Look, look_at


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

    def judge(self, rankings: Iterable[Scores], k: int = 1) -> Report:
        """Each query is answered by the vote of its k best matches."""

        def answer(scores: Scores) -> Answer:
            matches = [self.photos[at].as_match(score) for at, score in list(scores.items())[:k]]
            if not matches:
                return Answer(status="unknown")
            spot, _ = vote(matches)
            return Answer(status="located", latitude=spot.latitude, longitude=spot.longitude, place=spot.place)

        return report_of(self.queries, map(answer, rankings), Search(min_confidence=0))


def by_set(report: Report) -> Row:
    """The percentage right in each set, and their mean."""
    return {name: figures.right for name, figures in report.sets.items()} | {"mean": report.mean_right}


def within(report: Report, sets: Collection[str]) -> Report:
    return replace(report, trials=[trial for trial in report.trials if trial.query.set_name in sets])


def gain(report: Report, over: Report, sets: Collection[str] | None = None) -> str:
    """The difference of the sets' means, with its 95% interval over the paired queries."""
    pairs = list(zip(report.trials, over.trials, strict=True))
    parts = [[100 * (a.right - b.right) for a, b in pairs if a.query.set_name == name] for name in sets or report.sets]
    margin = 1.96 * np.sqrt(sum(np.var(part) / len(part) for part in parts)) / len(parts)
    return f"{np.mean([np.mean(part) for part in parts]):+.1f} ± {margin:.1f}"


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
