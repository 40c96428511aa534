"""Finds the keypoints of two photos that agree on one geometry."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..vision.keypoints import Keypoints, covered_share

Pairs = NDArray[np.intp]  # (m, 2): an index into the query's keypoints, and one into the library photo's

_RATIO = 0.9
_MOST_PAIRS = 300
_FEWEST_PAIRS = 5
_REPROJECTION_PX = 6.0
_STILL_PX = 2.0


def verified_pairs(query: Keypoints, photo: Keypoints) -> Pairs:
    return homography_inliers(query, photo, consistent_pairs(query, photo))


def consistent_pairs(query: Keypoints, photo: Keypoints) -> Pairs:
    """The matches that others bear out. Unlike a homography, this holds for scenes with depth."""
    pairs = _without_stamps(query, photo, _mutual_nearest(query, photo))
    return _unless_in_margin(query, photo, _borne_out(query, photo, pairs[:_MOST_PAIRS]))


def homography_inliers(query: Keypoints, photo: Keypoints, pairs: Pairs) -> Pairs:
    """Those of the pairs that RANSAC finds to lie on one plane."""
    if len(pairs) < _FEWEST_PAIRS:
        return pairs[:0]
    ours, theirs = query.points[pairs[:, 0]], photo.points[pairs[:, 1]]
    homography, inside = cv2.findHomography(ours, theirs, cv2.USAC_FAST, _REPROJECTION_PX, maxIters=200)
    if homography is None:
        return pairs[:0]
    return _unless_in_margin(query, photo, pairs[inside.ravel() > 0])


def _unless_in_margin(query: Keypoints, photo: Keypoints, pairs: Pairs) -> Pairs:
    return pairs[:0] if _in_margin(query, pairs[:, 0]) and _in_margin(photo, pairs[:, 1]) else pairs


def _mutual_nearest(query: Keypoints, photo: Keypoints) -> Pairs:
    """Those that pass the ratio test, most distinct first, one for each spot of the query."""
    if min(len(query), len(photo)) < _FEWEST_PAIRS:
        return np.empty((0, 2), np.intp)
    cosines = query.vectors @ photo.vectors.T
    rows, nearest = np.arange(len(query)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    rows = np.flatnonzero(best >= cosines.max(axis=0)[nearest])
    others = cosines[rows]
    others[np.arange(len(rows)), nearest[rows]] = -1
    squared_ratios = (1.0001 - best[rows]) / (1.0001 - others.max(axis=1))
    order = np.argsort(squared_ratios, kind="stable")
    rows = rows[order[squared_ratios[order] < _RATIO**2]]
    # SIFT repeats a keypoint that has two orientations.
    rows = rows[np.sort(np.unique(query.points[rows].view(np.int64), return_index=True)[1])]
    return np.column_stack([rows, nearest[rows]])


def _without_stamps(query: Keypoints, photo: Keypoints, pairs: Pairs) -> Pairs:
    """A watermark stays where it is from one photo to the next. A scene does so only if nearly all of it does."""
    ours = query.points[pairs[:, 0]]
    still = np.abs(ours - photo.points[pairs[:, 1]]).max(axis=1) <= _STILL_PX
    whole_scene = 3 * still.sum() >= len(query) and covered_share(ours[still], query.size) >= 0.4
    return pairs if whole_scene else pairs[~still]


def _in_margin(keypoints: Keypoints, chosen: NDArray[np.intp]) -> bool:
    """Whether the points lie along one edge, as a date stamp does, also on photos of different shapes."""
    shares = keypoints.points[chosen] / keypoints.size
    return len(chosen) > 0 and bool(np.hstack([shares < 0.17, shares > 0.83]).mean(axis=0).max() >= 0.8)


def _borne_out(query: Keypoints, photo: Keypoints, pairs: Pairs) -> Pairs:
    """Each match implies a turn and a zoom. Keep those for which two others move as implied, and turn alike."""
    ours, theirs = pairs.T
    here, there = query.points[ours].view(np.complex64), photo.points[theirs].view(np.complex64)  # (m, 1)
    turn = photo.angles[theirs] - query.angles[ours]
    motion = (photo.diameters[theirs] / query.diameters[ours] * np.exp(1j * turn)).astype(np.complex64)[:, None]
    implied = motion * (here.T - here)
    agree = (np.abs(there.T - there - implied) < 0.35 * np.abs(implied)) & (
        np.abs(motion.T - motion) < 0.5 * np.abs(motion)
    )
    return pairs.compress((agree & agree.T).sum(axis=1) >= 2, axis=0)
