"""The figures that `fit_fusion` prints."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from placeprint import Answer, Search
from placeprint.evaluation import metrics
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
    exact = [replace(each, query=replace(each.query, tolerance_m=TOLERANCE_M)) for each in streets]
    landmarks = [result for _, result in chosen(Kind.LANDMARKS)]
    sets = [[each for each in landmarks if each.query.set_name == name] for name in _known_sets(landmarks)]
    figures = [
        *_right_and_wrong(hidden),
        max(percent(r.wrong for t, r in albums if t.split.name == name) for name in {t.split.name for t, _ in albums}),
        percent(result.located for trial, result in chosen(Kind.ALBUM) if trial.query.set_name == ELSEWHERE),
        _in_radius(hidden),
        statistics.median([each.guess.radius_m or 0 for each in hidden if each.located] or [0]),
        100 * len(sure) / len(hidden),
        percent(each.right for each in sure),
        *_right_and_wrong(small),
        percent(each.rank == 1 for each in exact),
        percent(each.right for each in exact),
        percent(each.wrong for each in streets),
        _in_radius(streets),
        statistics.mean(percent(each.rank == 1 for each in members) for members in sets),
        statistics.mean(percent(each.right for each in members) for members in sets),
        percent(each.right for each in landmarks if each.located),
        percent(each.located for each in landmarks if not each.query.known),
        percent(result.wrong for _, result in chosen(Kind.RENDERED)),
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
        yield f"| {low} to {high} | " + " | ".join(f"{percent(each):.0f}% of {len(each)}" for each in groups) + " |"


def percent(flags: Iterable[bool]) -> float:
    share = metrics.percent(flags)
    return float("nan") if share is None else share


def _right_and_wrong(results: Sequence[metrics.Trial]) -> tuple[float, float]:
    return percent(each.right for each in results), percent(each.wrong for each in results)


def _in_radius(results: Sequence[metrics.Trial]) -> float:
    return percent(each.error_m <= (each.guess.radius_m or 0) for each in results if each.error_m is not None)


def _known_sets(results: Sequence[metrics.Trial]) -> set[str]:
    return {each.query.set_name for each in results if each.query.known}
