"""How much each region of a query tells about the place. What can move, and what is seen far apart, tells little."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from ..index.regions import Regions
from ..vision.features import Features
from ..vision.priors import Priors
from ..vision.saliency import pixels_under

# A patch that far photos match this well tells nothing, and one that they match no better than the second tells all.
_COMMON, _RARE = 0.75, 0.4
# A patch has full detail with this share of the picture's mean number of keypoints round it.
_FULL_DETAIL = 2 / 3
_UNKNOWN_DETAIL = 0.7


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A picture's r regions, and how its n patches and k keypoints lie in them. Without the model, n is 0."""

    regions: Regions
    patch_regions: NDArray[np.intp]  # (n,)
    keypoint_regions: NDArray[np.intp]  # (k,)
    stays: NDArray[np.float32]  # (n,) the chance that it shows something that stays put
    usual: NDArray[np.float32]  # (n,) the similarity that photos from far away usually reach on it
    detail: NDArray[np.float32]  # (n,) from 0 for sky or a blank wall, to 1

    def by_region(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """(r,) means of (n,) values from 0 to 1. A region without a patch takes the picture's mean."""
        count = max(1, len(self.regions.centres))
        whole = values.mean() if len(values) else 1.0
        sums, patches = (np.bincount(self.patch_regions, each, count) for each in (values, None))
        return np.asarray(np.where(patches, sums / np.maximum(patches, 1), whole), np.float64)

    @cached_property
    def region_stays(self) -> NDArray[np.float64]:
        return self.by_region(self.stays)


@dataclass(frozen=True, kw_only=True)
class RegionWeights:
    """What the query's r regions tell about one place. Each is (r,), from 0 to 1."""

    stays: NDArray[np.float64]  # how much of it stays put
    rare: NDArray[np.float64]  # how little of it is seen far from that place

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return self.stays * self.rare


def lay_out(query: Features, regions: Regions, priors: Priors) -> Layout:
    appearance, keypoints = query.appearance, query.keypoints
    stays = usual = detail = np.empty(0, np.float32)
    if appearance and appearance.patches.size:
        stays, usual, detail = priors.stays(appearance), priors.usual(appearance), _detail(query)
    return Layout(
        regions=regions,
        patch_regions=patch_regions(query, regions),
        keypoint_regions=regions.under(keypoints.points),
        stays=stays,
        usual=usual,
        detail=detail,
    )


def seen_elsewhere(layout: Layout, far: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n,) from the (f, n) similarities in f far photos. What is usual stands in where the library has none."""
    return np.asarray(np.maximum(layout.usual, far.max(axis=0, initial=0)), np.float32)


def weigh_regions(layout: Layout, elsewhere: NDArray[np.float32]) -> RegionWeights:
    """`elsewhere` is (n,): the similarity that each patch reaches far from the place in question."""
    rare = np.clip((_COMMON - elsewhere) / (_COMMON - _RARE), 0, 1)
    return RegionWeights(stays=layout.region_stays, rare=layout.by_region(rare))


def equal_weights(layout: Layout) -> RegionWeights:
    """For a photo that has only a name. It may be of a cover or a painting, which is itself wherever it travels."""
    ones = np.ones_like(layout.region_stays)
    return RegionWeights(stays=ones, rare=ones)


def patch_regions(features: Features, regions: Regions) -> NDArray[np.intp]:
    """(n,) the region of each patch."""
    if not features.appearance or not features.appearance.patches.size:
        return np.empty(0, np.intp)
    rows, columns = features.appearance.patches.shape[:2]
    if _is_turned(features):
        return np.zeros(rows * columns, np.intp)
    down, across = np.divmod(np.arange(rows * columns), columns)
    return regions.under((np.column_stack([across, down]) + 0.5) * features.keypoints.size / (columns, rows))


def _detail(query: Features) -> NDArray[np.float32]:
    keypoints, grid = query.keypoints, query.appearance.patches.shape[:2] if query.appearance else (0, 0)
    if not len(keypoints) or _is_turned(query):
        return np.full(grid[0] * grid[1], _UNKNOWN_DETAIL, np.float32)
    counts = np.zeros(grid, np.float32)
    np.add.at(counts, tuple(pixels_under(keypoints.points, keypoints.size, grid).T[::-1]), 1)
    return np.asarray(np.minimum(1, cv2.blur(counts, (3, 3)).ravel() / (_FULL_DETAIL * counts.mean())), np.float32)


def _is_turned(features: Features) -> bool:
    """The model has set a picture upright that lay on its side, so its patches do not line up with its keypoints."""
    rows, columns = features.appearance.patches.shape[:2] if features.appearance else (0, 0)
    width, height = features.keypoints.size
    return bool(abs(rows - columns) > 2 and (rows - columns) * (height - width) < 0)
