"""What time says of each of a camera's photos: the surest claim that its sources make, alone or together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import reduce

import numpy as np

from ...core.answers import Match
from .cameras import Camera
from .clocks import span_text
from .motion import Bracket, claims_of
from .shots import Floats, Shot
from .sources import LIKELY
from .timelines import NO_GAP_S, Side, Source
from .weights import TripWeights

# A fix that is less sure than this refutes no picture.
_REFUTING = 0.8


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """A tagged photo that was taken just before or after."""

    match: Match  # its score is its share in the position
    later: timedelta  # than the photo, with the clocks set right


@dataclass(frozen=True, kw_only=True)
class Timed:
    """Where time puts one photo. Without a point, `doubt` says why not; with one, why it may not be enough."""

    doubt: str
    point: Floats | None = None
    confidence: float = 0.0
    trust: float = 0.0  # the chance that the fixes are right and bear on this photo
    radius_m: float = 0.0
    area_m: float = 0.0
    evidence: str = "time"  # or "track"
    anchors: tuple[Anchor, ...] = ()
    refutes_picture: bool = False
    contradicted: bool = False  # its camera's fixes round that time cannot all be right


def brackets_of(sources: Sequence[Source]) -> list[Bracket]:
    """One for each source that bears on any photo, and last the nearest fixes of them all."""
    sides = (source.sides(number, LIKELY) for number, source in enumerate(sources) if (source.together >= LIKELY).any())
    brackets = [Bracket(before=before, after=after) for before, after in sides]
    return [*brackets, reduce(Bracket.or_nearer, brackets)] if len(brackets) > 1 else brackets


def timed(camera: Camera, sources: Sequence[Source], weights: TripWeights) -> Iterator[tuple[Shot, Timed]]:
    asked = np.flatnonzero(~camera.tagged)
    contradicted = np.zeros(len(asked), bool)
    for source in sources:
        if source.own is None:
            contradicted |= (source.together >= LIKELY) & source.timeline.is_contradicted(source.moments)
    if not (brackets := brackets_of(sources)):
        for row, at in enumerate(asked.tolist()):
            yield camera.shots[at], Timed(doubt=_why_no_fix(camera, at, row, sources))
        return
    refuted = np.zeros(len(asked), bool)
    for bracket in brackets:
        # One picture does not refute another: either may be the wrong one.
        if not any(
            sources[each].own is not None
            for side in (bracket.before, bracket.after)
            for each in np.unique(side.sources).tolist()
        ):
            refuted |= bracket.forbids(camera.points[asked], camera.errors[asked], _REFUTING)
    claims, chosen = claims_of(brackets[0], weights), np.zeros(len(asked), np.intp)
    for number, bracket in enumerate(brackets[1:], start=1):
        claims, taken = claims.or_surer(claims_of(bracket, weights))
        chosen[taken] = number
    shares, gaps = [each.shares for each in brackets], [each.near.gaps for each in brackets]
    confidences = claims.confidences
    for row, (at, number) in enumerate(zip(asked.tolist(), chosen.tolist(), strict=True)):
        bracket, share, gap = brackets[number], float(shares[number][row]), float(gaps[number][row])
        if contradicted[row]:
            doubt = "this camera's positions round that time contradict each other"
            yield camera.shots[at], Timed(doubt=doubt, contradicted=True)
        elif gap >= NO_GAP_S:
            yield camera.shots[at], Timed(doubt=_why_no_fix(camera, at, row, sources))
        else:
            sides = [(bracket.before, 1 - share), (bracket.after, share)]
            nearer = sources[sides[share > 0.5][0].sources[row]].timeline
            doubt = (
                f"the nearest known position is {span_text(timedelta(seconds=gap))} away, which leaves too much room"
            )
            if claims.trust[row] < claims.chances[row]:
                doubt = f"it is not sure enough that this camera was with {nearer.name} then"
            claim = Timed(
                doubt=doubt,
                point=claims.points[row],
                confidence=float(confidences[row]),
                trust=float(claims.trust[row]),
                radius_m=float(claims.radii[row]),
                area_m=float(claims.areas[row]),
                evidence="track" if nearer.is_track else "time",
                anchors=tuple(_anchors(sides, row, sources)),
                refutes_picture=bool(refuted[row]),
            )
            yield camera.shots[at], claim


def _anchors(sides: Sequence[tuple[Side, float]], row: int, sources: Sequence[Source]) -> Iterator[Anchor]:
    for side, share in sorted(sides, key=lambda each: -each[1]):
        source, fix = sources[side.sources[row]], side.fixes[row]
        if side.gaps[row] < NO_GAP_S and source.timeline.shots and (match := source.timeline.shots[fix].tagged):
            later = timedelta(seconds=round(source.timeline.seconds[fix] - source.moments[row]))
            yield Anchor(match=replace(match, score=round(share, 6)), later=later)


def _why_no_fix(camera: Camera, at: int, row: int, sources: Sequence[Source]) -> str:
    if camera.just_reset[at]:
        return "its camera's clock had just been reset"
    others = [each.timeline for each in sources if each.own is None and each.together[row] < LIKELY]
    if any(each.name == camera.name for each in others):
        return "it does not fit the tagged photos of its model, so it may be from another camera"
    if tracks := [each for each in others if each.is_track]:
        return f"its camera's clock is not shown to fit {tracks[0].name}"
    if others:
        return f"nothing shows that its camera was with {others[0].name} then"
    return "no photo or track gives a position near its time"
