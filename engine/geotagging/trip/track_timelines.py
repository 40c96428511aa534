"""Joins track files into timelines: one for each device, as far as their times tell devices apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ...core.answers import WIDEST_RADIUS_M
from ...core.earth import Position
from ...gazetteer.zones import zone_at
from ...tracks.track import Track
from .shots import GPS_ERROR_M, Floats, Hints, points_of
from .timelines import Timeline

# Two files that share more than this are of two devices, or are one recording saved twice.
_OVERLAP_S = 120
_ZONE_STEP_S = 1800
_ARRAYS = ("seconds", "points", "errors", "chances", "zone_offsets", "stays")


def timelines_of(tracks: Sequence[Track], hints: Hints) -> Iterator[tuple[Timeline, bool]]:
    """Each in local time, with whether the user has said how its clock runs."""
    layers: list[list[tuple[Track, Timeline]]] = []
    timelines = ((track, _timeline(track, hints)) for track in tracks)
    for track, timeline in sorted((each for each in timelines if len(each[1].seconds)), key=lambda e: e[1].seconds[0]):
        free = (layer for layer in layers if layer[-1][1].seconds[-1] <= timeline.seconds[0] + _OVERLAP_S)
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append((track, timeline))
    for layer in layers:
        yield _joined([timeline for _, timeline in layer]), any(str(track.path) in hints.clocks for track, _ in layer)


def in_utc(timeline: Timeline) -> Timeline:
    return _sorted(
        replace(
            timeline,
            seconds=timeline.seconds - timeline.zone_offsets,
            zone_offsets=0 * timeline.zone_offsets,
            in_utc=True,
        )
    )


def _timeline(track: Track, hints: Hints) -> Timeline:
    sound = np.flatnonzero(~(track.errors_m >= WIDEST_RADIUS_M))
    ahead = hints.clocks.get(str(track.path))
    seconds = track.seconds[sound] - (ahead.total_seconds() if ahead else 0)
    latitudes, longitudes = track.latitudes[sound], track.longitudes[sound]
    zone_offsets = _zone_offsets(seconds, latitudes, longitudes)
    return Timeline(
        name=track.path.name,
        # Times without a zone are taken as local.
        seconds=seconds if track.zoneless else seconds + zone_offsets,
        points=points_of(latitudes, longitudes),
        errors=np.fmax(GPS_ERROR_M, track.errors_m[sound]).astype(float),
        chances=np.ones(len(sound)),
        zone_offsets=zone_offsets,
        stays=track.stays[sound],
    )


def _zone_offsets(seconds: Floats, latitudes: Floats, longitudes: Floats) -> Floats:
    _, firsts, members = np.unique(seconds // _ZONE_STEP_S, return_index=True, return_inverse=True)
    offsets = [
        datetime.fromtimestamp(seconds[at], UTC)
        .astimezone(zone_at(Position(latitudes[at], longitudes[at])))
        .utcoffset()
        for at in firsts.tolist()
    ]
    return np.array([each.total_seconds() if each else 0.0 for each in offsets])[members]


def _joined(timelines: Sequence[Timeline]) -> Timeline:
    first, more = timelines[0], len(timelines) - 1
    arrays: dict[str, Any] = {name: np.concatenate([getattr(each, name) for each in timelines]) for name in _ARRAYS}
    name = f"{first.name} and {more} more track{'s' * (more > 1)}" if more else first.name
    return _sorted(replace(first, name=name, **arrays))


def _sorted(timeline: Timeline) -> Timeline:
    order = np.argsort(timeline.seconds, kind="stable")
    return replace(timeline, **{name: getattr(timeline, name)[order] for name in _ARRAYS})
