"""Regularised regressions on named cues."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Vector = NDArray[np.float64]
Loss = Callable[[Vector], tuple[float, Vector]]  # from each row's weighted sum, to the loss and its gradient


def logistic_loss(right: NDArray[np.bool_], counts: Vector) -> Loss:
    def loss(sums: Vector) -> tuple[float, Vector]:
        return float(counts @ np.logaddexp(0, np.where(right, -sums, sums))), counts * (expit(sums) - right)

    return loss


def quantile_loss(values: Vector, counts: Vector, share: float) -> Loss:
    def loss(sums: Vector) -> tuple[float, Vector]:
        # Rounded at its corner, so that it has a gradient.
        over = (values - sums) / 0.05
        lost = 0.05 * (np.logaddexp(0, over) - (1 - share) * over)
        return float(counts @ lost), -counts * (expit(over) - (1 - share))

    return loss


def regress(cues: Vector, names: Sequence[str], loss: Loss, *, rising: bool = False) -> dict[str, float]:
    """Each weight is held back by its cue's spread. With `rising`, no cue but the constant may count against."""
    if not len(cues):
        raise ValueError(f"no trial is of use for fitting {', '.join(names)}")
    varies = np.array([name != "constant" for name in names])
    spreads = np.where(varies, np.maximum(cues.std(axis=0), 1e-2), 1)
    scaled, penalty = cues / spreads, np.where(varies, 1, 1e-3)

    def total(weights: Vector) -> tuple[float, Vector]:
        lost, slopes = loss(scaled @ weights)
        return lost + float(penalty @ weights**2) / 2, slopes @ scaled + penalty * weights

    bounds = [(0 if rising and each else None, None) for each in varies]
    best = minimize(total, np.zeros(len(names)), jac=True, bounds=bounds).x / spreads
    return dict(zip(names, best.round(3).tolist(), strict=True))
