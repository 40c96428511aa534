"""Passes a position on to a photo that shows the same scene as a located one. It goes one step, and never back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.answers import WIDEST_RADIUS_M
from .shots import Floats, logit, metres
from .weights import Cues

_LEAST_LIKENESS, _STRANGER = 0.75, 0.5
_COSINES_AT_ONCE = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Placed:
    """m photos that have a position, the located ones first."""

    looks: NDArray[np.float32]  # (m, 384)
    points: Floats  # (m, 3)
    confidences: Floats  # of the located ones only


def links(looks: NDArray[np.float32], placed: Placed) -> Iterator[tuple[int, int, Cues]]:
    """For those of the (n, 384) photos that resemble a located one: its row, that one's, and the cues."""
    located = placed.looks[: len(placed.confidences)]
    if not len(located) or not len(looks):
        return
    for rows in np.array_split(np.arange(len(looks)), 1 + len(looks) * len(located) // _COSINES_AT_ONCE):
        cosines = looks[rows] @ located.T
        donors = cosines.argmax(axis=1)
        likeness = cosines[np.arange(len(rows)), donors]
        for at in np.flatnonzero(likeness >= _LEAST_LIKENESS).tolist():
            row, donor = int(rows[at]), int(donors[at])
            yield row, donor, _cues(placed.looks @ looks[row], donor, placed)


def _cues(cosines: NDArray[np.float32], donor: int, placed: Placed) -> Cues:
    rivals = np.flatnonzero(cosines > _STRANGER)
    far = rivals[metres(placed.points[rivals], placed.points[donor]) > WIDEST_RADIUS_M]
    values: Sequence[tuple[str, float]] = (
        ("likeness", -np.log(max(0.01, 1 - cosines[donor]))),
        ("lead", cosines[donor] - cosines[far].max(initial=_STRANGER)),
    )
    return {name: np.array([value]) for name, value in values} | {"donor": logit(placed.confidences[[donor]])}
