"""Compares two photos patch by patch, which still works at night and across seasons, where SIFT does not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..vision.appearance import WIDTH, Appearance

_NEIGHBOURHOOD = 4
_FULL_SUPPORT = 8
# The best of some 200 similarities is too high by about this many deviations of a coarse code's noise.
_LUCK = 1.3


@dataclass(frozen=True, kw_only=True)
class PatchMatches:
    """The m mutual nearest pairs of the query's n patches and a photo's. Similarities run from -1 to 1."""

    best: NDArray[np.float32]  # (n,) each of the query's patches' similarity to the photo's nearest
    ours: NDArray[np.uint8]  # (m,)
    theirs: NDArray[np.uint8]  # (m,)
    support: NDArray[np.float32]  # (m,) from 0 to 1, by the neighbouring pairs that move with it


_NONE = np.empty(0, np.uint8)
NO_PATCHES = PatchMatches(best=np.empty(0, np.float32), ours=_NONE, theirs=_NONE, support=np.empty(0, np.float32))


def match_patches(query: Appearance, photo: Appearance) -> PatchMatches:
    ours = query.patch_signs
    if not ours.size:
        return NO_PATCHES
    bits = ours.shape[1]
    products = ours @ photo.patch_signs[:, :bits].T
    nearest = products.argmax(axis=1)
    best = products[np.arange(len(ours)), nearest]
    mutual = np.flatnonzero(best >= products.max(axis=0)[nearest])
    here = np.array(np.divmod(mutual, query.patches.shape[1]), np.int16)  # (2, m) row and column
    shift = np.array(np.divmod(nearest[mutual], photo.patches.shape[1]), np.int16) - here
    near = np.abs(here[:, :, None] - here[:, None]) <= _NEIGHBOURHOOD
    along = near & (np.abs(shift[:, :, None] - shift[:, None]) <= 1)
    neighbours = np.count_nonzero(along[0] & along[1], axis=1) - 1
    return PatchMatches(
        best=best / bits - _LUCK * (bits**-0.5 - WIDTH**-0.5),
        ours=mutual.astype(np.uint8),
        theirs=nearest[mutual].astype(np.uint8),
        support=np.minimum(neighbours, _FULL_SUPPORT).astype(np.float32) / _FULL_SUPPORT,
    )
