"""What a verdict rests on, region by region."""

from dataclasses import dataclass

import numpy as np

from ..index.packing import pack_phrases
from ..index.phrases import Phrases
from ..index.regions import Regions
from ..vision.features import Features
from .phrase_scores import region_pairs
from .ranking import Ranked
from .region_weights import patch_regions
from .verification import Pairs

MOVES = "it shows things that can move"
COMMON = "its like is seen in far-apart places"

# A region counts as discounted when one of its weight's two factors is below this.
_DISCOUNTED = 0.6
# The pairs that are listed carry at least this share of a match each.
_LEAST_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class RegionNote:
    region: int
    x: float  # of its centre, as a share of the picture's width
    y: float
    weight: (
        float  # how much it tells about the place, from 0 to 1; in the papers' methods, its saliency times its share
    )
    discounted: str | None  # why, if it is


@dataclass(frozen=True, kw_only=True)
class RegionPair:
    region: int  # of the query
    their_region: int
    phrases: int
    patches: int
    points: int
    share: float  # of the patches and points that the two photos have in common, each counted by its region's weight


def region_notes(regions: Regions, size: tuple[int, int], best: Ranked | None) -> list[RegionNote]:
    """The query's regions, as they were weighed against its best match."""
    notes = []
    for region, (x, y) in enumerate((regions.centres / size).tolist()):
        weight, why = regions.weights[region], None
        if best:
            stays, rare = best.regions.stays[region], best.regions.rare[region]
            weight, why = stays * rare, None if min(stays, rare) >= _DISCOUNTED else MOVES if stays < rare else COMMON
        notes.append(
            RegionNote(region=region, x=round(x, 3), y=round(y, 3), weight=round(float(weight), 3), discounted=why)
        )
    return notes


def carrying_pairs(
    ours: tuple[Features, Phrases], theirs: tuple[Features, Phrases], points: Pairs, ranked: Ranked | None
) -> list[RegionPair]:
    """The region pairs that carry a match, the strongest first."""
    sides = [(features, phrases.regions) for features, phrases in (ours, theirs)]
    phrases, patches, shared = np.zeros((3, *(len(regions.centres) for _, regions in sides)))
    if not shared.size:
        return []
    pairs = region_pairs(pack_phrases(ours[1]), pack_phrases(theirs[1]), 1)
    phrases[pairs["ours"], pairs["theirs"]] = pairs["phrases"]
    ends = zip(sides, points.T, strict=True)
    np.add.at(shared, tuple(regions.under(each.keypoints.points[at]) for (each, regions), at in ends), 1)
    if ranked:
        matches, counted = ranked.candidate.patches, ranked.worth > 0
        ends = zip(sides, (matches.ours[counted], matches.theirs[counted]), strict=True)
        np.add.at(patches, tuple(patch_regions(*side)[at] for side, at in ends), 1)
    strengths = (patches + shared) * (ranked.regions.weights if ranked else sides[0][1].weights)[:, None]
    shares = strengths / (strengths.sum() or 1)
    carrying = [
        RegionPair(
            region=region,
            their_region=other,
            phrases=int(phrases[region, other]),
            patches=int(patches[region, other]),
            points=int(shared[region, other]),
            share=round(float(shares[region, other]), 3),
        )
        for region, other in np.argwhere(shares >= _LEAST_SHARE).tolist()
    ]
    return sorted(carrying, key=lambda pair: -pair.share)
