"""Each camera's photos, in the order of its own clock."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from ...core.answers import WIDEST_RADIUS_M
from ...gazetteer.zones import zone_at
from .shots import GPS_ERROR_M, Floats, Hints, Indices, Shot, points_of

_EPOCH = datetime(1970, 1, 1)
DAY_S = 86_400.0
# A scan's time tells when the print was scanned. The names are those of flatbeds, film scanners and minilabs.
_SCANNER = re.compile(r"scan|perfection|fastfoto|opticfilm|plustek|noritsu|pakon|frontier|\bsp-?\d000\b", re.IGNORECASE)
_COUNTER = re.compile(r"\D*(\d{4,5})(?!\d)")
# Photos further apart than this, or less alike, are of different scenes, and so are separate pieces of evidence.
_SCENE_GAP_S, _SCENE_LIKENESS = 600, 0.6


@dataclass(frozen=True, kw_only=True, eq=False)
class Camera:
    """n photos on one clock. A camera whose photos state their zone only for a part of its life makes two."""

    name: str
    shots: list[Shot]
    seconds: Floats  # (n,) rising: UTC if `zoned`, else as the clock showed, less what the user says that it is ahead
    zone_offsets: Floats  # (n,) the seconds by which the clock showed more than `seconds`
    zoned: bool
    told: bool  # the user has said how its clock runs

    @cached_property
    def tagged(self) -> NDArray[np.bool_]:
        return np.array([shot.tagged is not None for shot in self.shots])

    @cached_property
    def points(self) -> Floats:
        """(n, 3) its own position or its picture's; NaN without either."""
        spots = (shot.tagged or shot.picture for shot in self.shots)
        degrees = np.array([(spot.latitude, spot.longitude) if spot else (None, None) for spot in spots], float)
        return points_of(*degrees.T)

    @cached_property
    def chances(self) -> Floats:
        """(n,) that the point is right."""
        stated = [1.0 if shot.tagged else shot.picture.confidence if shot.picture else 0.0 for shot in self.shots]
        return np.where(np.isnan(self.points[:, 0]), 0, stated)

    @cached_property
    def errors(self) -> Floats:
        stated = [(shot.picture.radius_m if shot.picture else shot.error_m) or 0 for shot in self.shots]
        return np.maximum(GPS_ERROR_M, np.array(stated, float))

    @cached_property
    def looks(self) -> NDArray[np.float32]:
        """(n, d) embeddings; zeros for a photo that has none."""
        blank = np.zeros(max((len(s.embedding) for s in self.shots if s.embedding is not None), default=1), np.float32)
        return np.array([blank if shot.embedding is None else shot.embedding for shot in self.shots])

    @cached_property
    def scenes(self) -> Indices:
        """(n,) rising from 0."""
        unlike = np.einsum("ij,ij->i", self.looks[1:], self.looks[:-1]) < _SCENE_LIKENESS * self.looks.any()
        breaks = (np.diff(self.seconds) > _SCENE_GAP_S) | unlike | (self.tagged[1:] != self.tagged[:-1])
        return np.concatenate([[0], np.cumsum(breaks)])

    @cached_property
    def counters(self) -> Floats:
        """(n,) the number in a name such as IMG_1234.JPG; NaN without one."""
        found = (_COUNTER.match(PurePath(shot.path).stem) for shot in self.shots)
        return np.array([each and each[1] for each in found], float)

    @cached_property
    def just_reset(self) -> NDArray[np.bool_]:
        """A clock that lost its battery restarts on New Year's night, so different days may share these times."""
        times = (shot.taken_at or _EPOCH for shot in self.shots)
        return np.array([(each.month, each.day, each.hour) == (1, 1, 0) for each in times]) & (not self.zoned)

    def utc_of(self, tagged: Indices) -> Floats:
        """A clock that states no zone is taken to show that of the place."""
        if self.zoned:
            return self.seconds[tagged]
        return self.seconds[tagged] - np.array([_zone_offset(self.shots[at]) for at in tagged])


def why_untimed(shot: Shot) -> str | None:
    """Why its time cannot be used, or None."""
    if shot.taken_at is None:
        return "it has no time"
    if shot.taken_at.time() == time.min:
        return "its time is a date alone"
    if shot.camera is None:
        return "it names no camera, so its clock is unknown"
    if _SCANNER.search(shot.camera):
        return "it is a scan, whose time is that of scanning"
    return None


def cameras_of(shots: Sequence[Shot], hints: Hints) -> list[Camera]:
    by_name = defaultdict(list)
    for shot in shots:
        # A fix too coarse for any estimate must not stand between two sound ones, nor contradict them.
        if not why_untimed(shot) and not (shot.tagged and (shot.error_m or 0) >= WIDEST_RADIUS_M):
            by_name[shot.camera or ""].append(shot)
    return [camera for name in sorted(by_name) for camera in _by_clock(name, by_name[name], hints)]


def _by_clock(name: str, shots: list[Shot], hints: Hints) -> Iterator[Camera]:
    """A photo that states no zone takes that of its camera's nearest photo that does, within a day."""
    ahead = hints.clocks.get(name)
    shown = np.array([((shot.taken_at or _EPOCH) - _EPOCH).total_seconds() for shot in shots])
    offsets = np.array([None if s.utc_offset is None else s.utc_offset.total_seconds() for s in shots], float)
    if len(stating := np.flatnonzero(~np.isnan(offsets))):
        stating = stating[np.argsort(shown[stating], kind="stable")]
        nearest = stating[nearest_of(shown[stating], shown)]
        offsets = np.where(np.isnan(offsets) & (abs(shown[nearest] - shown) <= DAY_S), offsets[nearest], offsets)
    seconds = shown - np.nan_to_num(offsets) - (ahead.total_seconds() if ahead else 0)
    order = np.lexsort(([shot.path for shot in shots], seconds))
    for zoned in (True, False):
        if len(part := order[np.isnan(offsets[order]) != zoned]):
            yield Camera(
                name=name,
                shots=[shots[at] for at in part],
                seconds=seconds[part],
                zone_offsets=np.nan_to_num(offsets[part]),
                zoned=zoned,
                told=ahead is not None,
            )


def nearest_of(rising: Floats, moments: Floats) -> Indices:
    """For each moment, the index of the nearest of the rising ones."""
    after = np.minimum(np.searchsorted(rising, moments), len(rising) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(abs(rising[before] - moments) <= abs(rising[after] - moments), before, after)


def _zone_offset(shot: Shot) -> float:
    position = shot.tagged.position if shot.tagged else None
    offset = zone_at(position).utcoffset(shot.taken_at) if position else None
    return offset.total_seconds() if offset else 0.0
