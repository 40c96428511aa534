"""The default method's second half: fuses the evidence into a ranking, a confidence, a position and a radius."""

import json
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from ..answers import Located
from ..earth import mean_position
from .evidence import SAME_SHOT, Evidence
from .places import SAME_PLACE_M, metres_apart, same_place
from .verdict import Verdict

Cues = dict[str, float]

# Cosines between two library photos' embeddings.
_UNLIKE, _ALIKE, _SAME_SCENE = 0.6, 0.7, 0.8
# Beyond this, two photos cannot both be right, whatever their places are called.
_ELSEWHERE_M = 300.0
# What wrong photos commonly reach. A library too small to hold any must not make a match look better.
_TYPICAL_RIVAL, _TYPICAL_BACKGROUND = 9.0, 0.13
# Unrelated facades reach this many inliers.
_CHANCE_INLIERS = 8
# A match that scores this much less counts 1/e as much in the position.
_BLEND = 1.5
# Phones' own positions are off by about this much.
_LEAST_RADIUS_M = 15.0


@dataclass(frozen=True, kw_only=True)
class Weights:
    """Fitted by benchmarks/fit_fusion.py. Each maps a cue's name to its weight; a cue without one is not used."""

    score: Cues
    confidence: Cues  # log-odds
    radius: Cues  # log metres


@dataclass(frozen=True)
class Scored:
    score: float
    evidence: Evidence


@cache
def fitted_weights(*, with_model: bool) -> Weights:
    stored = json.loads(resources.files(__package__).joinpath("weights.json").read_bytes())
    return Weights(**stored["with_model" if with_model else "without_model"])


def judge(evidence: Sequence[Evidence], library_photos: int, weights: Weights) -> Verdict:
    ranked = rank(evidence, weights.score)
    if not ranked:
        return Verdict(matches=[])
    log_odds = _weighted(confidence_cues(ranked, library_photos), weights.confidence)
    share = _share_against_look_alikes(ranked)
    spot, scatter_m = blend_positions(ranked)
    radius_m = max(_LEAST_RADIUS_M, math.exp(_weighted(radius_cues(ranked), weights.radius)), scatter_m)
    return Verdict(
        matches=[each.evidence.photo.as_match(each.score, each.evidence.inliers) for each in ranked],
        spot=spot,
        confidence=share / (1 + math.exp(-log_odds)),
        radius_m=float(round(radius_m)) if spot.position else None,
        doubt="it matches library photos of different places alike" if share < 0.7 < log_odds else Verdict.doubt,
    )


def rank(evidence: Sequence[Evidence], weights: Cues) -> list[Scored]:
    scored = [Scored(_weighted(pair_cues(each), weights), each) for each in evidence]
    return sorted(scored, key=lambda each: (-each.score, -each.evidence.phrases, each.evidence.photo.id))


def pair_cues(evidence: Evidence) -> Cues:
    """None of these depends on the rest of the library, so a score means the same at any size."""
    return {
        "embedding": evidence.similarity,
        "patches": math.sqrt(evidence.patches),
        "consistent": math.log1p(evidence.consistent / 4),
        "inliers": math.log1p((evidence.inliers or 0) / 4),
    }


def confidence_cues(ranked: Sequence[Scored], library_photos: int) -> Cues:
    """How the best match stands among the others. None is a sum, so duplicates and bursts add nothing."""
    best = ranked[0].evidence
    rivals = [each for each in ranked if each.evidence is not best and not same_place(best.photo, each.evidence.photo)]
    unlike = [each for each in rivals if _likeness(best, each.evidence) < _UNLIKE] or rivals[:1]
    other_views = [
        math.sqrt(each.evidence.patches) * min(1.0, (likeness - _ALIKE) / (_SAME_SCENE - _ALIKE))
        for each in ranked[1:]
        if _ALIKE < (likeness := _likeness(best, each.evidence)) < SAME_SHOT
    ]
    floor = _TYPICAL_RIVAL if best.embedding is not None else 0.0
    return pair_cues(best) | {
        "constant": 1.0,
        # A small library is less likely to show the place at all, so the same match proves less in it.
        "small_library": max(0.0, math.log10(1000 / max(100, library_photos))),
        "beyond_chance": math.log(max(1.0, (best.inliers or 0) / _CHANCE_INLIERS)),
        "lead": math.log1p(max(0.0, ranked[0].score - max([floor, *(each.score for each in rivals)]))),
        "other_view": max(other_views, default=0.0),
        # In a town of one style, everything matches a little.
        "background": statistics.median({math.sqrt(each.evidence.patches) for each in unlike} or {_TYPICAL_BACKGROUND}),
        "rival_inliers": math.log1p(
            min(_CHANCE_INLIERS, max([0, *(each.evidence.inliers or 0 for each in rivals)])) / 4
        ),
    }


def radius_cues(ranked: Sequence[Scored]) -> Cues:
    """The better two photos match, the closer their cameras stood."""
    return {"constant": 1.0, "score": ranked[0].score}


def blend_positions(ranked: Sequence[Scored]) -> tuple[Located, float]:
    """The weighted mean of the matches round the best, and the metres from it that hold nine tenths of their weight."""
    best = ranked[0].evidence.photo
    views: list[Scored] = []
    for each in ranked:
        repeats = any(
            _likeness(view.evidence, each.evidence) >= SAME_SHOT and _metres(view, each) < 1 for view in views
        )
        if _metres(ranked[0], each) <= _ELSEWHERE_M and not repeats:
            views.append(each)
    weights = [math.exp((view.score - ranked[0].score) / _BLEND) for view in views]
    close = [
        (position, weight)
        for view, weight in zip(views, weights, strict=True)
        if (position := view.evidence.photo.position) and _metres(ranked[0], view) <= SAME_PLACE_M
    ]
    if not close:
        return Located(place=best.place), 0.0
    mean = mean_position([position for position, _ in close], [weight for _, weight in close])
    spot = Located(latitude=round(mean.latitude, 7), longitude=round(mean.longitude, 7), place=best.place)
    outside, scatter_m = 0.0, 0.0
    distances = (metres_apart(spot, view.evidence.photo) for view in views)
    for scatter_m, weight in sorted(zip(distances, weights, strict=True), reverse=True):  # noqa: B007
        if (outside := outside + weight) > 0.1 * sum(weights):
            break
    return spot, scatter_m


def _share_against_look_alikes(ranked: Sequence[Scored]) -> float:
    """The best match's odds against the best one that is surely somewhere else. Scores are fitted as log-odds."""
    best = ranked[0]
    for each in ranked[1:]:
        if math.isfinite(metres := _metres(best, each)):
            elsewhere = metres > _ELSEWHERE_M
        else:
            # Two names may be neighbours, which the fitted lead allows for. One picture under two names is a conflict.
            names = {best.evidence.photo.place, each.evidence.photo.place} - {None}
            elsewhere = len(names) > 1 and _likeness(best.evidence, each.evidence) >= SAME_SHOT
        if elsewhere:
            return 1 / (1 + math.exp(each.score - best.score))
    return 1.0


def _likeness(a: Evidence, b: Evidence) -> float:
    return 0.0 if a.embedding is None or b.embedding is None else float(a.embedding @ b.embedding)


def _metres(a: Scored, b: Scored) -> float:
    return metres_apart(a.evidence.photo, b.evidence.photo)


def _weighted(cues: Mapping[str, float], weights: Cues) -> float:
    return sum(weight * cues[name] for name, weight in weights.items())
