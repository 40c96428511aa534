"""All that placeprint keeps of a picture: enough to match it and to rebuild every index without the file."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from .appearance import Appearance, Embedder
from .keypoints import Keypoints, covered_share, detect_keypoints
from .saliency import itti_saliency

# The extractor's name, which a library records. Change it whenever new features stop being comparable with stored ones.
FEATURE_SETTINGS = "rootsift-2bit-1000/itti/patches-224x384"
# Raise it when new features are better, and still comparable. Version 1 did not record whether a picture is placeless.
EXTRACTOR_VERSION = 2
FIRST_EXTRACTOR = f"{FEATURE_SETTINGS}@1"
EXTRACTOR = f"{FEATURE_SETTINGS}@{EXTRACTOR_VERSION}"

_THUMBNAIL_SIDE = 256
_FEWEST_KEYPOINTS = 12
_LEAST_COVER = 0.15


@dataclass(frozen=True, kw_only=True)
class Features:
    keypoints: Keypoints
    saliency: NDArray[np.uint8]  # (h / 16, w / 16) the Itti-Koch-Niebur map
    appearance: Appearance | None  # None without the model
    extractor: str  # the name and version of what made them, as NAME@VERSION
    placeless: str | None  # why the picture can show no place


def extract_features(picture: NDArray[np.uint8], embedder: Embedder | None, spare: Executor | None = None) -> Features:
    """The features of an (h, w, 3) RGB picture. With `spare`, the model runs there while SIFT runs here."""
    pending = spare.submit(embedder.describe, picture) if spare and embedder else None
    keypoints, saliency = detect_keypoints(picture), itti_saliency(picture)
    appearance = pending.result() if pending else embedder.describe(picture) if embedder else None
    placeless = why_placeless(picture, keypoints)
    return Features(
        keypoints=keypoints, saliency=saliency, appearance=appearance, extractor=EXTRACTOR, placeless=placeless
    )


def completed(features: Features, picture: NDArray[np.uint8]) -> Features:
    """Stored features, fit to search with. What their extractor did not record is judged from the thumbnail."""
    if features.extractor != FIRST_EXTRACTOR:
        return features
    return replace(features, placeless=why_placeless(picture, features.keypoints))


def make_thumbnail(picture: NDArray[np.uint8], side: int = _THUMBNAIL_SIDE) -> bytes:
    """A small JPEG, without metadata."""
    height, width = picture.shape[:2]
    scale = min(1.0, side / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.cvtColor(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()


def why_placeless(picture: NDArray[np.uint8], keypoints: Keypoints) -> str | None:
    """Why the picture can show no place, or None. Such pictures resemble each other wherever they were made."""
    if len(keypoints) < _FEWEST_KEYPOINTS or covered_share(keypoints.points, keypoints.size) < _LEAST_COVER:
        return "the picture has too little detail to recognise"
    if _is_screen_or_page(picture):
        return "the picture looks like a screenshot or a document"
    return None


def _is_screen_or_page(picture: NDArray[np.uint8]) -> bool:
    """A few exact tones fill the picture, and also show between its details, which is not so for sky or darkness."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    tones = np.asarray(grey, np.uint8) >> 2
    counts = np.bincount(tones.ravel(), minlength=64)
    grounds = np.argsort(counts)[-3:]
    if counts[grounds].sum() < 0.6 * grey.size:
        return False
    is_ground = np.isin(tones, grounds)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) > 48
    return bool(edges.any() and is_ground[edges].mean() > 0.45)
