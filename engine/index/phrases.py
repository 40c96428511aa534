"""Visual phrases: pairs of nearby words in one region.

Equations are those of Qian et al., "Image Location Inference by Multisaliency Enhancement" (2017).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..vision.keypoints import Keypoints
from .regions import Regions, find_regions, position_codes
from .vocabulary import Assignment

# The closest are kept. Each costs 24 bytes of the database.
MAX_PHRASES = 1800


@dataclass(frozen=True, kw_only=True)
class PhraseSettings:
    """What the paper leaves open. docs/methods.md tells how these were chosen."""

    bandwidth: float = 58  # of the mean shift, in pixels of the keypoints' frame
    thr: float = 4  # equation 5, in diameters of the smaller keypoint
    most_repeats: int = 3  # a word that a photo holds more often is texture, and is cut
    tf_idf_cut: float = 0.05  # the share of the points with the lowest tf-idf that is cut


@dataclass(frozen=True, kw_only=True)
class Phrases:
    """A photo's m phrases. In each (m, 2) array, the column of the smaller word comes first."""

    regions: Regions
    region: NDArray[np.uint8]  # (m,)
    words: NDArray[np.int32]  # (m, 2)
    codes: NDArray[np.uint8]  # (m, 2) RA and RD
    signatures: NDArray[np.uint16]  # (m, 2)
    bearings: NDArray[np.uint8]  # (m, 2) each keypoint's angle to the line between them, in sixteenths of a turn


def useful_points(words: NDArray[np.int32], idf: NDArray[np.float32], settings: PhraseSettings) -> NDArray[np.intp]:
    """The tf-idf cut of section III-A: the indices of the points that stay."""
    repeats = np.bincount(words)[words]
    kept = np.flatnonzero(repeats <= settings.most_repeats)
    weakest_first = np.argsort(repeats[kept] * idf[words[kept]], kind="stable")
    return np.asarray(np.sort(kept[weakest_first[int(settings.tf_idf_cut * len(kept)) :]]), np.intp)


def nearby_pairs(
    points: NDArray[np.float32], reach: NDArray[np.float32], labels: NDArray[np.uint8]
) -> NDArray[np.intp]:
    """Equation 5: the (m, 2) indices of points of one region that lie within each other's reach, closest first."""
    squares = (points**2).sum(axis=1)
    # One product finds the points within each one's reach. Its slack covers rounding; the exact test follows.
    windows = np.column_stack([2 * points, np.ones_like(reach), reach**2 - squares + 1])
    inside = windows @ np.vstack([points.T, -squares, np.ones_like(reach)]) >= 0
    first, second = np.divmod(np.flatnonzero(inside), len(points))
    together = (first < second) & (labels[first] == labels[second])
    first, second = first[together], second[together]
    gaps = np.hypot(*(points[first] - points[second]).T) / np.minimum(reach[first], reach[second])
    # SIFT repeats a keypoint that has two orientations. Such twins are one word's worth of evidence.
    near = np.flatnonzero((gaps > 0) & (gaps <= 1))
    return np.asarray(np.column_stack([first, second])[near[np.argsort(gaps[near], kind="stable")]], np.intp)


def find_phrases(
    keypoints: Keypoints,
    assignment: Assignment,
    idf: NDArray[np.float32],
    saliency: NDArray[np.uint8],
    settings: PhraseSettings = PhraseSettings(),
) -> Phrases:
    """Sections III-A to III-C: cut, cluster, weigh, pair and describe."""
    kept = useful_points(assignment.words, idf, settings)
    words, points = assignment.words[kept], keypoints.points[kept]
    regions = find_regions(points, saliency, keypoints.size, settings.bandwidth)
    pairs = nearby_pairs(points, settings.thr * keypoints.diameters[kept], regions.labels)
    pairs = np.where(words[pairs[:, :1]] > words[pairs[:, 1:]], pairs[:, ::-1], pairs)
    # A region's phrases are a set, so a phrase that recurs in it counts once.
    keys = np.column_stack([regions.labels[pairs[:, 0]], words[pairs]]) @ [1 << 40, 1 << 20, 1]
    pairs = pairs[np.sort(np.unique(keys, return_index=True)[1])[:MAX_PHRASES]]
    across, down = (points[pairs[:, 1]] - points[pairs[:, 0]]).T
    turns = (keypoints.angles[kept][pairs] - np.arctan2(down, across)[:, None]) / (2 * np.pi)
    return Phrases(
        regions=regions,
        region=regions.labels[pairs[:, 0]],
        words=words[pairs],
        codes=position_codes(points, regions)[pairs],
        signatures=assignment.signatures[kept][pairs],
        bearings=(np.round(turns * 16).astype(int) % 16).astype(np.uint8),
    )
