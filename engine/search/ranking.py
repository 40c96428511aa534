"""Scores each candidate. Its matches count by their regions' weights, and by their lead over other places' matches."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .evidence import Candidate, Evidence
from .places import Relations, relate
from .region_weights import Layout, RegionWeights, equal_weights, seen_elsewhere, weigh_regions
from .verification import Pairs
from .weights import Cues

# What a patch reaches in unrelated photos. Two such stand in for the rivals that a small library lacks.
_STRANGER, _STRANGERS = 0.25, 2


@dataclass(frozen=True, kw_only=True)
class Ranked:
    candidate: Candidate
    score: float
    cues: Cues
    regions: RegionWeights
    worth: NDArray[np.float64]  # (m,) what each pair of patches adds
    elsewhere: NDArray[np.float32]  # (n,) the similarity that each of the query's patches reaches far from this photo
    rivals: frozenset[int]  # the ids of the candidates that show another place
    far: frozenset[int]  # of those that lie far away


def rank(evidence: Evidence, weights: Cues) -> list[Ranked]:
    """Best first. A doubted photo is nobody's rival, since it may show this very place."""
    candidates, layout = evidence.candidates, evidence.layout
    if not candidates:
        return []
    relations = relate(candidates)
    best = np.zeros((len(candidates), len(layout.usual)), np.float32)
    for row, each in zip(best, candidates, strict=True):
        row[: len(each.patches.best)] = each.patches.best
    return reranked([_measured(at, evidence, relations, best) for at in range(len(candidates))], weights)


def reranked(ranked: Iterable[Ranked], weights: Cues) -> list[Ranked]:
    scored = (replace(each, score=weighted(each.cues, weights)) for each in ranked)
    return sorted(scored, key=lambda each: (-each.score, -each.candidate.region_pairs["score"].sum()))


def _measured(at: int, evidence: Evidence, relations: Relations, best: NDArray[np.float32]) -> Ranked:
    candidate, layout = evidence.candidates[at], evidence.layout
    patches, rivals, far = candidate.patches, relations.rivals[at], relations.far[at]
    elsewhere = seen_elsewhere(layout, best[far])
    typical = (best[rivals].sum(axis=0) + _STRANGER * _STRANGERS) / (rivals.sum() + _STRANGERS)
    worth = patches.support * np.maximum(best[at] - typical, 0)[patches.ours]
    regions = equal_weights(layout)
    if candidate.photo.position:
        regions = weigh_regions(layout, elsewhere)
        worth = worth * candidate.stays * np.sqrt(regions.weights[layout.patch_regions[patches.ours]])
    cues = {
        "embedding": candidate.similarity,
        "patches": math.sqrt(worth.sum() / max(1, len(elsewhere))),
        "consistent": math.log1p(weighted_count(candidate.consistent, layout, regions) / 4),
        "inliers": math.log1p(weighted_count(candidate.inliers, layout, regions) / 4),
    }
    return Ranked(
        candidate=candidate,
        score=0.0,
        cues=cues,
        regions=regions,
        worth=worth,
        elsewhere=elsewhere,
        rivals=frozenset(relations.ids[rivals].tolist()),
        far=frozenset(relations.ids[far].tolist()),
    )


def weighted_count(pairs: Pairs | None, layout: Layout, regions: RegionWeights) -> float:
    """Matched keypoints, each counted by its region's weight."""
    return 0.0 if pairs is None else float(regions.weights[layout.keypoint_regions[pairs[:, 0]]].sum())


def weighted(cues: Mapping[str, float], weights: Cues) -> float:
    return sum(weight * cues[name] for name, weight in weights.items())
