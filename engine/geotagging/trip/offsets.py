"""The offsets between a camera's clock and a timeline's that are worth trying, and how likely each is beforehand."""

from dataclasses import dataclass

import numpy as np

from .shots import Floats
from .sightings import Sightings

HOUR_S = 3600
_ZONES_S = 14 * HOUR_S
_ANY_S = 20 * 365 * 24 * HOUR_S
# Clocks that are set by hand are off by about this much, and those that a network sets by the second.
SET_BY_HAND_S, SET_BY_NETWORK_S = 45.0, 4.0
_PEAK_S = 300
_MOST_PEAKS, _VOTES_A_PEAK = 60, 40
_MOST_ROWS = 300
_RHYTHM_STEP_S, _RHYTHM_PEAKS = 120, 6
_FINE_STEPS = np.arange(-45, 46)


@dataclass(frozen=True, kw_only=True)
class Prior:
    """What is believed of the offset. The remaining probability is that of a clock that was never set, or was reset."""

    right: float  # that it is about one of the centres
    scale: float  # how nearly, in seconds
    whole_hours: float = 0.0  # that a change of zone or of summer time was missed
    within_a_day: float = 0.0
    centres: tuple[float, ...] = (0.0,)

    @property
    def is_fixed(self) -> bool:
        return self.right == 1

    def density(self, offsets: Floats) -> Floats:
        def laplace(deviations: Floats, scale: float) -> Floats:
            return np.asarray(np.exp(-abs(deviations) / scale) / (2 * scale))

        hours = laplace(offsets - np.round(offsets / HOUR_S) * HOUR_S, 2 * SET_BY_HAND_S) * HOUR_S
        zones = (self.whole_hours * hours + self.within_a_day) * (abs(offsets) <= _ZONES_S + 900) / (2 * _ZONES_S)
        rest = 1 - self.right - self.whole_hours - self.within_a_day
        right = np.mean([laplace(offsets - centre, self.scale) for centre in self.centres], axis=0)
        return np.asarray(self.right * right + zones + max(rest, 1e-12) / _ANY_S)


@dataclass(frozen=True, kw_only=True, eq=False)
class Offset:
    sightings: Sightings
    ahead: float  # the seconds by which the camera's clock shows more than the timeline's
    doubt: float  # its standard error
    mass: float  # its share of the prior
    expected: bool = True  # the prior alone suggests it


def offsets_to_try(sightings: Sightings, prior: Prior) -> list[Offset]:
    """The prior's centres, and the peaks of the pictures' votes. A track's rhythm alone can suggest any other."""
    starts = list(prior.centres) if prior.right else []
    if not prior.is_fixed:
        starts += _peaks(sightings)
        if sightings.timeline.is_track and prior.right:
            starts += _best_by_rhythm(sightings)
    found: list[Offset] = []
    for start in starts:
        if not any(abs(each.ahead - start) < 2 * each.doubt + 20 for each in found):
            offset = _refined(sightings, prior, start)
            if not any(abs(each.ahead - offset.ahead) < 2 * each.doubt + 20 for each in found):
                found.append(offset)
    return found


def _peaks(sightings: Sightings) -> list[float]:
    """Each scene has one vote in a peak."""
    offsets, weights, rows = sightings.votes()
    if not len(offsets):
        return []
    order = np.argsort(-weights, kind="stable")
    offsets, weights, scenes = offsets[order], weights[order], sightings.scenes[rows[order]]
    totals, centres = [], []
    for shift in (0, 0.5):
        bins = np.floor(offsets / (2 * _PEAK_S) + shift)
        once = np.unique(np.column_stack([bins, scenes]), axis=0, return_index=True)[1]
        members = np.unique(bins[once], return_inverse=True)[1]
        totals.append(total := np.bincount(members, weights[once]))
        centres.append(np.bincount(members, weights[once] * offsets[once]) / total)
    ranked = np.concatenate(centres)[np.argsort(-np.concatenate(totals), kind="stable")]
    return _apart(ranked, min(_MOST_PEAKS, 8 + len(offsets) // _VOTES_A_PEAK))


def _best_by_rhythm(sightings: Sightings) -> list[float]:
    rows = np.arange(0, len(sightings.photos), 1 + len(sightings.photos) // _MOST_ROWS)
    grid = np.arange(-_ZONES_S, _ZONES_S + 1, _RHYTHM_STEP_S, dtype=float)
    fits = np.array([sightings.by_scene(sightings.by_rhythm(each, rows), rows).sum() for each in grid])
    return [-HOUR_S, HOUR_S, *_apart(grid[np.argsort(-fits, kind="stable")], _RHYTHM_PEAKS)]


def _apart(ranked: Floats, count: int) -> list[float]:
    peaks: list[float] = []
    for centre in ranked[: 10 * count].tolist():
        if len(peaks) < count and all(abs(centre - peak) > 2 * _PEAK_S for peak in peaks):
            peaks.append(centre)
    return peaks


def _refined(sightings: Sightings, prior: Prior, start: float) -> Offset:
    """The mean and spread of the offset near `start`, as told by the scenes that fit it."""
    step = min(prior.scale / 4, 20) if start in prior.centres else 20
    grid = start + step * _FINE_STEPS
    fit = np.max([sightings.by_pictures(each) * sightings.by_rhythm(each) for each in grid[::15]], axis=0)
    rows = np.flatnonzero(fit > 1)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    densities = prior.density(grid)
    ratios = (sightings.by_pictures(each, rows) * sightings.by_rhythm(each, rows) for each in grid)
    logs = np.log(densities) + [sightings.by_scene(each, rows).sum() for each in ratios]
    shares = np.exp(logs - logs.max())
    ahead = float(np.average(grid, weights=shares))
    doubt = float(np.hypot(np.sqrt(np.average((grid - ahead) ** 2, weights=shares)), step / 2))
    likelihoods = shares / densities
    return Offset(
        sightings=sightings,
        ahead=ahead,
        doubt=doubt,
        mass=float(step * densities @ likelihoods / likelihoods.max()),
        expected=bool(prior.right) and any(abs(ahead - centre) <= _PEAK_S for centre in prior.centres),
    )
