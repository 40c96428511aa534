"""How well a camera's photos fit a timeline, for any offset between their clocks.

Each figure is a likelihood ratio against a camera that had nothing to do with the timeline, so it averages 1 for a
stranger. Pictures and rhythm are kept apart: strangers may keep the same hours, but only companions see alike.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .cameras import DAY_S, Camera, nearest_of
from .shots import Floats, Indices, metres
from .timelines import Timeline

_PHOTOS_A_SCENE = 3
_LOOK_ALIKES = 8
_COSINES_AT_ONCE = 20_000_000
_NEIGHBOURS = np.arange(-2, 2)
# Two cameras, or a camera and a track, that were together differ by this much beside their errors.
_BESIDE_M = 40
_VISITS = 4
# A weaker guess is not looked at, and even a camera's own fix is wrong now and then.
_LEAST_CHANCE, _MOST_CHANCE = 0.1, 0.98
# A track is judged by one point in so many seconds, and it pauses below this speed.
_TRACK_STEP_S, _PAUSE_SPEED = 10, 0.6
_RECORDING_GAP_S = 300
# The shares of companions' photos that are taken in a pause, while the track records, and at the other's moments.
_IN_PAUSES, _IN_HOURS, _IN_STEP = 0.5, 0.6, 0.5
_STEP_S = 120


class Sightings:
    """A few photos of each of the camera's scenes, compared with the timeline's fixes."""

    def __init__(self, camera: Camera, chosen: Indices, timeline: Timeline, likeness: Mapping[str, float]) -> None:
        scenes = camera.scenes[chosen]
        firsts = np.searchsorted(scenes, scenes)
        self.photos = chosen[np.arange(len(chosen)) - firsts < _PHOTOS_A_SCENE]
        self.seconds = camera.seconds[self.photos]
        self.scene_numbers, self.scenes = np.unique(camera.scenes[self.photos], return_inverse=True)
        self.timeline, self._camera, self._likeness = timeline, camera, likeness
        self._fixes = np.arange(len(timeline.seconds))
        if timeline.is_track:
            self._fixes = np.unique(timeline.seconds // _TRACK_STEP_S, return_index=True)[1]
        self._times, self._points = timeline.seconds[self._fixes], timeline.points[self._fixes]
        self._reach = _BESIDE_M + camera.errors[self.photos] + np.median(timeline.errors)
        chances = camera.chances[self.photos]
        self._chances = np.where(chances > _LEAST_CHANCE, _MOST_CHANCE * chances, 0)

    def by_scene(self, ratios: Floats, rows: Indices | slice = slice(None)) -> Floats:
        """The log of each scene's mean ratio; 0 for a scene that is not among the rows."""
        counts, sums = (np.bincount(self.scenes[rows], each, len(self.scene_numbers)) for each in (None, ratios))
        return np.asarray(np.log(np.where(counts, sums / np.maximum(counts, 1), 1)))

    def by_pictures(self, ahead: float, rows: Indices | slice = slice(None)) -> Floats:
        """Whether each photo shows what the timeline saw, or lies where it was, at that moment."""
        moments = self.seconds[rows] - ahead
        fixes = np.clip(np.searchsorted(self._times, moments)[:, None] + _NEIGHBOURS, 0, len(self._times) - 1)
        gaps = abs(self._times[fixes] - moments[:, None])
        half_life = 6 * _TRACK_STEP_S if self.timeline.is_track else self._likeness["half_life"]
        bearing = self._likeness["share"] / (1 + gaps / half_life)
        beside = metres(self._points[fixes], self._camera.points[self.photos[rows], None]) <= self._reach[rows, None]
        chances = self._chances[rows, None]
        ratios = chances * beside * self._rarities[rows, None] + (1 - chances) * self._look_ratios(fixes, rows)
        most = bearing.max(axis=1)
        return np.asarray(1 - most + most * np.average(ratios, axis=1, weights=bearing))

    def by_rhythm(self, ahead: float, rows: Indices | slice = slice(None)) -> Floats:
        """Whether each photo was taken when the track recorded and paused, or when the other camera was in use."""
        moments = self.seconds[rows] - ahead
        fixes = nearest_of(self._times, moments)
        gaps = abs(self._times[fixes] - moments)
        first, last = (np.searchsorted(self._times, moments + side * DAY_S / 2) for side in (-1, 1))
        busy = np.maximum(self._busy_seconds[last] - self._busy_seconds[first], 1) / DAY_S
        if not self.timeline.is_track:
            in_step = 1 - _IN_STEP + _IN_STEP * np.exp(-gaps / _STEP_S) / np.maximum(busy, 2 * _STEP_S / DAY_S)
            return np.where(last > first, in_step, 1)
        stays = self.timeline.stays
        after = np.searchsorted(self.timeline.seconds, moments)
        staying = np.zeros(len(moments), bool) if stays is None else np.append(stays, False)[after]
        recording, pause_share = (gaps <= _RECORDING_GAP_S / 2) | staying, self._paused.mean()
        pausing = 1 + (_IN_PAUSES * ((self._paused[fixes] | staying) / pause_share - 1) if pause_share else 0)
        in_hours = 1 - _IN_HOURS + _IN_HOURS * recording * pausing / np.maximum(busy, 0.01)
        return np.asarray(np.where((last > first) | staying, in_hours, 1))

    def votes(self) -> tuple[Floats, Floats, Indices]:
        """The offsets that would put a photo at the moment of its match, their weights, and the photos' rows."""
        rows, fixes, weights = [], [], []
        if (looks := self._look_alikes) is not None:
            rows.append(np.repeat(np.arange(len(self.photos)), looks[0].shape[1]))
            fixes.append(looks[0].ravel())
            weights.append(((1 - self._chances[:, None]) * looks[1]).ravel())
        for row, visits in self._visits.items():
            rows.append(np.full(len(visits), row))
            fixes.append(visits)
            weights.append(np.full(len(visits), self._chances[row] * self._rarities[row]))
        if not rows:
            return np.empty(0), np.empty(0), np.empty(0, np.intp)
        voters, ratios = np.concatenate(rows), np.concatenate(weights)
        offsets, telling = self.seconds[voters] - self._times[np.concatenate(fixes)], ratios > 2
        return offsets[telling], np.log(ratios[telling]), voters[telling]

    def _look_ratios(self, fixes: Indices, rows: Indices | slice) -> Floats:
        if (looks := self._look_alikes) is None:
            return np.ones(fixes.shape)
        nearest, ratios, rest = (each[rows] for each in looks)
        listed = ((fixes[:, :, None] == nearest[:, None]) * ratios[:, None]).sum(axis=2)
        return np.where(listed > 0, listed, rest[:, None])

    @cached_property
    def _look_alikes(self) -> tuple[Indices, Floats, Floats] | None:
        """Each photo's nearest fixes by embedding, their ratios, and the ratio of all the others."""
        ours = self._camera.looks[self.photos]
        if self.timeline.is_track or not ours.any():
            return None
        blank = np.zeros(ours.shape[1], np.float32)
        theirs = np.array([blank if shot.embedding is None else shot.embedding for shot in self.timeline.shots])
        count, total = min(_LOOK_ALIKES, len(theirs)), len(theirs)
        nearest, ratios = [], []
        for part in np.array_split(ours, 1 + len(ours) * total // _COSINES_AT_ONCE):
            odds = part @ theirs.T
            odds -= 1
            np.exp(np.multiply(odds, np.float32(self._likeness["sharpness"]), out=odds), out=odds)
            nearest.append(best := np.argpartition(odds, total - count, axis=1)[:, total - count :])
            ratios.append(np.take_along_axis(odds, best, axis=1) / odds.mean(axis=1, keepdims=True))
        listed = np.vstack(ratios).astype(float)
        return np.vstack(nearest), listed, np.maximum(total - listed.sum(axis=1), 0) / max(1, total - count)

    @cached_property
    def _rarities(self) -> Floats:
        """How many times rarer than always the timeline is beside each photo's point."""
        return len(self._times) / np.maximum(self._beside[0], 1)

    @property
    def _visits(self) -> dict[int, Indices]:
        return self._beside[1]

    @cached_property
    def _beside(self) -> tuple[Floats, dict[int, Indices]]:
        """How many fixes lie beside each photo's point, and a few of them."""
        from scipy.spatial import KDTree

        counts, visits = np.zeros(len(self.photos)), {}
        if len(rows := np.flatnonzero(self._chances)):
            tree, points = KDTree(self._points), self._camera.points[self.photos[rows]]
            counts[rows] = tree.query_ball_point(points, self._reach[rows], return_length=True)
            lengths, fixes = tree.query(points, range(1, _VISITS + 1))
            near = lengths <= self._reach[rows, None]
            visits = {row: each[kept] for row, each, kept in zip(rows.tolist(), fixes, near, strict=True)}
        return counts, visits

    @cached_property
    def _busy_seconds(self) -> Floats:
        """(m + 1,) the time up to each fix for which the timeline was in use."""
        steps = np.diff(self._times, prepend=-np.inf)
        longest = _RECORDING_GAP_S if self.timeline.is_track else 2 * _STEP_S
        stays = False if self.timeline.stays is None else self.timeline.stays[self._fixes] & np.isfinite(steps)
        return np.concatenate([[0], np.cumsum(np.where(stays, steps, np.minimum(steps, longest)))])

    @cached_property
    def _paused(self) -> NDArray[np.bool_]:
        slow = metres(self._points[1:], self._points[:-1]) < _PAUSE_SPEED * np.diff(self._times)
        return np.append(slow, False) | np.append(False, slow)
