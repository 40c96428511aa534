"""Weighs all the evidence of a trip, and answers for each photo without a position."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.answers import MIN_CONFIDENCE, WIDEST_RADIUS_M, Answer, Search, floored
from ...core.earth import metres_between
from ...tracks.track import Track
from .cameras import cameras_of, why_untimed
from .clocks import Clock
from .links import Placed, links
from .shots import Hints, Shot, logistic, metres, points_of
from .sources import Sources
from .timing import Timed, timed
from .weighing import weigh
from .weights import Cues, TripWeights, weighted

LINKED = "a located photo of the same scene"
# How far apart two cameras may have stood whose pictures are that alike.
_LINK_M = 100.0


@dataclass(frozen=True, kw_only=True)
class Trip:
    answers: dict[Shot, Answer]
    times: dict[Shot, Timed]
    clocks: list[Clock]


def weigh_trip(
    shots: Sequence[Shot], tracks: Sequence[Track], hints: Hints, search: Search, weights: TripWeights
) -> Trip:
    """Only tagged photos, tracks and pictures are evidence. No answer made here feeds back into them."""
    cameras = cameras_of(shots, hints)
    sources = Sources(cameras, tracks, hints, weights)
    times = {shot: Timed(doubt=why_untimed(shot) or "") for shot in shots if not shot.tagged}
    for camera in cameras:
        if not camera.tagged.all():
            times.update(timed(camera, sources.of(camera), weights))
    answers = {shot: weigh(shot.picture, time, search, weights) for shot, time in times.items() if shot.picture}
    for shot, donor, cues in list(likenesses(shots, answers)):
        confidence = min(answers[donor].confidence, float(logistic(weighted(cues, weights.link))[0]))
        if confidence >= search.threshold and (linked := _linked(answers[shot], answers[donor], times[shot])):
            answers[shot] = replace(linked, confidence=floored(confidence))
    return Trip(answers=answers, times=times, clocks=sources.clocks)


def likenesses(shots: Sequence[Shot], answers: Mapping[Shot, Answer]) -> Iterator[tuple[Shot, Shot, Cues]]:
    """Each unknown photo that resembles a located one, with that one, if its own guess lies there too."""
    seen = [shot for shot in shots if shot.embedding is not None]
    located = [s for s in seen if s in answers and answers[s].position and answers[s].confidence >= MIN_CONFIDENCE]
    # A guess shows that the picture is of a place, and was not vetoed.
    unknown = [s for s in seen if s in answers and answers[s].status == "unknown" and s.picture and s.picture.position]
    if not located or not unknown:
        return
    tagged = [shot for shot in seen if shot.tagged]
    spots = [*(answers[shot] for shot in located), *(shot.tagged for shot in tagged if shot.tagged)]
    placed = Placed(
        looks=np.array([shot.embedding for shot in (*located, *tagged)]),
        points=points_of(*np.array([(spot.latitude, spot.longitude) for spot in spots], float).T),
        confidences=np.array([answers[shot].confidence for shot in located]),
    )
    for row, donor, cues in links(np.array([shot.embedding for shot in unknown]), placed):
        guess, there = unknown[row].picture, answers[located[donor]].position
        # An embedding cannot tell a place from a thing that travels along. The guess has discounted such things.
        if guess and guess.position and there and metres_between(guess.position, there) <= WIDEST_RADIUS_M:
            yield unknown[row], located[donor], cues


def _linked(unknown: Answer, donor: Answer, time: Timed) -> Answer | None:
    """None if the photo's own time speaks against it."""
    radius_m = float(np.ceil(np.hypot(donor.radius_m or 0, _LINK_M)))
    point = points_of(np.array([donor.latitude], float), np.array([donor.longitude], float))[0]
    elsewhere = time.point is not None and metres(point, time.point) > max(WIDEST_RADIUS_M, time.area_m)
    if radius_m > WIDEST_RADIUS_M or elsewhere or time.contradicted or not unknown.confidence:
        return None
    return replace(donor, radius_m=radius_m, evidence=LINKED, matches=unknown.matches)
