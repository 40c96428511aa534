"""What a method concludes, and the answer that this makes under a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.answers import Answer, Match, Search, Whereabouts, floored
from ..gazetteer.towns import with_town
from ..index.vocabulary import Vocabulary
from .ranking import Ranked

NO_MATCH = "no library photo matches well enough"


@dataclass(frozen=True, kw_only=True)
class Verdict:
    matches: Sequence[Match]  # best first
    spot: Whereabouts | None = None  # None if the method has no guess
    confidence: float = 0.0
    radius_m: float | None = None
    doubt: str = NO_MATCH  # the reason, should the answer be unknown
    ranked: Sequence[Ranked] = ()  # how the default method weighed the matches
    vocabulary: Vocabulary | None = None  # that made the regions

    def answer(self, search: Search) -> Answer:
        confidence = floored(self.confidence)
        matches = tuple(self.matches[: search.matches])
        if self.spot is None or confidence < search.threshold:
            return Answer(status="unknown", confidence=confidence, reason=self.doubt, matches=matches)
        located = Answer(
            status="located",
            latitude=self.spot.latitude,
            longitude=self.spot.longitude,
            place=self.spot.place,
            confidence=confidence,
            radius_m=self.radius_m,
            evidence="picture",
            matches=matches,
        )
        return with_town(located)
