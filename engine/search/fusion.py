"""The default method's second half: fuses the evidence into a ranking, a confidence, a position and a radius."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..core.answers import MIN_CONFIDENCE, WIDEST_RADIUS_M, Whereabouts
from .confidence import confidence_cues, doubt
from .evidence import Evidence
from .places import SAME_SHOT, likeness
from .positions import blend_positions, radius_cues, scatter, views_of
from .ranking import Ranked, rank, weighted
from .verdict import Verdict
from .weights import Weights

# Phones' own positions are off by about this much.
_LEAST_RADIUS_M = 15.0


def judge(evidence: Evidence, weights: Weights, threshold: float = MIN_CONFIDENCE) -> Verdict:
    verdict = _judge(evidence, weights)
    placed = [each for each in evidence.candidates if each.photo.position]
    if placed and verdict.spot and not verdict.spot.position:
        # A photo with only a name has outranked those that can give coordinates.
        second = _judge(replace(evidence, candidates=placed), weights)
        if second.spot and second.confidence >= max(threshold, MIN_CONFIDENCE):
            spot = replace(second.spot, place=second.spot.place or verdict.spot.place)
            return replace(second, spot=spot, matches=verdict.matches, ranked=verdict.ranked)
    return verdict


def _judge(evidence: Evidence, weights: Weights) -> Verdict:
    ranked = rank(evidence, weights.score)
    matches = [each.candidate.photo.as_match(each.score, each.candidate.inlier_count) for each in ranked]
    undecided = Verdict(matches=matches, ranked=ranked)
    if not ranked:
        return undecided
    best = ranked[0].candidate
    if best.doubted:
        return replace(undecided, doubt="its best match's position is in doubt: photos of that scene lie elsewhere")
    cues = confidence_cues(ranked, evidence)
    log_odds = weighted(cues, weights.position if best.photo.position else weights.name)
    decided = replace(undecided, confidence=_logistic(log_odds) * _share_against_twins(ranked), doubt=doubt(ranked))
    if not best.photo.position:
        return replace(decided, spot=Whereabouts(place=best.photo.place))
    views = views_of(ranked)
    spot, error_m = blend_positions(views)
    # Whether the camera stood within the widest radius at all is the confidence's question.
    fitted_m = min(WIDEST_RADIUS_M, math.exp(weighted(radius_cues(views, cues), weights.radius)))
    radius_m = round(math.hypot(max(_LEAST_RADIUS_M, fitted_m, scatter(spot, views)), error_m))
    if radius_m > WIDEST_RADIUS_M:
        return replace(undecided, doubt=f"its best match's position leaves it uncertain by {radius_m:,} m")
    return replace(decided, spot=spot, radius_m=float(radius_m))


def _share_against_twins(ranked: Sequence[Ranked]) -> float:
    """The best match's odds against the best that cannot be right with it. Scores are fitted as log-odds."""
    best = ranked[0]
    for each in ranked:
        # Two names may be neighbours, which the fitted lead allows for. One picture under two names is a conflict.
        placed = best.candidate.photo.position and each.candidate.photo.position
        if each.candidate.photo.id in best.rivals and (placed or likeness(best.candidate, each.candidate) >= SAME_SHOT):
            return _logistic(best.score - each.score)
    return 1.0


def _logistic(log_odds: float) -> float:
    return 0.5 + math.tanh(log_odds / 2) / 2
