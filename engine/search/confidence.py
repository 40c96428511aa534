"""The cues that tell how far to trust the best match, and the reason for not trusting it."""

import math
from collections.abc import Sequence

import numpy as np

from .evidence import Evidence
from .ranking import Ranked, weighted_count
from .verdict import NO_MATCH
from .weights import Cues

# What wrong photos commonly score. A library too small to hold any must not make a match look better.
_TYPICAL_RIVAL = 4.0
_MOST_LEAD = 15.0
# Unrelated facades reach this many inliers.
_CHANCE_INLIERS = 8
# A patch that matches this much better than it does far away is the place's own.
_CLEAR_MARGIN = 0.1
# A match with this score would be enough if nothing spoke against it.
_GOOD_SCORE = 9.0
_GOOD_PATCHES = 0.15


def confidence_cues(ranked: Sequence[Ranked], evidence: Evidence) -> Cues:
    """How the best match stands among the others. None is a sum over photos, so copies and bursts add nothing."""
    best, layout = ranked[0], evidence.layout
    floor = _TYPICAL_RIVAL if best.candidate.embedding is not None else 0.0
    lead = best.score - max([floor, *(each.score for each in _rivals(ranked))])
    inliers = weighted_count(best.candidate.inliers, layout, best.regions)
    return (
        best.cues
        | _patch_cues(ranked, evidence)
        | {
            "constant": 1.0,
            "score": best.score,
            "lead": min(lead, _MOST_LEAD),
            "log_lead": math.log1p(max(0.0, lead)),
            "beyond_chance": math.log(max(1.0, inliers / _CHANCE_INLIERS)),
            # A small library is less likely to show the place at all, so the same match proves less in it.
            "library_size": min(0.0, math.log10(max(100, evidence.library_photos) / 1000)),
        }
    )


def _patch_cues(ranked: Sequence[Ranked], evidence: Evidence) -> Cues:
    best, layout = ranked[0], evidence.layout
    patches = best.candidate.patches
    if not len(patches.ours):
        return dict.fromkeys(("margin", "own_share", "unusual", "spread", "unmatched"), 0.0)
    regions, support = layout.patch_regions[patches.ours], patches.support
    # The place's photos together, since each shows only a part of it.
    here = [each.candidate.patches.best for each in ranked if each.candidate.photo.id not in best.far]
    margins = np.max([each for each in here if len(each)], axis=0) - best.elsewhere
    own = np.clip((patches.best - best.elsewhere)[patches.ours] / _CLEAR_MARGIN, 0, 1) * layout.detail[patches.ours]
    if best.candidate.photo.position:
        own = own * best.candidate.stays * best.regions.weights[regions]
    counts = best.regions.stays[layout.patch_regions] + 1e-3
    matched = np.zeros(len(margins))
    matched[patches.ours] = support
    return {
        "margin": float(np.average(margins, weights=counts)),
        "own_share": float(support @ own / (support.sum() + 3)),
        "unusual": -float(np.average(layout.usual[patches.ours], weights=support + 1e-5)),
        "spread": float(np.minimum(1, 4 * layout.by_region(matched)[layout.patch_regions]).mean()),
        "unmatched": float(np.average(np.minimum(margins, 0), weights=counts * layout.detail + 1e-6)),
    }


def doubt(ranked: Sequence[Ranked]) -> str:
    """Why the answer is unknown, should it be."""
    best = ranked[0]
    patches, photo = best.candidate.patches, best.candidate.photo
    agreement = patches.support.sum() / max(1, len(patches.best))
    if best.score < _GOOD_SCORE and agreement < _GOOD_PATCHES:
        return NO_MATCH
    if photo.position and len(patches.ours) and patches.support @ (best.candidate.stays - 0.5) < 0:
        return "it matches mostly through things that can move, such as people, animals, vehicles or food"
    if (rival := next(iter(_rivals(ranked)), None)) and rival.score > 0.7 * best.score:
        apart = photo.position and rival.candidate.photo.position and rival.candidate.photo.id in best.far
        return f"it matches photos of {'several far-apart' if apart else 'different'} places alike"
    if photo.position and len(patches.ours):
        return "too little of what it shares with its best match belongs to that place alone"
    return NO_MATCH


def _rivals(ranked: Sequence[Ranked]) -> list[Ranked]:
    return [each for each in ranked if each.candidate.photo.id in ranked[0].rivals]
