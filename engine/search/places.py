"""When two library photos count as one place, and where a group of them points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.answers import WIDEST_RADIUS_M, Match, Whereabouts
from ..core.earth import EARTH_RADIUS_M, metres_between
from ..vision.appearance import WIDTH
from .evidence import Candidate

# Cameras this close show the same surroundings, so a doubt between them widens the radius and not the odds.
SAME_PLACE_M = 100.0
# Beyond this, two photos are of different places, whatever they are called.
ELSEWHERE_M = 300.0
# What photos this far apart both show does not tell where a photo was taken.
FAR_M = WIDEST_RADIUS_M

# Cosines between two library photos' embeddings: of copies, of a burst, and the least of one scene.
SAME_PICTURE, SAME_SHOT, _ALIKE = 0.98, 0.93, 0.6


@dataclass(frozen=True, kw_only=True)
class Relations:
    """Among c candidates. Each row tells how the others stand to one."""

    ids: NDArray[np.int64]  # (c,)
    rivals: NDArray[np.bool_]  # (c, c) it shows another place
    far: NDArray[np.bool_]  # (c, c) it lies far away


def relate(candidates: Sequence[Candidate]) -> Relations:
    """Distance decides where both have a position. Otherwise names do, and without those, looks."""
    photos = [each.photo for each in candidates]
    points = np.array([photo.position.unit_vector() if photo.position else (math.nan,) * 3 for photo in photos])
    metres = EARTH_RADIUS_M * np.linalg.norm(points[:, None] - points, axis=2)  # Chords, and NaN if unknown.
    names = np.array([photo.place or "" for photo in photos], object)
    named, same_name = np.outer(names != "", names != ""), names[:, None] == names
    looks = np.array([np.zeros(WIDTH, np.float32) if each.embedding is None else each.embedding for each in candidates])
    unlike = (looks @ looks.T < _ALIKE) & ~(named & same_name)
    counts = np.array([not each.doubted for each in candidates]) & ~np.eye(len(photos), dtype=bool)
    return Relations(
        ids=np.array([photo.id for photo in photos]),
        rivals=counts & np.where(np.isnan(metres), np.where(named, ~same_name, unlike), metres > ELSEWHERE_M),
        far=counts & np.where(np.isnan(metres), unlike, metres > FAR_M),
    )


def likeness(a: Candidate, b: Candidate) -> float:
    return 0.0 if a.embedding is None or b.embedding is None else float(a.embedding @ b.embedding)


def metres_apart(a: Whereabouts, b: Whereabouts) -> float:
    """Infinite when either has no position."""
    here, there = a.position, b.position
    return metres_between(here, there) if here and there else math.inf


def same_place(a: Whereabouts, b: Whereabouts) -> bool:
    """Distance decides where both have a position, but a name stretches over a larger place. Otherwise names do."""
    same_name, metres = a.place is not None and a.place == b.place, metres_apart(a, b)
    if math.isinf(metres):
        return same_name
    return metres <= (ELSEWHERE_M if same_name else SAME_PLACE_M)


def vote(matches: Sequence[Match]) -> tuple[Match, float]:
    """The k-nearest vote of Qian et al. (2017) among matches, best first: the winning place's best, and its share.

    Ties go to the higher total score.
    """

    def support(match: Match) -> tuple[int, float]:
        voters = [other for other in matches if same_place(match, other)]
        return len(voters), sum(voter.score for voter in voters)

    winner = max(matches, key=support)
    return next(match for match in matches if same_place(winner, match)), support(winner)[0] / len(matches)
