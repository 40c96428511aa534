"""Known positions in order of time, from tagged photos, from pictures or from tracks, and the fixes round a moment."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .cameras import Camera
from .shots import Floats, Indices, Shot, metres

# In metres a second.
_FASTEST_WALKING, FASTEST_FLYING = 2.0, 330.0
# Between tall houses a fix can jump this far while the camera stands still.
_GPS_JUMP_M = 100
_DASH_S, _DOUBTED_FOR_S = 1800, 900
NO_GAP_S = 1e7  # stands for the gap to a fix that does not exist

# Pace is log metres less 0.8 log seconds: about how the distance between two photos grows with the time between them.
_USUAL_PACE, _USUAL_LEGS = 0.5, 2
_LONGEST_LEG_S = 6 * 3600
_LOG_GAPS = np.linspace(np.log(30), np.log(NO_GAP_S), 64)
_TRACK_LAGS_S = (60, 300, 1500, 7500)


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """m fixes. Every array is (m,) but the (m, 3) points."""

    name: str
    seconds: Floats  # rising
    points: Floats
    errors: Floats
    chances: Floats
    zone_offsets: Floats  # by how much `seconds` is ahead of UTC, as far as that is known
    shots: Sequence[Shot] = ()  # none for a track
    stays: NDArray[np.bool_] | None = None  # it did not move since the fix before
    in_utc: bool = False

    @classmethod
    def of(cls, camera: Camera, chosen: Indices, seconds: Floats, utc: Floats | None = None) -> Self:
        order = np.argsort(seconds, kind="stable")
        chosen = chosen[order]
        return cls(
            name=camera.name,
            seconds=seconds[order],
            points=camera.points[chosen],
            errors=camera.errors[chosen],
            chances=camera.chances[chosen],
            zone_offsets=np.zeros(len(order)) if utc is None else (seconds - utc)[order],
            shots=[camera.shots[at] for at in chosen],
        )

    @property
    def is_track(self) -> bool:
        return not self.shots

    def pace(self, gaps: Floats) -> Floats:
        """How far this traveller usually gets in such a time. A motorcyclist's ten minutes are not a walker's."""
        return np.asarray(np.interp(np.log(gaps + 30), _LOG_GAPS, self._paces))

    @cached_property
    def _paces(self) -> Floats:
        starts = np.arange(len(self.seconds) - 1)
        ends = starts + 1
        if self.is_track:
            starts = np.tile(starts[:: 1 + len(starts) // 2000], len(_TRACK_LAGS_S))
            later = self.seconds[starts] + np.repeat(_TRACK_LAGS_S, len(starts) // len(_TRACK_LAGS_S))
            ends = np.minimum(np.searchsorted(self.seconds, later), len(self.seconds) - 1)
        durations = self.seconds[ends] - self.seconds[starts]
        logs = np.log(durations + 30)
        paces = np.log(metres(self.points[ends], self.points[starts]) + 50) - 0.8 * logs
        weights = np.exp(-((logs - _LOG_GAPS[:, None]) ** 2) / 2) * (durations < _LONGEST_LEG_S)
        return np.asarray((weights @ paces + _USUAL_LEGS * _USUAL_PACE) / (weights.sum(axis=1) + _USUAL_LEGS))

    @cached_property
    def contradictions(self) -> Floats:
        """The times at which these cannot be one camera's fixes: two cameras of one model, or a bad clock."""
        if self.is_track:
            return np.empty(0)
        durations = np.diff(self.seconds)
        lengths = metres(self.points[1:], self.points[:-1])
        surely = lengths - _GPS_JUMP_M - self.errors[1:] - self.errors[:-1]
        jumps = np.flatnonzero(surely > FASTEST_FLYING * durations)
        # Two cameras in one town look like one that keeps dashing there and back.
        rides = np.flatnonzero((durations <= _DASH_S) & (surely > _FASTEST_WALKING * durations))
        there, back = rides[:-1], rides[1:]
        returned = metres(self.points[there], self.points[back + 1]) < np.minimum(lengths[there], lengths[back]) / 2
        dashes = returned & (self.seconds[back + 1] - self.seconds[there] <= _DASH_S)
        return np.sort(self.seconds[np.concatenate([jumps, jumps + 1, there[dashes], back[dashes] + 1])])

    def is_contradicted(self, moments: Floats) -> NDArray[np.bool_]:
        edges = (np.searchsorted(self.contradictions, moments + side * _DOUBTED_FOR_S) for side in (-1, 1))
        return np.asarray(np.not_equal(*edges))


@dataclass(frozen=True, kw_only=True)
class Side:
    """For each of n moments, the fix before it, or the one after it."""

    gaps: Floats  # in seconds, widened by the doubt about the clock; NO_GAP_S if there is no fix
    points: Floats  # (n, 3); NaN if there is no fix
    errors: Floats
    chances: Floats  # that the fix is right, and is this camera's or a companion's
    paces: Floats
    sources: Indices  # which Source
    fixes: Indices  # which of its timeline's

    def or_nearer(self, other: Self) -> Self:
        take = other.gaps < self.gaps
        pairs = ((each.name, getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return replace(self, **{name: np.where(take, theirs.T, ours.T).T for name, ours, theirs in pairs})


@dataclass(frozen=True, kw_only=True)
class Source:
    """One timeline, as it bears on n photos of a camera."""

    timeline: Timeline
    moments: Floats  # (n,) each photo's time on the timeline's clock
    doubts: Floats  # (n,) the standard error of that, in seconds
    together: Floats  # (n,) the chance that the camera was there with it
    own: Indices | None = None  # (n,) a photo's own place in the timeline, or -1. It is never its own evidence

    def sides(self, number: int, least_chance: float) -> tuple[Side, Side]:
        timeline = self.timeline
        after = np.searchsorted(timeline.seconds, self.moments)
        before = after - 1
        if self.own is not None:
            before, after = np.where(self.own < 0, [before, after], [self.own - 1, self.own + 1])
        usable = (self.together >= least_chance) & ~timeline.is_contradicted(self.moments)
        return self._side(number, before, after, usable), self._side(number, after, after, usable)

    def _side(self, number: int, fixes: Indices, after: Indices, usable: NDArray[np.bool_]) -> Side:
        timeline, count = self.timeline, len(self.timeline.seconds)
        exists, fixes = usable & (fixes >= 0) & (fixes < count), np.clip(fixes, 0, count - 1)
        gaps, errors = abs(timeline.seconds[fixes] - self.moments), timeline.errors[fixes]
        if timeline.stays is not None:
            gaps = np.where(np.append(timeline.stays, False)[after], 0, gaps)
        # The timeline tells where the camera was if the clock is off, so that doubt becomes metres.
        errors = np.hypot(errors, self._drift())
        if not timeline.is_track:
            gaps = np.hypot(gaps, self.doubts)
        return Side(
            gaps=np.where(exists, np.minimum(gaps, NO_GAP_S), NO_GAP_S),
            points=np.where(exists[:, None], timeline.points[fixes], np.nan),
            errors=errors,
            chances=np.where(exists, self.together * timeline.chances[fixes], 0),
            paces=timeline.pace(gaps),
            sources=np.full(len(fixes), number),
            fixes=fixes,
        )

    def _drift(self) -> Floats:
        def at(moments: Floats) -> Floats:
            return np.column_stack([np.interp(moments, self.timeline.seconds, axis) for axis in self.timeline.points.T])

        now = at(self.moments)
        return np.asarray(np.maximum(*(metres(at(self.moments + side * self.doubts), now) for side in (-1.7, 1.7))))
