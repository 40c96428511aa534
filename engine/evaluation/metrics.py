"""What a method answered to each query, and the figures that sum it up. Every share is in percent."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from ..core.answers import Answer, Whereabouts
from ..core.earth import Position
from ..search.places import metres_apart
from .truth import Neighbourhood, Query

DEEPEST_RANK = 10


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One query put to one method."""

    query: Query
    guess: Answer  # the answer if no confidence were too low
    threshold: float

    @property
    def located(self) -> bool:
        return self.guess.status == "located" and self.guess.confidence >= self.threshold

    @cached_property
    def guessed_right(self) -> bool:
        return self.guess.status == "located" and self.query.accepts(self.guess)

    @property
    def right(self) -> bool:
        return self.located and self.guessed_right

    @property
    def wrong(self) -> bool:
        return self.located and not self.guessed_right

    @cached_property
    def rank(self) -> int | None:
        """Of the first right match, from 1."""
        return next((at for at, match in enumerate(self.guess.matches, start=1) if self.query.accepts(match)), None)

    @cached_property
    def error_m(self) -> float | None:
        """None unless located and the query has a position. Infinite if the answer has none."""
        if not (self.located and (truth := self.query.position)):
            return None
        return metres_apart(Whereabouts(latitude=truth.latitude, longitude=truth.longitude), self.guess)

    def as_row(self) -> dict[str, Any]:
        """The position is the query's own, so that a map shows where the method fails."""
        query, guess = self.query, self.guess
        outcome = "right" if self.right else "wrong" if self.wrong else "missed" if query.known else "rightly unknown"
        return {
            "path": str(query.path),
            "set": query.set_name,
            "outcome": "error" if guess.status == "error" else outcome,
            "latitude": query.position and query.position.latitude,
            "longitude": query.position and query.position.longitude,
            "expected": ("|".join(sorted(query.accepted)) or _position_text(query.position)) if query.known else None,
            "guess": guess.place or _position_text(guess.position),
            "confidence": guess.confidence,
            "error_m": self.error_m,
            "rank": self.rank,
            "best_match": guess.matches[0].path if guess.matches else None,
        }


@dataclass(frozen=True, kw_only=True)
class Figures:
    """A share of nothing is None. docs/evaluation.md defines each."""

    queries: int
    known: int
    failed: int
    recognition_rate: float | None
    recall_1: float | None
    recall_5: float | None
    recall_10: float | None
    right: float | None
    wrong: float | None
    unknown_located: float | None
    coverage: float | None
    precision: float | None
    within_25m: float | None
    within_100m: float | None
    within_1km: float | None
    median_error_m: float | None


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """What `--min-confidence` at this value would give."""

    confidence: float
    coverage: float
    precision: float


def percent(flags: Iterable[bool]) -> float | None:
    listed = list(flags)
    return 100 * sum(listed) / len(listed) if listed else None


def recall_at(trials: Iterable[Trial], depth: int) -> float | None:
    return percent(trial.rank is not None and trial.rank <= depth for trial in trials if trial.query.known)


def share_within(trials: Iterable[Trial], metres: float) -> float | None:
    errors = (trial.error_m for trial in trials if trial.query.known and trial.query.position)
    return percent(error is not None and error <= metres for error in errors)


def figures_of(trials: Sequence[Trial]) -> Figures:
    known = [trial for trial in trials if trial.query.known]
    errors = [trial.error_m for trial in trials if trial.error_m is not None]
    return Figures(
        queries=len(trials),
        known=len(known),
        failed=sum(trial.guess.status == "error" for trial in trials),
        recognition_rate=average_recognition_rate([trial.query for trial in known], [trial.right for trial in known]),
        recall_1=recall_at(trials, 1),
        recall_5=recall_at(trials, 5),
        recall_10=recall_at(trials, DEEPEST_RANK),
        right=percent(trial.right for trial in known),
        wrong=percent(trial.wrong for trial in trials),
        unknown_located=percent(trial.located for trial in trials if not trial.query.known),
        coverage=percent(trial.located for trial in trials),
        precision=percent(trial.right for trial in trials if trial.located),
        within_25m=share_within(trials, 25),
        within_100m=share_within(trials, 100),
        within_1km=share_within(trials, 1000),
        median_error_m=statistics.median(errors) if errors else None,
    )


def average_recognition_rate(queries: Sequence[Query], right: Sequence[bool]) -> float | None:
    """Equations 8 and 9 of Qian et al. (2017): the mean over places of each one's share of right answers.

    Queries without a name share the place of the first such query within the tolerance.
    """
    places: dict[int, frozenset[str] | int] = {at: query.accepted for at, query in enumerate(queries) if query.accepted}
    unnamed = Neighbourhood([None if query.accepted else query.position for query in queries])
    by_place = defaultdict(list)
    for at, (query, is_right) in enumerate(zip(queries, right, strict=True)):
        if at not in places and query.position:
            places.update(
                {near: at for near in unnamed.within(query.position, query.tolerance_m).tolist() if near not in places}
            )
        by_place[places[at]].append(is_right)
    return 100 * statistics.fmean(map(statistics.fmean, by_place.values())) if by_place else None


def precision_curve(trials: Sequence[Trial]) -> list[CurvePoint]:
    """One point for each confidence that a guess has, the highest first."""
    guesses = sorted((each for each in trials if each.guess.status == "located"), key=lambda t: -t.guess.confidence)
    points, located, right = [], 0, 0
    for confidence, tied in groupby(guesses, lambda trial: trial.guess.confidence):
        for trial in tied:
            located, right = located + 1, right + trial.guessed_right
        points.append(
            CurvePoint(confidence=confidence, coverage=100 * located / len(trials), precision=100 * right / located)
        )
    return points


def worst_misses(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Wrong answers, the most confident first. Then known queries left unknown, those furthest from a match first."""
    wrong = sorted((trial for trial in trials if trial.wrong), key=lambda trial: -trial.guess.confidence)
    missed = (each for each in trials if each.query.known and not each.located and each.guess.status != "error")
    return [*wrong, *sorted(missed, key=lambda trial: -(trial.rank or DEEPEST_RANK + 1))][:count]


def _position_text(position: Position | None) -> str | None:
    return f"{position.latitude:.6f},{position.longitude:.6f}" if position else None
