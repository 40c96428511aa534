"""When two library photos count as one place, and where a group of them points."""

import math
from collections.abc import Sequence

from ..answers import Located, Match
from ..earth import metres_between

# Cameras this close show the same surroundings, so a doubt between them widens the radius and not the odds.
SAME_PLACE_M = 100.0


def metres_apart(a: Located, b: Located) -> float:
    """Infinite when either has no position."""
    here, there = a.position, b.position
    return metres_between(here, there) if here and there else math.inf


def same_place(a: Located, b: Located) -> bool:
    """Names decide when both photos have one. Otherwise distance does."""
    if a.place is not None and b.place is not None:
        return a.place == b.place
    return metres_apart(a, b) <= SAME_PLACE_M


def vote(matches: Sequence[Match]) -> tuple[Match, float]:
    """The k-nearest vote of Qian et al. (2017) among matches, best first: the winning place's best, and its share.

    Ties go to the higher total score.
    """

    def support(match: Match) -> tuple[int, float]:
        voters = [other for other in matches if same_place(match, other)]
        return len(voters), sum(voter.score for voter in voters)

    winner = max(matches, key=support)
    return next(match for match in matches if same_place(winner, match)), support(winner)[0] / len(matches)
