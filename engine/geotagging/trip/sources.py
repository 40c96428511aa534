"""Finds what bears on a camera's photos: its own fixes, its pictures' positions, its companions' fixes, and tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby

import numpy as np

from ...core.answers import MIN_CONFIDENCE
from ...tracks.track import Track
from .cameras import Camera, nearest_of
from .clocks import Clock
from .companions import Alignment, Relation, align
from .offsets import SET_BY_HAND_S, SET_BY_NETWORK_S, Offset, Prior, offsets_to_try
from .shots import Floats, Hints, Indices
from .sightings import Sightings
from .timelines import Source, Timeline
from .track_timelines import in_utc, timelines_of
from .weights import TripWeights

# Photos under one camera's name are nearly always one camera's, but two phones of one model have the same name.
_ONE_NAME = Relation(companions=0.97, parting=0.002)
_OTHER_CAMERA = Relation(companions=0.3, parting=0.01)
_SAID_TOGETHER = Relation(companions=1.0, parting=0.002)
_TRACK = Relation(companions=0.97, parting=0.005)
# Only pictures can prove a clock wrong, and one may match by chance.
_FEWEST_MATCHING_SCENES = 2
_WORTH_SUGGESTING = 0.1
LIKELY = 0.5
# File numbers further than this from the nearest tagged photo's are another camera's.
_COUNTER_REACH, _OTHER_COUNTER = 500, -6.0


class Sources:
    def __init__(self, cameras: Sequence[Camera], tracks: Sequence[Track], hints: Hints, weights: TripWeights) -> None:
        self._hints, self._likeness = hints, weights.likeness
        self._tagged = {camera: _tagged_timelines(camera) for camera in cameras if camera.tagged.any()}
        self._tracks = list(timelines_of(tracks, hints))
        self.clocks: list[Clock] = []
        # A phone's own fixes show where a track's clock is off, and that then holds for every camera.
        self._track_centres: dict[Timeline, list[float]] = {timeline: [0.0] for timeline, _ in self._tracks}
        self._on_tracks: dict[Camera, list[Alignment]] = {}
        for camera in self._tagged:
            self._on_tracks[camera] = list(self._with_tracks(camera))

    def of(self, camera: Camera) -> list[Source]:
        """For its photos without a position, in their order."""
        asked = np.flatnonzero(~camera.tagged)
        sources = list(self._own(camera, asked))
        alignments = self._on_tracks[camera] if camera in self._on_tracks else self._with_tracks(camera)
        for alignment in (*self._with_cameras(camera), *alignments):
            sources += _borrowed(camera, asked, alignment)
        return sources

    def _own(self, camera: Camera, asked: Indices) -> Iterator[Source]:
        moments, running = camera.seconds[asked], ~camera.just_reset[asked]
        exact = np.zeros(len(asked))
        if len(tagged := np.flatnonzero(camera.tagged & ~camera.just_reset)):
            timeline = Timeline.of(camera, tagged, camera.seconds[tagged])
            sightings = Sightings(camera, asked, timeline, self._likeness)
            extra = sightings.by_scene(np.exp(_by_counters(camera, tagged, sightings.photos)))
            alignment = align([Offset(sightings=sightings, ahead=0, doubt=0, mass=1)], _ONE_NAME, extra)
            together = alignment.together[np.searchsorted(alignment.scenes, camera.scenes[asked])]
            yield Source(timeline=timeline, moments=moments, doubts=exact, together=together * running)
        if len(seen := np.flatnonzero((camera.chances[asked] >= MIN_CONFIDENCE) & running)):
            own = np.full(len(asked), -1)
            own[seen] = np.arange(len(seen))
            timeline = Timeline.of(camera, asked[seen], moments[seen])
            yield Source(timeline=timeline, moments=moments, doubts=exact, together=1.0 * running, own=own)

    def _with_cameras(self, camera: Camera) -> Iterator[Alignment]:
        for other, (local, utc) in self._tagged.items():
            if other.name == camera.name:
                continue
            said = {camera.name, other.name} <= self._hints.together
            if camera.told or other.told:
                prior = Prior(right=1, scale=SET_BY_HAND_S / 2)
            elif camera.zoned and other.zoned:
                prior = Prior(right=0.9, scale=SET_BY_NETWORK_S, whole_hours=0.04, within_a_day=0.05)
            elif said:
                prior = Prior(right=0.85, scale=SET_BY_HAND_S, whole_hours=0.07, within_a_day=0.07)
            else:
                prior = Prior(right=0.3, scale=SET_BY_HAND_S, whole_hours=0.25, within_a_day=0.35)
            alignment = self._aligned(camera, local, utc, prior, _SAID_TOGETHER if said else _OTHER_CAMERA)
            self.clocks += _clocks(camera, alignment)
            yield alignment

    def _with_tracks(self, camera: Camera) -> Iterator[Alignment]:
        for local, told in self._tracks:
            centres = self._track_centres[local]
            scale = SET_BY_NETWORK_S if camera.zoned else SET_BY_HAND_S
            prior = Prior(right=0.75, scale=scale, whole_hours=0.12, within_a_day=0.12, centres=tuple(centres))
            if camera.told:
                prior = Prior(right=1, scale=SET_BY_HAND_S / 2, centres=(centres[-1],))
            elif told:
                prior = replace(prior, right=0.97, whole_hours=0.01, within_a_day=0.01)
            alignment = self._aligned(camera, local, in_utc(local), prior, _TRACK)
            clocks = _clocks(camera, alignment)
            self.clocks += clocks
            if camera.tagged.any() and not told:
                errors = (clock.ahead.total_seconds() for clock in clocks if clock.used)
                centres += [each for each in errors if all(abs(each - centre) > 300 for centre in centres)]
            yield alignment

    def _aligned(self, camera: Camera, local: Timeline, utc: Timeline, prior: Prior, relation: Relation) -> Alignment:
        """A clock without a zone follows local time or keeps one time throughout. Across zones, both are tried."""
        everything = np.arange(len(camera.shots))

        def offsets_from(timeline: Timeline, prior: Prior) -> list[Offset]:
            return offsets_to_try(Sightings(camera, everything, timeline, self._likeness), prior)

        offsets = offsets_from(utc if camera.zoned else local, prior)
        if not camera.zoned and not prior.is_fixed and np.ptp(local.zone_offsets):
            at_home = replace(prior, right=0, whole_hours=prior.right + prior.whole_hours)
            offsets = [replace(each, mass=each.mass / 2) for each in offsets + offsets_from(utc, at_home)]
            offsets[0] = replace(offsets[0], mass=2 * offsets[0].mass)
        return align(offsets, relation)


def _tagged_timelines(camera: Camera) -> tuple[Timeline, Timeline]:
    """In the time that its clock showed, and in UTC."""
    tagged = np.flatnonzero(camera.tagged)
    utc = camera.utc_of(tagged)
    shown = camera.seconds[tagged] + camera.zone_offsets[tagged]
    return Timeline.of(camera, tagged, shown, utc), replace(Timeline.of(camera, tagged, utc), in_utc=True)


def _by_counters(camera: Camera, tagged: Indices, photos: Indices) -> Floats:
    """Log-evidence from file numbers, if the tagged photos' rise with time as a camera's own do."""
    numbered = tagged[~np.isnan(camera.counters[tagged])]
    steps = np.diff(camera.counters[numbered])
    if not len(steps) or np.mean((steps > 0) & (steps < _COUNTER_REACH)) < 0.8:
        return np.zeros(len(photos))
    nearest = numbered[nearest_of(camera.seconds[numbered], camera.seconds[photos])]
    apart = abs((camera.counters[photos] - camera.counters[nearest] + 5000) % 10_000 - 5000)
    return np.where(apart > _COUNTER_REACH, _OTHER_COUNTER, 0.0)


def _is_proven(alignment: Alignment, number: int) -> bool:
    scenes = (alignment.likeliest == number) & (alignment.together >= LIKELY)
    return alignment.offsets[number].expected or bool(alignment.matching[scenes].sum() >= _FEWEST_MATCHING_SCENES)


def _borrowed(camera: Camera, asked: Indices, alignment: Alignment) -> Iterator[Source]:
    scenes = np.searchsorted(alignment.scenes, camera.scenes[asked])
    offsets, chosen = alignment.offsets, alignment.likeliest[scenes]
    proven = np.array([_is_proven(alignment, number) for number in range(len(offsets))])
    aheads, doubts = np.array([(each.ahead, each.doubt) for each in offsets])[chosen].T
    for timeline in dict.fromkeys(each.sightings.timeline for each in offsets):
        mine = np.array([each.sightings.timeline is timeline for each in offsets])
        together = alignment.together[scenes] * (proven & mine)[chosen]
        yield Source(timeline=timeline, moments=camera.seconds[asked] - aheads, doubts=doubts, together=together)


def _clocks(camera: Camera, alignment: Alignment) -> list[Clock]:
    """One for each stretch in which the camera was with the timeline. Failing that, a track's likeliest offset."""
    likely = np.flatnonzero(alignment.together >= LIKELY).tolist()
    scenes = [at for at in likely if _is_proven(alignment, alignment.likeliest[at])]
    stretches = [list(group) for _, group in groupby(scenes, key=lambda at: alignment.likeliest[at])]
    if stretches or not alignment.offsets[0].sightings.timeline.is_track:
        return [_clock(camera, alignment, stretch) for stretch in stretches]
    best = int(alignment.together.argmax())
    if alignment.together[best] < _WORTH_SUGGESTING:
        return []
    return [replace(_clock(camera, alignment, [best]), used=False)]


def _clock(camera: Camera, alignment: Alignment, scenes: Sequence[int]) -> Clock:
    offset = alignment.offsets[alignment.likeliest[scenes[0]]]
    timeline = offset.sightings.timeline
    first, end = np.searchsorted(camera.scenes, [alignment.scenes[scenes[0]], alignment.scenes[scenes[-1]] + 1])
    times = [shot.taken_at for shot in (camera.shots[first], camera.shots[end - 1]) if shot.taken_at]
    return Clock(
        camera=camera.name,
        reference=timeline.name + (" in UTC" if timeline.in_utc and not camera.zoned else ""),
        is_track=timeline.is_track,
        ahead=timedelta(seconds=round(offset.ahead)),
        first=times[0],
        last=times[-1],
        matching_scenes=int(alignment.matching[list(scenes)].sum()),
    )
