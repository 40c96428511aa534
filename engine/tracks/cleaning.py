"""Makes a track of a file's points: only fixes, at believable times, of one device, in order."""

import time
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.earth import EARTH_RADIUS_M
from ..core.errors import PhotoError
from .points import ALONE, Points
from .track import Track

type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

_DAY_S = 86_400
_WEEK_S = 7 * _DAY_S
# Clocks that were never set count from 1970, 1980 or the end of 1989. GPS was completed in 1995.
_EARLIEST = datetime(1995, 1, 1, tzinfo=UTC).timestamp()
_ROLLOVER_S = 1024 * _WEEK_S
_FASTEST_M_S = 400  # an airliner in the jet stream
_HARDEST_TURN_M_S2 = 20
_JITTER_M = 50
# Positions this close may be of one spot.
_SAME_SPOT_M = 200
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
    devices: NDArray[np.int32]

    def keep(self, which: Mask | NDArray[np.intp]) -> None:
        if which.dtype != bool or not which.all():
            for column in fields(self):
                setattr(self, column.name, getattr(self, column.name)[which])

    def sort(self) -> None:
        if (np.diff(self.seconds) < 0).any():
            self.keep(np.argsort(self.seconds, kind="stable"))

    def metres(self, a: slice | NDArray[np.intp], b: slice | NDArray[np.intp]) -> Floats:
        return _metres(self.latitudes[a], self.longitudes[a], self.latitudes[b], self.longitudes[b])


def make_track(path: Path, points: Points, warning: str | None) -> Track:
    """It takes the columns out of `points`."""
    stays = _sound_stays(np.frombuffer(points.stays).reshape(-1, 4))
    for start, end, latitude, longitude in stays:
        points.add(start, latitude, longitude)
        points.add(end, latitude, longitude)
    columns = _Columns(**{each.name: np.asarray(vars(points).pop(each.name)) for each in fields(_Columns)})
    if len(stays):
        # Of points at one moment the first is kept, and a stay needs its ends.
        columns.keep(np.roll(np.arange(len(columns.seconds)), 2 * len(stays)))
    _drop_unusable(columns, warning)
    columns.sort()
    _undo_rollover(columns)
    _keep_one_device(columns)
    _drop_covered_waypoints(columns)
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
        stays=_stayed(columns, stays) & ~breaks,
        zoneless=points.zoneless,
        warning=warning,
    )


def _metres(latitudes: Floats, longitudes: Floats, to_latitudes: Floats, to_longitudes: Floats) -> Floats:
    haversine = np.sin(np.radians(to_longitudes - longitudes) / 2) ** 2
    haversine *= np.cos(np.radians(latitudes))
    haversine *= np.cos(np.radians(to_latitudes))
    haversine += np.sin(np.radians(to_latitudes - latitudes) / 2) ** 2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def _is_fix(latitudes: Floats, longitudes: Floats) -> Mask:
    return (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 180) & ((latitudes != 0) | (longitudes != 0))


def _is_believable(seconds: Floats) -> Mask:
    return (seconds >= _EARLIEST) & (seconds <= time.time() + 365 * _DAY_S)


def _drop_unusable(columns: _Columns, warning: str | None) -> None:
    fixes = _is_fix(columns.latitudes, columns.longitudes)
    usable = fixes & _is_believable(columns.seconds)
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
    for after in np.flatnonzero(np.diff(seconds) > _ROLLOVER_S - 365 * _DAY_S) + 1:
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


def _drop_covered_waypoints(columns: _Columns) -> None:
    """A waypoint's time may be when it was typed in, so a recorded segment overrules it."""
    alone = columns.segments == ALONE
    if alone.all() or not alone.any():
        return
    seconds, segments = columns.seconds[~alone], columns.segments[~alone]
    before = np.searchsorted(seconds, columns.seconds[alone], side="right") - 1
    continued = np.append(segments[:-1] == segments[1:], False)
    kept = ~alone
    kept[alone] = (before < 0) | ~(continued[before] | (seconds[before] == columns.seconds[alone]))
    columns.keep(kept)


def _drop_repeats(columns: _Columns) -> None:
    """The first point of a moment stands for it, unless another one contradicts it."""
    first = np.append(True, np.diff(columns.seconds) > 0)
    repeats, firsts = np.flatnonzero(~first), np.flatnonzero(first)
    leaders = firsts[np.searchsorted(firsts, repeats) - 1]
    first[leaders[columns.metres(leaders, repeats) > _SAME_MOMENT_M]] = False
    columns.keep(first)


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
    segments = columns.segments
    return np.append(True, (np.diff(segments) != 0) | (segments[1:] == ALONE) | (np.diff(columns.devices) != 0))


def _sound_stays(stays: Floats) -> Floats:
    """(m, 4): start, end, latitude, longitude. In order and apart; of a shop in a mall, the mall is kept."""
    starts, ends, latitudes, longitudes = stays.T
    stays = stays[_is_fix(latitudes, longitudes) & _is_believable(starts) & _is_believable(ends) & (starts <= ends)]
    stays = stays[np.lexsort((-stays[:, 1], stays[:, 0]))]
    outer: Floats = stays[stays[:, 1] > np.append(0, np.maximum.accumulate(stays[:, 1]))[:-1]]
    outer[:-1, 1] = np.clip(outer[1:, 0] - 1, outer[:-1, 0], outer[:-1, 1])
    return outer


def _stayed(columns: _Columns, stays: Floats) -> Mask:
    """A stay holds between those of its points that are at its place. A walk through a large park is no stay."""
    if not len(stays):
        return np.zeros(len(columns.seconds), bool)
    stay = np.searchsorted(stays[:, 0], columns.seconds, side="right") - 1
    there = (stay >= 0) & (columns.seconds <= stays[stay, 1])
    away_m = _metres(columns.latitudes[there], columns.longitudes[there], *stays[stay[there], 2:].T)
    there[there] = away_m <= _SAME_SPOT_M
    return np.append(False, there[:-1] & there[1:] & (np.diff(stay) == 0))
