"""Fits the weights of the score, the confidence and the radius."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from placeprint.core.answers import MIN_CONFIDENCE
from placeprint.core.earth import metres_between
from placeprint.evaluation.truth import TOLERANCE_M, Query
from placeprint.search.confidence import confidence_cues
from placeprint.search.places import ELSEWHERE_M
from placeprint.search.positions import blend_positions, least_radius, radius_cues, views_of
from placeprint.search.ranking import Ranked, rank, reranked, weighted
from placeprint.search.weights import Cues, Weights

from .regression import Vector, logistic_loss, quantile_loss, regress
from .splits import Kind
from .trials import Setting, Trial


@dataclass(frozen=True, kw_only=True)
class Model:
    """The cues that each of the weights' parts uses."""

    score: Sequence[str]
    position: Sequence[str]
    name: Sequence[str]
    radius: Sequence[str]


WITH_MODEL = Model(
    score=("embedding", "patches", "inliers"),
    position=(
        *("constant", "lead", "far_lead", "far_photos", "explained", "beyond_chance", "one_object"),
        *("background", "embedding"),
    ),
    name=(
        "constant",
        "score",
        "far_lead",
        "far_photos",
        "other_view",
        "unusual",
        "beyond_chance",
        "background",
        "rival_inliers",
    ),
    radius=("constant", "consistent", "spacing", "proven_lead"),
)
_BY_KEYPOINTS = ("constant", "consistent", "inliers", "lead", "far_photos")
WITHOUT_MODEL = Model(score=("consistent",), position=_BY_KEYPOINTS, name=_BY_KEYPOINTS, radius=WITH_MODEL.radius)

# How much a trial counts. Most questions are put to a whole library.
_COUNTS = {Setting.WHOLE: 1.0, Setting.SMALL: 0.4, Setting.ABSENT: 0.4, Setting.GAP: 0.25}
_COUNTS |= {Setting.LOOK_ALIKES: 0.2, Setting.ONE_PLACE: 0.2, Setting.FURTHER_ON: 0.4}
# There are few of these beside the albums, which are asked both ways round.
_FEW = {Kind.STREETS: 2, Kind.RENDERED: 3}
# Those put to a whole library, if it holds their place and if it does not.
_WHOLE, _ABSENT_LANDMARK = _FEW | {Kind.ALBUM: 2, Kind.LANDMARKS: 3}, 5
_INSIDE_RADIUS = 0.9

Measured = tuple[Trial, list[Ranked]]


def measure(trials: Sequence[Trial]) -> list[Measured]:
    """The candidates' cues, which no weight changes."""
    return [(trial, rank(trial.evidence, {})) for trial in trials if trial.evidence.candidates and not trial.placeless]


def fit(measured: Sequence[Measured], model: Model, start: Weights) -> Weights:
    score = _fit_score([each for each in measured if each[0].setting == Setting.WHOLE], model.score)
    rows = [
        (trial, ranked := reranked(candidates, score), confidence_cues(ranked, trial.evidence))
        for trial, candidates in measured
    ]
    placed = [row for row in rows if row[1][0].candidate.photo.position]
    named = [row for row in rows if not row[1][0].candidate.photo.position]
    # The photos from a little way off were picked for being right, so they can teach only the radius.
    position = _fit_confidence([row for row in placed if row[0].setting != Setting.FURTHER_ON], model.position)
    located = [row for row in placed if expit(weighted(row[2], position)) >= MIN_CONFIDENCE]
    return replace(
        start,
        score=score,
        position=position,
        name=_fit_confidence(named, model.name),
        radius=_fit_radius(located, model.radius),
    )


def _fit_score(measured: Sequence[Measured], names: Sequence[str]) -> Cues:
    """A softmax over each query's candidates, which puts as much as it can on the right ones."""
    rights = [[_strictly(trial).accepts(each.candidate.photo) for each in ranked] for trial, ranked in measured]
    usable = [(trial, ranked, right) for (trial, ranked), right in zip(measured, rights, strict=True) if any(right)]
    _require(usable, "the score")
    shape = len(usable), max(len(ranked) for _, ranked, _ in usable)
    cues, real, right = np.zeros((*shape, len(names))), np.zeros(shape, bool), np.zeros(shape, bool)
    for row, (_, ranked, flags) in enumerate(usable):
        cues[row, : len(ranked)] = _matrix([each.cues for each in ranked], names)
        real[row, : len(ranked)], right[row, : len(ranked)] = True, flags
    # Each set of landmarks counts a third as much as the albums or the streets.
    groups = [(t.split.kind, t.query.set_name if t.split.kind == Kind.LANDMARKS else "") for t, _, _ in usable]
    sizes = Counter(groups)
    counts = np.array([(3 if group[0] in (Kind.ALBUM, Kind.STREETS) else 1) / sizes[group] for group in groups])
    counts *= len(usable) / counts.sum()

    def loss(sums: Vector) -> tuple[float, Vector]:
        shares, rightful = (softmax(np.where(among, sums.reshape(shape), -np.inf), axis=1) for among in (real, right))
        lost = -np.log((shares * right).sum(axis=1) + 1e-300)
        return float(counts @ lost), (counts[:, None] * (shares - rightful)).ravel()

    return regress(cues.reshape(-1, len(names)), names, loss, rising=True)


def _fit_confidence(rows: Sequence[tuple[Trial, list[Ranked], Cues]], names: Sequence[str]) -> Cues:
    """Logistic regression on whether the best match is right."""
    right = np.array([trial.query.accepts(ranked[0].candidate.photo) for trial, ranked, _ in rows], bool)
    _require(right[right], "right matches' confidence")
    _require(right[~right], "wrong matches' confidence")
    counts = np.array([_count(trial) for trial, _, _ in rows])

    return regress(_matrix([cues for _, _, cues in rows], names), names, logistic_loss(right, counts), rising=True)


def _fit_radius(rows: Sequence[tuple[Trial, list[Ranked], Cues]], names: Sequence[str]) -> Cues:
    """Quantile regression: nine in ten located queries lie within the radius."""
    cues, logs, weights, covered = [], [], [], []
    for trial, ranked, known in rows:
        spot, _ = blend_positions(views := views_of(ranked))
        if trial.query.position and spot.position and trial.split.kind != Kind.RENDERED:
            cues.append(radius_cues(views, known))
            logs.append(math.log(1 + (metres := metres_between(trial.query.position, spot.position))))
            covered.append(metres <= least_radius(spot, views))
            weights.append(_count(trial))
    _require(cues, "the radius")
    counts = np.array(weights)

    fitted = regress(_matrix(cues, names), names, quantile_loss(np.array(logs), counts, _INSIDE_RADIUS))
    # No radius is below its least, which takes in some more. The constant gives that share back.
    excess = np.where(covered, -np.inf, np.array(logs) - [weighted(each, fitted) for each in cues])
    shift = float(np.quantile(excess, _INSIDE_RADIUS, weights=counts, method="inverted_cdf"))
    return fitted | {"constant": round(fitted["constant"] + max(shift, -1), 3)}


def _count(trial: Trial) -> float:
    if trial.setting == Setting.WHOLE:
        return _WHOLE[trial.split.kind] if trial.query.known else _ABSENT_LANDMARK
    return _COUNTS[trial.setting] * _FEW.get(trial.split.kind, 1)


def _strictly(trial: Trial) -> Query:
    """The ranking should prefer the nearest of the photos that would do."""
    return replace(trial.query, tolerance_m=TOLERANCE_M if trial.split.kind == Kind.STREETS else ELSEWHERE_M)


def _require(rows: Sequence[object] | NDArray[np.bool_], what: str) -> None:
    if not len(rows):
        raise ValueError(f"no trial is of use for fitting {what}")


def _matrix(rows: Sequence[Cues], names: Sequence[str]) -> Vector:
    return np.array([[row[name] for name in names] for row in rows])
