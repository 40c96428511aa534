"""Tells a file whose metadata was edited from one that holds another picture."""

import hashlib
import io

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.errors import PhotoError
from ..photos.containers import jpeg_parts
from ..photos.decode import _orientation

_SIDE = 32
# Of 255. It allows for another version of a decoder, and for JPEG's blocks falling elsewhere in a turned picture.
_LARGEST_DIFFERENCE = 10
# Pictures with less contrast than this are too much alike to be told apart within that allowance.
_LEAST_SPREAD = 16


def picture_hash(data: bytes) -> bytes | None:
    """SHA-256 of all that decoding a JPEG depends on. None for other files, which only their thumbnails can tell."""
    if not data.startswith(b"\xff\xd8\xff"):
        return None
    try:
        parts = jpeg_parts(io.BytesIO(data))
    except ValueError, PhotoError:
        return None
    digest, view = hashlib.sha256(b"%d " % _orientation(parts)), memoryview(data)
    for span in parts.spans:
        digest.update(view[span.start : span.stop] if isinstance(span, range) else span)
    return digest.digest()


def is_same_picture(one: bytes, other: bytes) -> bool:
    """By two thumbnails. Also if it is turned or mirrored, since the orientation is metadata too."""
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
