"""The cues that tell how far to trust the best match, and the reason for not trusting it."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from .evidence import Evidence
from .places import SAME_SHOT, likeness
from .ranking import Ranked, weighted_count
from .region_weights import Layout
from .verdict import NO_MATCH
from .weights import Cues

# What wrong photos commonly score. A library too small to hold any must not make a match look better.
_TYPICAL_RIVAL, _TYPICAL_BACKGROUND = 4.0, 0.08
_MOST_LEAD, _MOST_FAR_LEAD = 8.0, 15.0
_ENOUGH_FAR = 6
# Of the right matches that have points in common, one in fifty is beyond the first, and one in ten beyond the second.
_LEAST_EXPLAINED, _MOST_WITHOUT_POINTS = -0.05, 0.4
_POINTS_A_REGION = 3
# Cosines between two library photos' embeddings, from which and at which one is another view of the other's scene.
_ALIKE, _SAME_SCENE = 0.7, 0.8
# Unrelated facades reach this many inliers.
_CHANCE_INLIERS = 8
# A match with this score would be enough if nothing spoke against it.
_GOOD_SCORE = 9.0
_GOOD_PATCHES = 0.15
_NOT_ITS_OWN = "too little of what it shares with its best match belongs to that place alone"


def confidence_cues(ranked: Sequence[Ranked], evidence: Evidence) -> Cues:
    """How the best match stands among the others. None is a sum over photos, so copies and bursts add nothing."""
    best = ranked[0]
    rivals, far = _among(ranked, best.rivals), _among(ranked, best.far)
    floor = _TYPICAL_RIVAL if best.candidate.embedding is not None else 0.0
    lead, far_lead = (best.score - max([floor, *(each.score for each in others)]) for others in (rivals, far))
    inliers = weighted_count(best.candidate.inliers, evidence.layout, best.regions)
    beyond_chance = math.log(max(1.0, inliers / _CHANCE_INLIERS))
    patch_cues = _patch_cues(ranked, evidence.layout)
    other_views = [
        each.cues["patches"] * min(1.0, (alike - _ALIKE) / (_SAME_SCENE - _ALIKE))
        for each in ranked[1:]
        if _ALIKE < (alike := likeness(best.candidate, each.candidate)) < SAME_SHOT
    ]
    return (
        best.cues
        | patch_cues
        | {
            "constant": 1.0,
            "score": best.score,
            "lead": min(lead, _MOST_LEAD),
            "far_lead": min(far_lead, _MOST_FAR_LEAD),
            # In a town of one style, everything matches a little.
            "background": -statistics.median([each.cues["patches"] for each in rivals] or [_TYPICAL_BACKGROUND]),
            "rival_inliers": -min(
                math.log1p(_CHANCE_INLIERS / 4), max([0, *(each.cues["inliers"] for each in rivals)])
            ),
            # A lead over nothing proves little.
            "far_photos": math.log1p(min(len(far), _ENOUGH_FAR)),
            "beyond_chance": beyond_chance,
            # Many points in common and much left unexplained: one object before another background.
            "one_object": beyond_chance * patch_cues["explained"],
            "other_view": max(other_views, default=0.0),
        }
    )


def shares_one_object(best: Ranked, layout: Layout, cues: Cues) -> bool:
    """Its shared points lie in one part, and the rest looks more like other places. So it is with a sign on tour."""
    unexplained = cues["beyond_chance"] > 0 and cues["explained"] < _LEAST_EXPLAINED
    return unexplained and _share_without_points(best, layout) >= _MOST_WITHOUT_POINTS


def _share_without_points(best: Ranked, layout: Layout) -> float:
    """The share of the picture's keypoints, counted by their regions' weights, in regions that share none."""
    pairs, weights = best.candidate.consistent, best.regions.weights
    if pairs is None or not len(pairs):
        return 1.0
    held, shared = (
        np.bincount(each, minlength=len(weights))
        for each in (layout.keypoint_regions, layout.keypoint_regions[pairs[:, 0]])
    )
    return float(np.average(shared < _POINTS_A_REGION, weights=held * weights + 1e-6))


def _patch_cues(ranked: Sequence[Ranked], layout: Layout) -> Cues:
    best = ranked[0]
    patches, weights = best.candidate.patches, best.regions.weights[layout.patch_regions]
    if not len(patches.ours):
        return dict.fromkeys(("explained", "unusual"), 0.0)
    # The place's photos together, since each shows only a part of it.
    here = [each.candidate.patches.best for each in ranked if each.candidate.photo.id not in best.rivals]
    margins = np.max([each for each in here if len(each)], axis=0) - best.elsewhere
    return {
        # 0 if the place's photos account for all that tells in the picture, and not only for one object in it.
        "explained": float(np.average(np.minimum(margins, 0), weights=weights * layout.stays * layout.detail + 1e-5)),
        "unusual": -float(np.average(layout.usual[patches.ours], weights=patches.support + 1e-5)),
    }


def doubt(ranked: Sequence[Ranked], otherwise: str = _NOT_ITS_OWN) -> str:
    """Why the answer is unknown, should it be."""
    best = ranked[0]
    patches, photo = best.candidate.patches, best.candidate.photo
    agreement = patches.support.sum() / max(1, len(patches.best))
    if best.score < _GOOD_SCORE and agreement < _GOOD_PATCHES:
        return NO_MATCH
    if photo.position and len(patches.ours) and patches.support @ (best.candidate.stays - 0.5) < 0:
        return "it matches mostly through things that can move, such as people, animals, vehicles or food"
    if (rival := next(iter(_among(ranked, best.rivals)), None)) and rival.score > 0.7 * best.score:
        apart = photo.position and rival.candidate.photo.position and rival.candidate.photo.id in best.far
        return f"it matches photos of {'several far-apart' if apart else 'different'} places alike"
    if photo.position and len(patches.ours):
        return otherwise
    return NO_MATCH


def _among(ranked: Sequence[Ranked], photo_ids: frozenset[int]) -> list[Ranked]:
    return [each for each in ranked if each.candidate.photo.id in photo_ids]
