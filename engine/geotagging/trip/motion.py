"""Where a camera was between two fixes, and how far that can be trusted, at any pace from standing to flying."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...core.answers import WIDEST_RADIUS_M
from .shots import GPS_ERROR_M, Floats, logistic, metres
from .timelines import FASTEST_FLYING, NO_GAP_S, Side
from .weights import Cues, TripWeights, weighted

# Over a longer leg, the time is spent at its ends and not evenly along it.
_EVEN_LEG_S = 1800
_UNKNOWN_LEG_M, _LONGEST_GAP_S = 300_000, 200_000
# In metres a second squared. Nobody who takes photos keeps up more, so a short leg bounds the error at any speed.
_ACCELERATION = 1.0
_BOUNDED_CHANCE = 0.99
# In metres a second, and the time that boarding and leaving a plane takes at the very least.
_FASTEST_TRAIN, _BOARDING_S = 90.0, 1800


@dataclass(frozen=True, kw_only=True)
class Bracket:
    """n moments, each between two fixes."""

    before: Side
    after: Side

    def or_nearer(self, other: Self) -> Self:
        return replace(self, before=self.before.or_nearer(other.before), after=self.after.or_nearer(other.after))

    @property
    def near(self) -> Side:
        return self.before.or_nearer(self.after)

    @property
    def far_gaps(self) -> Floats:
        return np.maximum(self.before.gaps, self.after.gaps)

    @property
    def lengths(self) -> Floats:
        return np.nan_to_num(metres(self.before.points, self.after.points), nan=_UNKNOWN_LEG_M)

    @property
    def shares(self) -> Floats:
        """The weight of the fix after."""
        before, after = self.before.gaps + 1e-3, self.after.gaps + 1e-3
        sharpness = np.minimum(4, np.maximum(1, (before + after) / _EVEN_LEG_S))
        shares = logistic(sharpness * np.log(before / after))
        return np.where(self.far_gaps < NO_GAP_S, shares, before > after)

    def blend(self, before: Floats, after: Floats) -> Floats:
        return np.asarray((np.nan_to_num(before).T * (1 - self.shares) + np.nan_to_num(after).T * self.shares).T)

    def cues(self) -> Cues:
        near, far = self.near, self.far_gaps
        return {
            "gap": np.log(near.gaps + 30),
            "far_gap": np.log(np.minimum(far, _LONGEST_GAP_S) + 30),
            # How far an even pace would have taken the camera from the nearer fix.
            "progress": np.log(100 + self.lengths * near.gaps / (near.gaps + far + 1e-3)),
            "length": np.log(100 + self.lengths),
            "pace": near.paces,
        }

    def forbids(self, points: Floats, radii: Floats, least_chance: float) -> NDArray[np.bool_]:
        """Whether being at these points would have taken an impossible journey."""
        flying = self.lengths > _FASTEST_TRAIN * (self.before.gaps + self.after.gaps) + WIDEST_RADIUS_M
        forbidden = np.zeros(len(points), bool)
        for side in (self.before, self.after):
            reach = np.maximum(_FASTEST_TRAIN * side.gaps, FASTEST_FLYING * (side.gaps - _BOARDING_S * ~flying))
            beyond = metres(points, side.points) - radii - side.errors - WIDEST_RADIUS_M > reach
            forbidden |= beyond & (side.chances >= least_chance)
        return forbidden


@dataclass(frozen=True, kw_only=True)
class TimeClaims:
    """Where time puts n photos."""

    points: Floats  # (n, 3)
    chances: Floats  # that the point is within 1 km, if the fixes are right and the camera was with them
    trust: Floats  # the chance that they are, and that it was
    radii: Floats
    areas: Floats  # a radius that holds the truth where the point is not good enough

    @property
    def confidences(self) -> Floats:
        return self.chances * self.trust

    def or_surer(self, other: Self) -> tuple[Self, NDArray[np.bool_]]:
        """Also where the other was taken. Of two that are nearly as sure, the narrower is better."""
        ours, theirs = (each.confidences - 0.01 * np.log(each.radii) for each in (self, other))
        take = theirs > ours
        pairs = ((each.name, getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return replace(self, **{name: np.where(take, new.T, old.T).T for name, old, new in pairs}), take


def claims_of(bracket: Bracket, weights: TripWeights) -> TimeClaims:
    before, after, cues = bracket.before, bracket.after, bracket.cues()
    errors = bracket.blend(before.errors, after.errors)
    bound = _ACCELERATION * before.gaps * after.gaps / 2
    bound = np.where(bracket.far_gaps < NO_GAP_S, bound, np.inf)
    strays = np.minimum(np.exp(weighted(cues, weights.radius)), bound)
    radii = np.maximum(GPS_ERROR_M, np.hypot(strays, errors))
    chances = np.maximum(logistic(weighted(cues, weights.near)), _BOUNDED_CHANCE * (bound + errors < WIDEST_RADIUS_M))
    return TimeClaims(
        points=bracket.blend(before.points, after.points),
        chances=np.where(radii <= WIDEST_RADIUS_M, chances, 0),
        trust=bracket.blend(before.chances, after.chances),
        radii=radii,
        areas=np.maximum(WIDEST_RADIUS_M, np.hypot(np.exp(weighted(cues, weights.area)), 2 * errors)),
    )
