"""Tells a file whose metadata was edited from one that holds another picture, by their thumbnails."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SIDE = 32
# Of 255. It allows for another version of a decoder, and for JPEG's blocks falling elsewhere in a turned picture.
_LARGEST_DIFFERENCE = 10
# Pictures with less contrast than this are too much alike to be told apart within that allowance.
_LEAST_SPREAD = 16


def is_same_picture(one: bytes, other: bytes) -> bool:
    """Also if it is turned or mirrored, since the orientation is metadata too."""
    if one == other:
        return True
    first, second = (_reduced(thumbnail) for thumbnail in (one, other))
    if first is None or second is None or first.std() < _LEAST_SPREAD:
        return False
    turned = (np.rot90(side, turns) for side in (second, second[:, ::-1]) for turns in range(4))
    return any(np.abs(each - first).max() <= _LARGEST_DIFFERENCE for each in turned)


def _reduced(thumbnail: bytes) -> NDArray[np.float32] | None:
    """(32, 32) grey, or None if it is no JPEG."""
    grey = cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_GRAYSCALE) if thumbnail else None
    if grey is None:
        return None
    return np.asarray(cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.float32)
