"""The default method's second half: fuses the evidence into a ranking, a confidence, a position and a radius."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..core.answers import MIN_CONFIDENCE, WIDEST_RADIUS_M, Whereabouts
from .confidence import confidence_cues, doubt, shares_one_object
from .evidence import Candidate, Evidence
from .places import SAME_PICTURE, SAME_SHOT, likeness
from .positions import blend_positions, least_radius, radius_cues, views_of
from .ranking import Ranked, rank, weighted
from .verdict import Verdict
from .weights import Weights

_SURE_INLIERS = 16


def judge(evidence: Evidence, weights: Weights, threshold: float = MIN_CONFIDENCE) -> Verdict:
    verdict = _judge(evidence, weights)
    placed = next((each for each in verdict.ranked if _is_placed(each.candidate)), None)
    if placed is None or placed is verdict.ranked[0] or not _show_one_scene(verdict.ranked[0], placed):
        return verdict
    # Photos with only a name or a coarse fix have outranked one that can give coordinates. Other scenes stay rivals.
    others = [each for each in evidence.candidates if _is_placed(each) or each.photo.id in placed.far]
    second = _judge(replace(evidence, candidates=others), weights)
    if not (second.spot and second.spot.position and second.confidence >= max(threshold, MIN_CONFIDENCE)):
        return verdict
    spot = replace(second.spot, place=second.spot.place or verdict.matches[0].place)
    return replace(second, spot=spot, matches=verdict.matches, ranked=verdict.ranked)


def _is_placed(candidate: Candidate) -> bool:
    return candidate.photo.position is not None and (candidate.photo.error_m or 0) < WIDEST_RADIUS_M


def _show_one_scene(best: Ranked, placed: Ranked) -> bool:
    ours, theirs = best.candidate, placed.candidate
    verified = min(ours.inlier_count or 0, theirs.inlier_count or 0) >= _SURE_INLIERS
    same_name = ours.photo.place is not None and ours.photo.place == theirs.photo.place
    return verified or same_name or likeness(ours, theirs) >= SAME_SHOT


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
    decided = replace(undecided, confidence=min(_logistic(log_odds), _share_against_twins(ranked)), doubt=doubt(ranked))
    if not best.photo.position:
        return replace(decided, spot=Whereabouts(place=best.photo.place))
    if shares_one_object(ranked[0], evidence.layout, cues):
        return replace(undecided, doubt=doubt(ranked, "it shares only one object with its best match"))
    views = views_of(ranked)
    spot, error_m = blend_positions(views)
    fitted_m = math.exp(weighted(radius_cues(views, cues), weights.radius))
    # Whether the camera stood within the widest radius at all is for the confidence to say.
    radius_m = round(math.hypot(min(WIDEST_RADIUS_M, max(fitted_m, least_radius(spot, views))), error_m))
    if radius_m > WIDEST_RADIUS_M:
        return replace(undecided, doubt=f"its best match's position leaves it uncertain by {radius_m:,} m")
    return replace(decided, spot=spot, radius_m=float(radius_m))


def _share_against_twins(ranked: Sequence[Ranked]) -> float:
    """The best match's odds against the best that cannot be right with it. Scores are fitted as log-odds."""
    best = ranked[0]
    for each in ranked:
        # Two names may be neighbours, which the fitted lead allows for. One picture under two names is a conflict.
        placed = best.candidate.photo.position and each.candidate.photo.position
        copied = likeness(best.candidate, each.candidate) >= SAME_PICTURE
        if each.candidate.photo.id in best.rivals and (placed or copied):
            return _logistic(best.score - each.score)
    return 1.0


def _logistic(log_odds: float) -> float:
    return 0.5 + math.tanh(log_odds / 2) / 2
