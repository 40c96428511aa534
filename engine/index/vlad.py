"""A photo's code: the signs of a VLAD of its patches (Jégou et al., 2010) and of its embedding. It finds candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..vision.appearance import WIDTH, Appearance
from .kmeans import kmeans, turned

_CENTRES = 64
_RESIDUAL_BITS = 128
_EMBEDDING_BITS = 1536
CODE_BITS = _CENTRES * _RESIDUAL_BITS + _EMBEDDING_BITS

_TRAINING_PATCHES = 32_000
# A patch belongs a little to the second nearest centre too, so that no centre's bits are left without a say.
_SOFTNESS = 0.3
# A few photos span too few axes to whiten.
_LEAST_VARIANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Codebook:
    """Trained on the library itself, so that it spends its bits on what tells those photos apart."""

    centres: NDArray[np.float32]  # (64, 384)
    whitening: NDArray[np.float32]  # (384, 128) of a patch less its centre
    planes: NDArray[np.float32]  # (384, 1536) random, for the embedding

    def encode(self, appearance: Appearance) -> bytes:
        signs = appearance.patch_signs
        closeness = _closeness(signs, self.centres) / _SOFTNESS
        shares = np.exp(np.maximum(closeness - closeness.max(axis=1, keepdims=True), -60))
        shares /= shares.sum(axis=1, keepdims=True)
        residuals = (shares.T @ signs - shares.sum(axis=0)[:, None] * self.centres) @ self.whitening
        return np.packbits(np.append(residuals, appearance.embedding @ self.planes) > 0).tobytes()


def sample_patches(appearance: Appearance, photos: int) -> NDArray[np.uint8]:
    """(n, 48): this photo's share of the patches to train on, when there are so many photos."""
    patches = appearance.patches.reshape(-1, WIDTH // 8)
    return np.random.default_rng(patches[0]).permutation(patches)[: 1 + _TRAINING_PATCHES // photos]


def train_codebook(samples: Sequence[NDArray[np.uint8]]) -> Codebook:
    random = np.random.default_rng(0)
    signs = np.unpackbits(np.vstack(samples), axis=1).astype(np.float32) * 2 - 1
    centres = kmeans(signs, _CENTRES, points_a_centre=256)
    residuals = signs - centres[_closeness(signs, centres).argmax(axis=1)]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    whitened = (axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)))[:, -_RESIDUAL_BITS:]
    planes = random.normal(size=(WIDTH, _EMBEDDING_BITS)).astype(np.float32)
    return Codebook(centres=centres, whitening=turned(whitened, random), planes=planes)


def _closeness(signs: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(signs @ centres.T / np.maximum(np.linalg.norm(centres, axis=1), 1e-6), np.float32)
