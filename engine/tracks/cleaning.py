"""Makes a track of a file's points: only fixes, at believable times, of one device, in order."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import PhotoError
from .fixes import DAY_S, Floats, Mask, is_believable, is_fix, metres_apart
from .points import MARK, TIMELINE, Points
from .stays import believed_stays, stayed
from .track import Track

_WEEK_S = 7 * DAY_S
_ROLLOVER_S = 1024 * _WEEK_S
_FASTEST_M_S = 400  # an airliner in the jet stream
_HARDEST_TURN_M_S2 = 20
_JITTER_M = 50
_SAME_MOMENT_M = 1000
_DEVICE_SILENCE_S = 6 * 3600
_CELLS_A_DEGREE = 100


@dataclass(kw_only=True)
class _Columns:
    """Each is (n,). They change one at a time, so that a large track is never held twice."""

    seconds: Floats
    latitudes: Floats
    longitudes: Floats
    errors_m: NDArray[np.float32]
    segments: NDArray[np.int32]
    kinds: NDArray[np.int8]
    devices: NDArray[np.int32]

    def keep(self, which: Mask | NDArray[np.intp]) -> None:
        if which.dtype != bool or not which.all():
            for column in fields(self):
                setattr(self, column.name, getattr(self, column.name)[which])

    def sort(self) -> None:
        if (np.diff(self.seconds) < 0).any():
            self.keep(np.argsort(self.seconds, kind="stable"))

    def metres(self, a: slice | NDArray[np.intp], b: slice | NDArray[np.intp]) -> Floats:
        return metres_apart(self.latitudes[a], self.longitudes[a], self.latitudes[b], self.longitudes[b])


def make_track(path: Path, points: Points) -> Track:
    """It takes the columns out of `points`."""
    stays = believed_stays(points)
    # They come last, so that they outlast other points of the same moment.
    for start, end, latitude, longitude in stays:
        points.add(start, latitude, longitude, kind=TIMELINE)
        points.add(end, latitude, longitude, kind=TIMELINE)
    columns = _Columns(**{each.name: np.asarray(vars(points).pop(each.name)) for each in fields(_Columns)})
    _drop_unusable(columns, points.warning)
    columns.sort()
    _undo_rollover(columns)
    _keep_one_device(columns)
    for kind in (MARK, TIMELINE):
        _drop_covered(columns, kind)
    _drop_repeats(columns)
    if not len(columns.seconds):
        raise PhotoError("the track's points have the same time at different places")
    _drop_spikes(columns)
    errors_m, breaks = columns.errors_m, _breaks(columns)
    return Track(
        path=path,
        seconds=columns.seconds,
        latitudes=columns.latitudes,
        longitudes=columns.longitudes,
        errors_m=np.where(np.isfinite(errors_m) & (errors_m > 0), errors_m, np.float32("nan")),
        breaks=breaks,
        stays=stayed(stays, columns.seconds, columns.latitudes, columns.longitudes) & ~breaks,
        zoneless=points.zoneless,
        warning=points.warning,
    )


def _drop_unusable(columns: _Columns, warning: str | None) -> None:
    fixes = is_fix(columns.latitudes, columns.longitudes)
    usable = fixes & is_believable(columns.seconds)
    if usable.any():
        columns.keep(usable)
    elif warning:
        raise PhotoError(warning)
    elif not fixes.any():
        raise PhotoError("the file has no point with a position and a time")
    elif np.isnan(columns.seconds[fixes]).all():
        raise PhotoError("none of the file's points has a time, as in a planned or drawn route")
    else:
        raise PhotoError("the track's times are before 1995 or in the future, so its clock was not set")


def _undo_rollover(columns: _Columns) -> None:
    """Old receivers fall back by 1,024 weeks. It shows where the rest of the file has the right date."""
    seconds = columns.seconds
    for after in np.flatnonzero(np.diff(seconds) > _ROLLOVER_S - 365 * DAY_S) + 1:
        first, last = seconds[0] + _ROLLOVER_S, seconds[after - 1] + _ROLLOVER_S
        if first <= seconds[-1] + _WEEK_S and last >= seconds[after] - _WEEK_S:
            seconds[:after] += _ROLLOVER_S
            columns.sort()


def _keep_one_device(columns: _Columns) -> None:
    """An account's history mixes the phone with a tablet that stayed at home.

    In each week the device that saw the most places leads, and another counts only while those above it are silent.
    """
    if not columns.devices.any():
        return
    kept = np.zeros(len(columns.seconds), bool)
    weeks = np.flatnonzero(np.diff(columns.seconds // _WEEK_S)) + 1
    for week in np.split(np.arange(len(kept)), weeks):
        week = week[np.argsort(columns.devices[week], kind="stable")]
        by_device = np.split(week, np.flatnonzero(np.diff(columns.devices[week])) + 1)
        heard = np.empty(0)
        for own in sorted(by_device, key=lambda own: (_places_seen(columns, own), len(own)), reverse=True):
            seconds = columns.seconds[own]
            before, after = np.searchsorted(heard, [seconds - _DEVICE_SILENCE_S, seconds + _DEVICE_SILENCE_S])
            kept[own] = before == after
            heard = np.union1d(heard, seconds[before == after])
    columns.keep(kept)


def _places_seen(columns: _Columns, own: NDArray[np.intp]) -> int:
    return len(np.unique(np.round((columns.latitudes[own] + 1j * columns.longitudes[own]) * _CELLS_A_DEGREE)))


def _drop_covered(columns: _Columns, kind: int) -> None:
    surer, own = columns.kinds < kind, columns.kinds == kind
    if not (surer.any() and own.any()):
        return
    seconds, segments = columns.seconds[surer], columns.segments[surer]
    starts = np.sort(seconds[np.unique(segments, return_index=True)[1]])
    ends = np.sort(seconds[::-1][np.unique(segments[::-1], return_index=True)[1]])
    kept = ~own
    kept[own] = np.searchsorted(starts, columns.seconds[own], "right") == np.searchsorted(ends, columns.seconds[own])
    columns.keep(kept)


def _drop_repeats(columns: _Columns) -> None:
    """The last point of a moment stands for it, as in ExifTool, unless another one contradicts it."""
    last = np.append(np.diff(columns.seconds) > 0, True)
    repeats, lasts = np.flatnonzero(~last), np.flatnonzero(last)
    leaders = lasts[np.searchsorted(lasts, repeats)]
    last[leaders[columns.metres(leaders, repeats) > _SAME_MOMENT_M]] = False
    if (columns.segments[leaders] != columns.segments[repeats]).any():
        # A moment belongs to its fullest segment, so that a thinned copy does not break up the original.
        names, segment, sizes = np.unique(columns.segments, return_inverse=True, return_counts=True)
        ranks = sizes[segment] * len(names) + segment
        np.maximum.at(ranks, leaders, ranks[repeats])
        columns.segments = names[ranks % len(names)]
    columns.keep(last)


def _drop_spikes(columns: _Columns) -> None:
    if len(columns.seconds) < 3:
        return
    steps, gaps = columns.metres(np.s_[:-1], np.s_[1:]), np.diff(columns.seconds)
    # To turn back, one must first slow down.
    too_far = steps > _JITTER_M + gaps * np.minimum(_FASTEST_M_S, _HARDEST_TURN_M_S2 / 2 * gaps)
    middles = np.flatnonzero(too_far[:-1] & too_far[1:]) + 1
    returns = columns.metres(middles - 1, middles + 1) < np.minimum(steps[middles - 1], steps[middles]) / 2
    kept = np.ones(len(columns.seconds), bool)
    kept[middles[returns]] = False
    columns.keep(kept)
    if len(columns.seconds) < 3:
        return
    # A receiver that has just been switched on may first repeat where it was switched off.
    steps = columns.metres(np.s_[:-1], np.s_[1:]) if not kept.all() else steps
    too_fast = steps > _SAME_MOMENT_M + _FASTEST_M_S * np.diff(columns.seconds)
    breaks = _breaks(columns)
    stale = breaks[:-2] & ~breaks[1:-1] & ~breaks[2:] & too_fast[:-1] & ~too_fast[1:]
    columns.keep(np.append(~stale, [True, True]))


def _breaks(columns: _Columns) -> Mask:
    return np.append(True, (np.diff(columns.segments) != 0) | (np.diff(columns.devices) != 0))
