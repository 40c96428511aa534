"""Doubts a library photo's position when the photos that it matches agree on another."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..store.features import load_keypoints
from ..store.transactions import Connection
from ..vision.keypoints import Keypoints, covered_share
from .evidence import Candidate
from .places import ELSEWHERE_M, FAR_M, SAME_SHOT, likeness, metres_apart
from .verification import consistent_pairs

# So many must agree for each photo that stands by the position, the doubted one included.
_WITNESSES = 3
_LEADERS = 8
# A witness shows the same scene across the picture. One that shares only a sign or a vehicle may well be elsewhere.
_LEAST_PAIRS, _LEAST_COVER = 20, 0.25


def with_doubts(ranked: Sequence[Candidate], connection: Connection) -> list[Candidate]:
    """The same candidates, best first. Only the leaders are looked at, since no other can sway the answer."""
    leaders = [each for each in ranked[:_LEADERS] if each.photo.position]
    doubted = {each.photo.id for each in leaders if _is_outvoted(each, leaders, connection)}
    return [replace(each, doubted=True) if each.photo.id in doubted else each for each in ranked]


def _is_outvoted(suspect: Candidate, leaders: Sequence[Candidate], connection: Connection) -> bool:
    if len(suspect.consistent if suspect.consistent is not None else ()) < _LEAST_PAIRS:
        return False
    far = [each for each in leaders if FAR_M < metres_apart(suspect.photo, each.photo) < math.inf]
    crowds = ([each for each in far if metres_apart(centre.photo, each.photo) <= ELSEWHERE_M] for centre in far)
    crowd = _distinct_shots(max(crowds, key=len, default=[]))
    if len(crowd) < _WITNESSES:
        return False
    near = _distinct_shots([suspect, *(each for each in leaders if metres_apart(suspect.photo, each.photo) <= FAR_M)])
    keypoints = load_keypoints(connection, [each.photo.id for each in (*near, *crowd)])

    def witnesses(photos: Sequence[Candidate]) -> int:
        return sum(_show_one_scene(keypoints[suspect.photo.id], keypoints[each.photo.id]) for each in photos)

    return witnesses(crowd) >= _WITNESSES * (1 + witnesses(near[1:]))


def _distinct_shots(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Copies and bursts share one fix, and so have one vote."""
    kept: list[Candidate] = []
    for each in candidates:
        if not any(
            metres_apart(each.photo, other.photo) < 1 and (each is other or likeness(each, other) >= SAME_SHOT)
            for other in kept
        ):
            kept.append(each)
    return kept


def _show_one_scene(ours: Keypoints, theirs: Keypoints) -> bool:
    pairs = consistent_pairs(ours, theirs)
    return len(pairs) >= _LEAST_PAIRS and covered_share(ours.points[pairs[:, 0]], ours.size) >= _LEAST_COVER
