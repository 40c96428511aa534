"""A query's features, each worked out only once a level needs it."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from ..vision.appearance import Appearance, Embedder
from ..vision.features import why_placeless
from ..vision.keypoints import PLANE_BYTES, Keypoints, encode_descriptors, grey_frame, new_sift, strongest_of
from ..vision.saliency import itti_saliency, spectral_residual_saliency

# OpenCV starts its pyramid at the finest octave among the keypoints that it is given. This one, in the doubled picture,
# makes every call build the pyramid that detection built, without which the descriptors would differ.
_FINEST_OCTAVE = cv2.KeyPoint(0, 0, 2, 0, 0, 1 << 8 | 255)


class Source:
    """Section II-A of Du et al.: keypoints are detected once, and described level by level."""

    def __init__(self, picture: NDArray[np.uint8], embedder: Embedder | None) -> None:
        self.picture = picture
        self._embedder = embedder
        self._grey, self._sift = grey_frame(picture), new_sift()
        found = self._sift.detect(self._grey, None)
        strongest, geometry = strongest_of(found)
        self._found = [found[at] for at in strongest]
        self._described = np.zeros(len(geometry), bool)
        # Strongest first. Only `describe` gives their descriptors.
        self.detected = Keypoints(
            size=(self._grey.shape[1], self._grey.shape[0]),
            geometry=geometry,
            descriptors=np.zeros((len(geometry), 2 * PLANE_BYTES), np.uint8),
        )

    def describe(self, chosen: NDArray[np.intp]) -> Keypoints:
        if len(new := chosen[~self._described[chosen]]):
            histograms = self._sift.compute(self._grey, [_FINEST_OCTAVE, *(self._found[at] for at in new)])[1]
            self.detected.descriptors[new] = encode_descriptors(np.asarray(histograms, np.uint8)[1:])
            self._described[new] = True
        return self.detected.take(chosen)

    @cached_property
    def appearance(self) -> Appearance | None:
        return self._embedder.describe(self.picture) if self._embedder else None

    @cached_property
    def itti_saliency(self) -> NDArray[np.uint8]:
        return itti_saliency(self.picture)

    @cached_property
    def spectral_saliency(self) -> NDArray[np.float32]:
        return spectral_residual_saliency(self.picture)

    @cached_property
    def placeless(self) -> str | None:
        return why_placeless(self.picture, self.detected)
