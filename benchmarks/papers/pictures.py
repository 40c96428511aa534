"""What some experiments need of a picture, and the library does not keep."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from placeprint.photos.decode import decode, read_photo
from placeprint.vision.saliency import spectral_residual_saliency

_GABORS = [cv2.getGaborKernel((7, 7), 1.8, turn * np.pi / 6, 4, 1, np.pi / 2, cv2.CV_32F) for turn in range(6)]


@dataclass(frozen=True, kw_only=True)
class Look:
    stable_boxes: NDArray[np.float32]  # (r, 4) left, top, width and height of the MSERs, in the keypoints' frame
    global_features: tuple[NDArray[np.float32], ...]  # a tiny image (768,), colours (784,) and texture (288,)
    spectral_saliency: NDArray[np.float32]  # (rows, 64)


def look_at(path: Path, frame: tuple[int, int]) -> Look:
    picture = decode(read_photo(path))
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), frame, interpolation=cv2.INTER_AREA)
    _, boxes = cv2.MSER.create(min_area=60, max_area=grey.size // 4).detectRegions(grey)
    small = np.asarray(cv2.resize(picture, (128, 128), interpolation=cv2.INTER_AREA), np.uint8)
    return Look(
        stable_boxes=np.array(boxes, np.float32).reshape(-1, 4),
        global_features=_global_features(small),
        spectral_saliency=spectral_residual_saliency(picture),
    )


def _global_features(small: NDArray[np.uint8]) -> tuple[NDArray[np.float32], ...]:
    """Colour and texture in the manner of IM2GPS. Square roots make Euclidean distance suit the histograms."""
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
    colours = cv2.calcHist([lab], [0, 1, 2], None, [4, 14, 14], [0, 256] * 3)
    layer, energies = lab[..., 0].astype(np.float32), []
    for _ in range(3):
        for gabor in _GABORS:
            energies.append(cv2.resize(np.abs(cv2.filter2D(layer, -1, gabor)), (4, 4), interpolation=cv2.INTER_AREA))
        layer = np.asarray(cv2.pyrDown(layer), np.float32)
    tiny = cv2.resize(lab, (16, 16), interpolation=cv2.INTER_AREA)
    histograms = (np.sqrt(each / max(1e-6, each.sum())) for each in (colours, np.array(energies)))
    return tuple(np.asarray(each, np.float32).ravel() for each in (tiny, *histograms))
