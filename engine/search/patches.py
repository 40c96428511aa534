"""Compares two photos patch by patch, which still works at night and across seasons, where SIFT does not."""

import numpy as np

from ..vision.appearance import Appearance

_NEIGHBOURHOOD = 4
_FULL_SUPPORT = 24


def patch_agreement(query: Appearance, photo: Appearance) -> float:
    """From 0 to 1: the mutual nearest patches, each counted by the neighbours that move with it."""
    ours = query.patch_signs
    if not ours.size:
        return 0.0
    products = ours @ photo.patch_signs[:, : ours.shape[1]].T
    nearest = products.argmax(axis=1)
    best = products[np.arange(len(ours)), nearest]
    mutual = np.flatnonzero(best >= products.max(axis=0)[nearest])
    here = np.array(np.divmod(mutual, query.patches.shape[1]), np.int8)  # (2, m) row and column
    shift = np.array(np.divmod(nearest[mutual], photo.patches.shape[1]), np.int8) - here
    near = np.abs(here[:, :, None] - here[:, None]) <= _NEIGHBOURHOOD
    along = near & (np.abs(shift[:, :, None] - shift[:, None]) <= 1)
    support = np.minimum(np.count_nonzero(along[0] & along[1], axis=1) - 1, _FULL_SUPPORT) / _FULL_SUPPORT
    return float(support.sum() / len(ours))
