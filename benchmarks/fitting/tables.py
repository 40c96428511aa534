"""The figures that `fit_fusion` prints."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from placeprint import Answer, Search
from placeprint.evaluation import Report, metrics
from placeprint.evaluation.metrics import figures_of, percent
from placeprint.evaluation.truth import TOLERANCE_M
from placeprint.search.evidence import Evidence
from placeprint.search.fusion import judge
from placeprint.search.weights import Weights

from ..tables import table_row
from .splits import ELSEWHERE, Kind
from .trials import Setting, Trial

Judged = list[tuple[Trial, metrics.Trial]]

COLUMNS = (
    *("albums: right", "wrong", "worst album", "elsewhere", "in radius", "radius, m", "sure", "sure and right"),
    *("small albums: right", "wrong", "streets: top-1", "right", "over 300 m", "in radius"),
    *("landmarks: top-1", "right", "precision", "unknown", "rendered: wrong"),
)
_SURE = 0.95


def judged(trials: Iterable[Trial], weights: Weights) -> Judged:
    def guess(trial: Trial) -> Answer:
        answer = judge(trial.evidence, weights).answer(Search(min_confidence=0))
        return Answer(status="unknown", matches=answer.matches) if trial.placeless else answer

    return [(each, metrics.Trial(query=each.query, guess=guess(each), threshold=Search().threshold)) for each in trials]


def all_stays(evidence: Evidence) -> Evidence:
    """As if nothing could move."""
    layout = replace(evidence.layout, stays=np.ones_like(evidence.layout.stays))
    candidates = [replace(each, stays=np.ones_like(each.stays)) for each in evidence.candidates]
    return replace(evidence, layout=layout, candidates=candidates)


def summary_row(name: str, results: Judged) -> str:
    def chosen(kind: Kind, setting: Setting = Setting.WHOLE) -> Judged:
        return [(t, r) for t, r in results if (t.split.kind, t.setting, t.split.swapped) == (kind, setting, False)]

    albums = [(trial, result) for trial, result in chosen(Kind.ALBUM) if trial.query.set_name != ELSEWHERE]
    hidden, small = [result for _, result in albums], [result for _, result in chosen(Kind.ALBUM, Setting.SMALL)]
    sure = [each for each in hidden if each.located and each.guess.confidence >= _SURE]
    streets = [result for _, result in chosen(Kind.STREETS)]
    exact = figures_of([replace(each, query=replace(each.query, tolerance_m=TOLERANCE_M)) for each in streets])
    landmarks = Report(search=Search(), trials=[result for _, result in chosen(Kind.LANDMARKS)])
    by_album = [
        figures_of([r for t, r in albums if t.split.name == name]) for name in {t.split.name for t, _ in albums}
    ]
    overall, in_small = figures_of(hidden), figures_of(small)
    figures = [
        *(overall.right, overall.wrong, max(each.wrong or 0 for each in by_album)),
        percent(result.located for trial, result in chosen(Kind.ALBUM) if trial.query.set_name == ELSEWHERE),
        _in_radius(hidden),
        statistics.median([each.guess.radius_m or 0 for each in hidden if each.located] or [0]),
        100 * len(sure) / len(hidden),
        figures_of(sure).precision,
        *(in_small.right, in_small.wrong),
        *(exact.recall_1, exact.right, figures_of(streets).wrong, _in_radius(streets)),
        *(
            landmarks.mean_recall_1,
            landmarks.mean_right,
            landmarks.overall.precision,
            landmarks.overall.unknown_located,
        ),
        figures_of([result for _, result in chosen(Kind.RENDERED)]).wrong,
    ]
    return table_row([name, *figures])


def calibration_rows(results: Judged) -> Iterator[str]:
    """The share of guesses that are right, by confidence, for each kind of photos."""
    for low, high in pairwise((0, 0.25, 0.5, 0.75, 0.9, _SURE, 1)):
        inside = [(t, r) for t, r in results if t.setting == Setting.WHOLE and low <= r.guess.confidence < high]
        groups = (
            [result.guessed_right for trial, result in inside if trial.split.kind == kind]
            for kind in (Kind.ALBUM, Kind.STREETS, Kind.LANDMARKS)
        )
        yield f"| {low} to {high} | " + " | ".join(f"{_percent(each)} of {len(each)}" for each in groups) + " |"


def _percent(flags: Iterable[bool]) -> str:
    share = percent(flags)
    return "none" if share is None else f"{share:.0f}%"


def _in_radius(results: Sequence[metrics.Trial]) -> float | None:
    return percent(each.error_m <= (each.guess.radius_m or 0) for each in results if each.error_m is not None)
