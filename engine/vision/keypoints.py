"""SIFT keypoints, with descriptors of two bits a dimension."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

MAX_KEYPOINTS = 1000
PLANE_BYTES = 16

# Every picture is brought to this many pixels, so that cost and scale do not depend on its size or shape.
_FRAME_PIXELS = 480 * 360
_MAX_ENLARGEMENT = 3
_CONTRAST_THRESHOLD = 0.02

# RootSIFT values fall in four bins of about equal use. Each bin decodes to its typical value.
_BIN_EDGES = (0.035, 0.075, 0.125)
_TWO_PLANE_VALUES = np.array([0.015, 0.054, 0.098, 0.165], np.float32)
_ONE_PLANE_VALUES = np.array([0.033, 0.13], np.float32)


@dataclass(frozen=True, kw_only=True)
class Keypoints:
    """A photo's n keypoints, strongest first, exactly as they are stored."""

    size: tuple[int, int]  # width and height of the frame that they lie in
    geometry: NDArray[np.float16]  # (n, 4) x, y, diameter, angle in degrees
    descriptors: NDArray[np.uint8]  # (n, 32) the high bits, then the low bits; or (n, 16), the high bits alone

    def __len__(self) -> int:
        return len(self.geometry)

    @cached_property
    def points(self) -> NDArray[np.float32]:
        """(n, 2) x, y."""
        return self.geometry[:, :2].astype(np.float32)

    @cached_property
    def diameters(self) -> NDArray[np.float32]:
        return self.geometry[:, 2].astype(np.float32)

    @cached_property
    def angles(self) -> NDArray[np.float32]:
        """(n,) radians, from the x axis towards the y axis."""
        return np.radians(self.geometry[:, 3].astype(np.float32))

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """(n, 128) RootSIFT of unit length."""
        return decode_descriptors(self.descriptors)

    def take(self, chosen: NDArray[Any] | slice) -> Self:
        return replace(self, geometry=self.geometry[chosen], descriptors=self.descriptors[chosen])


def detect_keypoints(picture: NDArray[np.uint8]) -> Keypoints:
    """The strongest keypoints of an (h, w, 3) RGB picture."""
    grey = grey_frame(picture)
    found, histograms = new_sift().detectAndCompute(grey, None)
    if not found:
        histograms = np.empty((0, 128), np.uint8)
    strongest, geometry = strongest_of(found)
    return Keypoints(
        size=(grey.shape[1], grey.shape[0]),
        geometry=geometry,
        descriptors=encode_descriptors(np.asarray(histograms, np.uint8)[strongest]),
    )


def grey_frame(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The (height, width) picture that SIFT looks at."""
    height, width = picture.shape[:2]
    scale = min(math.sqrt(_FRAME_PIXELS / (width * height)), _MAX_ENLARGEMENT)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    # Without equalising, a sunlit corner takes all the keypoints from a facade in shade.
    return np.asarray(cv2.createCLAHE(2, (4, 4)).apply(grey), np.uint8)


def new_sift() -> cv2.SIFT:
    return cv2.SIFT.create(MAX_KEYPOINTS, 3, _CONTRAST_THRESHOLD, 10, 1.6, cv2.CV_8U, True)


def strongest_of(found: Sequence[cv2.KeyPoint]) -> tuple[NDArray[np.intp], NDArray[np.float16]]:
    """The (n,) indices of the keypoints to keep, strongest first, and their (n, 4) geometry."""
    rows = np.array([(*each.pt, each.size, each.angle, each.response) for each in found], np.float32).reshape(-1, 5)
    strongest = np.lexsort((*rows[:, :4].T, -rows[:, 4]))[:MAX_KEYPOINTS]
    return strongest, rows[strongest, :4].astype(np.float16)


def encode_descriptors(histograms: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(n, 128) SIFT histograms to (n, 32). The code needs no training, so it outlives every vocabulary."""
    shares = histograms / np.maximum(histograms.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    low, middle, high = (shares >= edge**2 for edge in _BIN_EDGES)
    return np.packbits(np.hstack([middle, low ^ middle ^ high]), axis=1)


def decode_descriptors(descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(n, 32) or (n, 16) to (n, 128) of unit length."""
    bits = np.unpackbits(descriptors, axis=1)
    if descriptors.shape[1] == PLANE_BYTES:
        vectors = _ONE_PLANE_VALUES.take(bits)
    else:
        vectors = _TWO_PLANE_VALUES.take(2 * bits[:, :128] + bits[:, 128:])
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def covered_share(points: NDArray[np.float32], size: tuple[int, int]) -> float:
    """The share of an 8 by 8 grid's cells that hold one of the (n, 2) points."""
    columns, rows = np.clip(points * 8 // size, 0, 7).astype(int).T
    return np.count_nonzero(np.bincount(rows * 8 + columns)) / 64
