"""What a patch tells about a place before any library is asked: whether it can move, and how usual it is."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .appearance import WIDTH, Appearance

# Brings an embedding's values to the size of a patch's signs.
EMBEDDING_GAIN = WIDTH**0.5
_STEPS = 1000  # Weights are kept as whole thousandths.


@dataclass(frozen=True, kw_only=True)
class Probe:
    """A network with one hidden layer, on a patch's signs and its picture's embedding."""

    patch: NDArray[np.float32]  # (384, h)
    embedding: NDArray[np.float32]  # (384, h), or (0, h) if it is not looked at
    bias: NDArray[np.float32]  # (h,)
    output: NDArray[np.float32]  # (h + 1,) the last is the bias

    def __call__(self, appearance: Appearance) -> NDArray[np.float32]:
        """(n,) for the n patches. The bits that a coarse patch lacks count as zero."""
        signs = appearance.patch_signs
        context = EMBEDDING_GAIN * appearance.embedding[: len(self.embedding)] @ self.embedding + self.bias
        hidden = np.maximum(signs @ self.patch[: signs.shape[1]] + context, 0)
        return np.asarray(hidden @ self.output[:-1] + self.output[-1], np.float32)

    def as_json(self) -> dict[str, list[int]]:
        return {name: np.rint(array * _STEPS).astype(int).ravel().tolist() for name, array in vars(self).items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        patch, embedding, bias, output = (
            np.divide(stored[each.name], _STEPS, dtype=np.float32) for each in fields(cls)
        )
        shape = -1, len(bias)
        return cls(patch=patch.reshape(shape), embedding=embedding.reshape(shape), bias=bias, output=output)


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Fitted by benchmarks/fit_priors.py."""

    movable: Probe  # log-odds that the patch shows a person, an animal, a vehicle, food or the like
    usual: Probe  # the similarity that look-alikes from far away reach on it: high for sky, sea, forest and road

    def stays(self, appearance: Appearance) -> NDArray[np.float32]:
        """(n,) the chance that each patch shows something that stays put."""
        return np.asarray(1 / (1 + np.exp(np.clip(self.movable(appearance), -30, 30))), np.float32)
