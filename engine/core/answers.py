"""What a search is asked, and what it answers. The fields are those of the JSON rows."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from .earth import Position

Method = Literal["default", "sen", "mvss"]
Distance = Literal["mvss", "l1", "l2", "cosine"]
Status = Literal["located", "unknown", "error"]

MIN_CONFIDENCE = 0.7
# A located answer is right within this. What may be further off is unknown.
WIDEST_RADIUS_M = 1000.0


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to search. The defaults suit every library."""

    method: Method = "default"
    min_confidence: float | None = None  # None: MIN_CONFIDENCE for the default method, 0 for the papers' methods
    near: Position | None = None
    within_km: float | None = None
    k: int = 50  # sen: how many matches vote
    distance: Distance = "mvss"  # mvss: how histograms are compared
    matches: int = 5  # how many matches an answer lists
    excluded: frozenset[int] = frozenset()  # ids of library photos to leave out

    def __post_init__(self) -> None:
        if (self.near is None) != (self.within_km is None):
            raise ValueError("near and within go together")
        if self.within_km is not None and not self.within_km > 0:
            raise ValueError("within must be more than 0 km")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise ValueError("the least confidence must be between 0 and 1")
        if self.k < 1 or self.matches < 1:
            raise ValueError("k and matches must be at least 1")

    @property
    def threshold(self) -> float:
        if self.min_confidence is not None:
            return self.min_confidence
        return MIN_CONFIDENCE if self.method == "default" else 0.0


@dataclass(frozen=True, kw_only=True)
class Whereabouts:
    latitude: float | None = None
    longitude: float | None = None
    place: str | None = None

    @property
    def position(self) -> Position | None:
        return None if self.latitude is None or self.longitude is None else Position(self.latitude, self.longitude)


@dataclass(frozen=True, kw_only=True)
class Match(Whereabouts):
    """A library photo that resembles the query."""

    id: int
    path: str
    score: float  # higher is better; its scale depends on the method
    inliers: int | None = None  # keypoints that agree on one geometry, if the pair was verified


@dataclass(frozen=True, kw_only=True)
class Answer(Whereabouts):
    """Unless the status is "located", position and place are None, and `reason` says why."""

    path: str = ""
    status: Status
    confidence: float = 0.0
    radius_m: float | None = None
    reason: str | None = None
    evidence: str | None = None  # what a located answer rests on: "picture", "time" or "picture and time"
    matches: tuple[Match, ...] = ()  # best first
    bytes_sent: int | None = None  # by a progressive search

    def as_row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"path": self.path, "status": self.status} | asdict(self)
        row["matches"] = [{"path": match["path"]} | match for match in row["matches"]]
        if self.bytes_sent is None:
            del row["bytes_sent"]
        return row

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {**row, "matches": tuple(Match(**match) for match in row["matches"])}
        return cls(**fields)
