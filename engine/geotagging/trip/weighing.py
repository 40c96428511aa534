"""Makes one answer of what a photo's picture says and what its time says."""

from dataclasses import replace

import numpy as np

from ...core.answers import MIN_CONFIDENCE, WIDEST_RADIUS_M, Answer, Match, Search, floored
from ...core.earth import Position, metres_between
from ...gazetteer.towns import area_round
from .shots import logistic, logit, position_of
from .timing import Timed
from .weights import Cues, TripWeights, weighted

DISAGREEMENT = "time and picture disagree"
WIDEST_AREA_M = 50_000
# An area that would have to be wider is still given at the widest, up to this.
_STRETCHED_AREA_M = 100_000
_AREA_TRUST = 0.7
# A guess that is less sure than this says nothing against the time.
_IDLE_GUESS = 0.3


def weigh(picture: Answer, time: Timed, search: Search, weights: TripWeights) -> Answer:
    """`picture` was asked for with no threshold."""
    answer = _weighed(picture, time, weights)
    if answer.position and is_outside(answer.position, search):
        return _unknown(answer, "its time puts it outside the area searched")
    if answer.status == "located" and answer.confidence >= search.threshold:
        return answer
    refutation = "its best match would have taken an impossible journey" if time.refutes_picture else None
    reasons = [answer.reason] if answer.status == "unknown" and answer is not picture else []
    reasons = reasons or [refutation or picture.reason or "the best match is less sure than was asked for", time.doubt]
    unknown = _unknown(answer, "; ".join(filter(None, reasons)))
    if (
        time.point is None
        or time.trust < _AREA_TRUST
        or time.area_m > _STRETCHED_AREA_M
        or DISAGREEMENT in str(reasons)
    ):
        return unknown
    radius_m = min(WIDEST_AREA_M, 100 * np.ceil(time.area_m / 100))
    return replace(unknown, area=area_round(position_of(time.point), float(radius_m)))


def agreement_cues(picture: Answer, time: Timed) -> Cues | None:
    """None unless both give a position, and the same."""
    if time.point is None or picture.position is None or picture.confidence < _IDLE_GUESS or not time.confidence:
        return None
    if metres_between(picture.position, position_of(time.point)) > WIDEST_RADIUS_M:
        return None
    return {"picture": logit(np.array([picture.confidence])), "time": logit(np.array([time.confidence]))}


def is_outside(position: Position, search: Search) -> bool:
    return bool(search.near and search.within_km and metres_between(position, search.near) > 1000 * search.within_km)


def _weighed(picture: Answer, time: Timed, weights: TripWeights) -> Answer:
    """The better guess, however unsure; or unknown, if two sure ones disagree."""
    if time.point is None or not (time.confidence or time.refutes_picture):
        return picture
    by_time, sure = _time_answer(time), picture.confidence >= MIN_CONFIDENCE
    matches = _with_anchors(picture.matches, by_time.matches)
    both = f"picture and {time.evidence}"
    if picture.position is None:
        if not (sure and picture.place):
            return by_time if by_time.confidence >= picture.confidence or picture.status == "unknown" else picture
        if by_time.confidence < MIN_CONFIDENCE:
            return picture
        # A name can only be compared with names.
        names = [anchor.match.place for anchor in time.anchors]
        if names and all(names) and picture.place not in names:
            return _disagreement(f"it looks like {picture.place}, but the photo next to it is of {names[0]}", matches)
        return replace(by_time, place=picture.place, evidence=both, matches=matches)
    if metres_between(picture.position, position_of(time.point)) <= WIDEST_RADIUS_M and time.confidence:
        cues = agreement_cues(picture, time)
        together = float(logistic(weighted(cues, weights.agreement))[0]) if cues else 0.0
        confidence = max(picture.confidence, time.confidence, together)
        # A weak guess may be right about the neighbourhood and still wrong about the spot.
        if sure:
            by_picture = (picture.radius_m or 0) <= time.radius_m or time.confidence < MIN_CONFIDENCE
        else:
            by_picture = time.confidence < picture.confidence
        best = picture if by_picture else by_time
        if not sure and best is by_time and confidence == time.confidence >= MIN_CONFIDENCE:
            return by_time
        if time.confidence < _IDLE_GUESS and sure:
            return picture
        place = picture.place if sure else None
        return replace(
            best, confidence=floored(confidence), place=place or by_time.place, evidence=both, matches=matches
        )
    if sure and by_time.confidence >= MIN_CONFIDENCE and (not time.refutes_picture or picture.confidence >= 0.95):
        apart = metres_between(picture.position, position_of(time.point))
        return _disagreement(f"they are {apart:,.0f} m apart", matches)
    # They cannot both be right, so each counts against the other.
    ours, theirs = (
        max(0.0, (each - _IDLE_GUESS) / (1 - _IDLE_GUESS)) for each in (picture.confidence, time.confidence)
    )
    if time.refutes_picture or time.confidence > picture.confidence:
        return replace(by_time, confidence=floored(_against(time.confidence, ours)))
    return replace(picture, confidence=floored(_against(picture.confidence, theirs)))


def _against(chance: float, rival: float) -> float:
    return chance * (1 - rival) / max(1e-6, 1 - chance * rival)


def _time_answer(time: Timed) -> Answer:
    assert time.point is not None
    position, names = position_of(time.point), {anchor.match.place for anchor in time.anchors}
    return Answer(
        status="located",
        latitude=position.latitude,
        longitude=position.longitude,
        place=names.pop() if len(names) == 1 and len(time.anchors) == 2 else None,
        confidence=floored(time.confidence),
        radius_m=float(np.ceil(time.radius_m)),
        evidence=time.evidence,
        matches=tuple(anchor.match for anchor in time.anchors),
    )


def _unknown(guess: Answer, reason: str) -> Answer:
    return Answer(status="unknown", confidence=guess.confidence, reason=reason, matches=guess.matches)


def _disagreement(how: str, matches: tuple[Match, ...]) -> Answer:
    return Answer(status="unknown", reason=f"{DISAGREEMENT}: {how}", matches=matches)


def _with_anchors(matches: tuple[Match, ...], anchors: tuple[Match, ...]) -> tuple[Match, ...]:
    listed = {match.id for match in matches}
    return matches + tuple(replace(anchor, score=0.0) for anchor in anchors if anchor.id not in listed)
