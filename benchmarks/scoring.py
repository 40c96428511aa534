"""Puts the benchmarks' answers to the product's scorer, and prints its figures."""

from collections.abc import Iterable, Sequence

from placeprint import Answer, Library, Search
from placeprint.core.workers import in_parallel
from placeprint.evaluation import Report, Trial
from placeprint.evaluation.run import try_query
from placeprint.evaluation.truth import Query
from placeprint.vision.features import Features

from .extracted import fresh

_DEFAULTS = Search()


def report_of(queries: Iterable[Query], answers: Iterable[Answer], search: Search = _DEFAULTS) -> Report:
    """For answers that did not come from `try_query`."""
    pairs = zip(queries, answers, strict=True)
    return Report(search=search, trials=[Trial(query=q, guess=a, threshold=search.threshold) for q, a in pairs])


def evaluate_features(library: Library, queries: Sequence[Query], features: Sequence[Features]) -> Report:
    """As `placeprint evaluate`, without extracting again."""
    tried = in_parallel(
        lambda at: try_query(library, queries[at], fresh(features[at]), [_DEFAULTS]), range(len(queries))
    )
    return Report(search=_DEFAULTS, trials=[trial for [trial] in tried])


def accuracy(report: Report) -> dict[str, float | None]:
    """Top-1 for each set that the library shows, and the figures that sum them up."""
    return {name: figures.recall_1 for name, figures in report.sets.items() if figures.known} | {
        "mean top-1": report.mean_recall_1,
        "mean right": report.mean_right,
        "precision": report.overall.precision,
        "unknown located": report.overall.unknown_located,
    }
