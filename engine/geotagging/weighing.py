"""Makes one answer of what the picture says and what the time says."""

from dataclasses import replace

from ..core.answers import MIN_CONFIDENCE, Answer, Match, Search
from ..core.earth import Position, metres_between
from ..sidecars.estimate_xmp import SavedEstimate
from .tracks import Interpolation, Refusal

_DISAGREEMENT = "time and picture disagree"
# An estimate that agrees with a saved one adds nothing if its radius is this many times as wide.
_VAGUER = 2


def picture_search(search: Search) -> Search:
    """The search to run on the picture. A stricter threshold must not hide a match that contradicts the time."""
    return replace(search, min_confidence=min(search.threshold, MIN_CONFIDENCE))


def weigh(picture: Answer, time: Interpolation | Refusal | None, search: Search) -> Answer:
    """`picture` is the answer to `picture_search(search)`."""
    if not isinstance(time, Interpolation):
        return _picture_alone(picture, search, time.reason if time else None)
    by_time, objection = _time_answer(time), _objection(time, search)
    # A guess that only a lowered threshold lets through neither confirms nor contradicts.
    if picture.status != "located" or picture.confidence < MIN_CONFIDENCE:
        return _picture_alone(picture, search, objection) if objection else by_time
    matches = _with_anchors(picture.matches, by_time.matches)
    if disagreement := _disagreement(picture, time):
        return Answer(status="unknown", reason=f"{_DISAGREEMENT}: {disagreement}", matches=matches)
    if objection:
        return _picture_alone(picture, search, objection)
    # Agreement within a wide radius does not prove a narrow one, so the position keeps its own confidence.
    narrower = picture.radius_m is not None and picture.radius_m <= time.radius_m
    best = picture if picture.position and narrower and picture.confidence >= search.threshold else by_time
    return replace(best, place=picture.place or by_time.place, evidence="picture and time", matches=matches)


def overrules(answer: Answer, saved: SavedEstimate, search: Search, *, anchors_contradicted: bool) -> bool:
    """Whether a run's answer takes the place of a saved estimate. Finding less than an earlier run is no evidence."""
    if _is_outside(saved.position, search):
        return False
    if answer.position is None:
        return (answer.reason or "").startswith(_DISAGREEMENT) or (saved.evidence == "time" and anchors_contradicted)
    if answer.confidence < min(MIN_CONFIDENCE, saved.confidence or MIN_CONFIDENCE):
        return False
    if not (answer.radius_m and saved.radius_m):
        return True
    agrees = metres_between(answer.position, saved.position) <= answer.radius_m
    return not (agrees and answer.radius_m > _VAGUER * saved.radius_m)


def _is_outside(position: Position, search: Search) -> bool:
    return bool(search.near and search.within_km and metres_between(position, search.near) > 1000 * search.within_km)


def _picture_alone(picture: Answer, search: Search, why_not_time: str | None) -> Answer:
    if picture.status == "located" and picture.confidence >= search.threshold:
        return picture
    reasons = picture.reason or "the best match is less sure than was asked for", why_not_time
    reason = "; ".join(filter(None, reasons))
    return Answer(status="unknown", confidence=picture.confidence, reason=reason, matches=picture.matches)


def _time_answer(time: Interpolation) -> Answer:
    before, after = time.leg.start.photo, time.leg.end.photo
    anchors = before.as_match(1 - time.share), after.as_match(time.share)
    return Answer(
        status="located",
        latitude=time.position.latitude,
        longitude=time.position.longitude,
        place=before.place if before.place == after.place else None,
        confidence=time.confidence,
        radius_m=float(time.radius_m),
        evidence="time",
        matches=tuple(sorted(anchors, key=lambda match: -match.score)),
    )


def _objection(time: Interpolation, search: Search) -> str | None:
    if _is_outside(time.position, search):
        return "its time puts it outside the area searched"
    if time.confidence < search.threshold:
        return f"its time gives a confidence of only {time.confidence}"
    return None


def _disagreement(picture: Answer, time: Interpolation) -> str | None:
    if picture.position:
        apart = metres_between(picture.position, time.position)
        return f"they are {apart:,.0f} m apart" if apart > time.radius_m + (picture.radius_m or 0) else None
    # A name can only be compared with names.
    named = time.leg.start.photo.place, time.leg.end.photo.place
    if all(named) and picture.place not in named:
        return f"it looks like {picture.place}, but the photo before it is of {named[0]}"
    return None


def _with_anchors(matches: tuple[Match, ...], anchors: tuple[Match, ...]) -> tuple[Match, ...]:
    listed = {match.id for match in matches}
    return matches + tuple(replace(anchor, score=0.0) for anchor in anchors if anchor.id not in listed)
