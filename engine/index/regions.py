"""Regions of a photo, their weights, and where each word lies in its region.

Equations are those of Qian et al., "Image Location Inference by Multisaliency Enhancement" (2017).
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..vision.saliency import pixels_under

MAX_REGIONS = 255
FAR_BIT = 1 << 4

# A flat kernel comes to rest exactly, after finitely many steps; this only bounds a slow crawl.
_MAX_STEPS = 100
# Hulls are drawn on a grid of this many of the picture's pixels, finer than any saliency map.
_HULL_GRID_PX = 4


@dataclass(frozen=True, kw_only=True)
class Regions:
    """The r regions of n points, densest first. No region is empty."""

    labels: NDArray[np.uint8]  # (n,) each point's region
    centres: NDArray[np.float32]  # (r, 2) x, y
    saliency: NDArray[np.float32]  # (r,) equation 2: the mean saliency of the hull of its points, 0..1
    share: NDArray[np.float32]  # (r,) equation 3: its share of the points

    @property
    def weights(self) -> NDArray[np.float32]:
        """(r,) float32, equation 4."""
        return self.saliency * self.share

    def under(self, points: NDArray[np.floating]) -> NDArray[np.intp]:
        """(m,) the region that each of any (m, 2) x, y points lies in. A picture without regions counts as one."""
        if not len(self.centres):
            return np.zeros(len(points), np.intp)
        return np.asarray(_squared_distances(self.centres, points).argmin(axis=0), np.intp)


def find_regions(
    points: NDArray[np.float32],
    saliency: NDArray[np.uint8] | NDArray[np.float32],
    size: tuple[int, int],
    bandwidth: float,
) -> Regions:
    """Cluster (n, 2) x, y points by mean shift, and weigh the clusters.

    `saliency` covers the picture of size (width, height) at any resolution, as uint8 0..255 or float32 0..1.
    """
    if not 0 < bandwidth < np.inf:
        raise ValueError(f"bandwidth must be a positive number of pixels, not {bandwidth}")
    if not len(points):
        nothing = np.empty(0, np.float32)
        return Regions(labels=np.empty(0, np.uint8), centres=nothing.reshape(0, 2), saliency=nothing, share=nothing)
    exact = points.astype(np.float64)
    centres = _distinct_modes(*_mean_shift(exact, _grid_seeds(exact, bandwidth), bandwidth), bandwidth)
    nearest = _squared_distances(centres, exact).argmin(axis=0)
    counts = np.bincount(nearest, minlength=len(centres))
    used = counts > 0
    labels = (np.cumsum(used) - 1)[nearest].astype(np.uint8)
    return Regions(
        labels=labels,
        centres=centres[used].astype(np.float32),
        saliency=_hull_saliency(points, labels, saliency, size),
        share=(counts[used] / len(points)).astype(np.float32),
    )


def position_codes(points: NDArray[np.float32], regions: Regions) -> NDArray[np.uint8]:
    """Each point's 5-bit position in its region (section III-C), as (n,) uint8.

    RA is one of bits 0 to 3: top left, top right, bottom left, bottom right of the centre. A point on an axis
    counts as right or bottom. RD, bit 4, is set unless the point is nearer the centre than the region's mean.
    """
    labels = regions.labels
    x, y = (points - regions.centres[labels]).T
    distances = np.hypot(x, y)
    far = distances >= np.bincount(labels, distances)[labels] / np.bincount(labels)[labels]
    quadrants = (x >= 0) + 2 * (y >= 0)
    return np.asarray((1 << quadrants) | (far * FAR_BIT), np.uint8)


def _grid_seeds(points: NDArray[np.float64], bandwidth: float) -> NDArray[np.float64]:
    """(s, 2): the mean of the points in each occupied cell of a grid, which always has a point within reach."""
    columns, rows = np.floor(points / bandwidth).T
    _, cells = np.unique(rows * (np.ptp(columns) + 1) + columns, return_inverse=True)
    return np.column_stack([np.bincount(cells, axis) / np.bincount(cells) for axis in points.T])


def _mean_shift(
    points: NDArray[np.float64], seeds: NDArray[np.float64], bandwidth: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Equation 1, repeated until each seed rests: the (s, 2) modes, and the (s,) counts of points around them."""
    # |z - v|² <= b² is 2 v·z + b² - |z|² >= |v|², so one matrix product finds the windows and another their sums.
    reach = np.vstack([2 * points.T, bandwidth**2 - (points**2).sum(axis=1)])  # (3, n)
    summands = np.column_stack([points, np.ones(len(points))])  # (n, 3) x, y, 1
    moving = np.column_stack([seeds, np.ones(len(seeds))])
    modes, support = [], []
    for steps_left in reversed(range(_MAX_STEPS)):
        windows = moving @ reach
        np.greater_equal(windows, moving[:, :1] ** 2 + moving[:, 1:2] ** 2, out=windows)
        sums = windows @ summands
        shifted = sums / sums[:, 2:]
        resting = (shifted == moving).all(axis=1) | (steps_left == 0)
        modes.append(shifted[resting, :2])
        support.append(sums[resting, 2])
        moving = shifted[~resting]
        if not len(moving):
            break
    return np.concatenate(modes), np.concatenate(support)


def _distinct_modes(modes: NDArray[np.float64], support: NDArray[np.float64], bandwidth: float) -> NDArray[np.float64]:
    """(r, 2): the densest modes, each of which absorbs the weaker ones in its window."""
    modes = modes[np.argsort(-support, kind="stable")]
    kept: list[NDArray[np.float64]] = []
    while len(modes) and len(kept) < MAX_REGIONS:
        kept.append(modes[0])
        modes = modes[_squared_distances(modes[:1], modes)[0] > bandwidth**2]
    return np.array(kept)


def _squared_distances(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray((a[:, :1] - b[:, 0]) ** 2 + (a[:, 1:] - b[:, 1]) ** 2)


def _hull_saliency(
    points: NDArray[np.float32],
    labels: NDArray[np.uint8],
    saliency: NDArray[np.uint8] | NDArray[np.float32],
    size: tuple[int, int],
) -> NDArray[np.float32]:
    """Equation 2. The hull of one point is a pixel, and of points in a row a line."""
    full_scale = 255 if saliency.dtype == np.uint8 else 1
    grid = cv2.resize(saliency, [-(-side // _HULL_GRID_PX) for side in size], interpolation=cv2.INTER_NEAREST_EXACT)
    pixels = pixels_under(points, size, grid.shape)
    means = []
    for region in range(int(labels.max()) + 1):
        hull = cv2.convexHull(pixels[labels == region])
        left, top, width, height = cv2.boundingRect(hull)
        inside = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), hull - np.array([left, top], np.int32), 1)
        means.append(cv2.mean(grid[top : top + height, left : left + width], inside)[0] / full_scale)
    return np.array(means, np.float32)
