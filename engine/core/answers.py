"""What a search is asked, and what it answers. The fields are those of the JSON rows."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal, Self

from .earth import Position
from .options import Option

MethodName = Literal["default", "sen", "mvss"]
Order = Literal["saliency", "response", "scale", "grid", "random"]
Distance = Literal["mvss", "l1", "l2", "cosine"]
Status = Literal["located", "unknown", "error"]

TOWN_FIELDS = ("town", "state", "country", "country_code")
# An area's fields where rows are flat, as in SQL and CSV.
AREA_COLUMNS = ("area_latitude", "area_longitude", "area_radius_m", "area_name")

MIN_CONFIDENCE = 0.7
# A located answer is right within this. What may be further off is unknown.
WIDEST_RADIUS_M = 1000.0


def floored(confidence: float) -> float:
    """Rounded down, so that the figure shown is the one compared, and never claims certainty."""
    return min(0.999, math.floor(1000 * confidence) / 1000)


@dataclass(frozen=True, kw_only=True)
class Progression:
    """How a progressive search serves a method."""

    order: Order  # in which keypoints are sent, unless the user chooses
    early_confidence: float  # that part of the features must reach to end a search, however low its threshold


@dataclass(frozen=True, kw_only=True)
class Method:
    name: MethodName
    threshold: float = 0.0  # below this confidence the answer is unknown, unless the user chooses
    calibrated: bool = False  # its confidence is a probability, and so can be acted on
    needs_model: bool = False  # if the library has one
    needs_saliency: bool = True  # beside the keypoints, which all need
    refuses_placeless: bool = False
    progression: Progression | None = None  # None if it needs a whole photo's features at once

    def veto(self, placeless: str | None) -> str | None:
        """Why the answer must be unknown whatever the library holds, or None."""
        return placeless if self.refuses_placeless else None

    def require_progression(self) -> Progression:
        if self.progression is None:
            able = " or ".join(method.name for method in METHODS.values() if method.progression)
            raise ValueError(f"{self.name} needs a whole photo at once, so it cannot search progressively; use {able}")
        return self.progression


DEFAULT = Method(
    name="default",
    threshold=MIN_CONFIDENCE,
    calibrated=True,
    needs_model=True,
    refuses_placeless=True,
    progression=Progression(order="response", early_confidence=0.8),
)
SEN = Method(name="sen")
MVSS = Method(name="mvss", needs_saliency=False, progression=Progression(order="saliency", early_confidence=0.5))
METHODS = {method.name: method for method in (DEFAULT, SEN, MVSS)}


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to search. The defaults suit every library. The commands, the service and its client offer each Option."""

    method: Annotated[
        MethodName, Option("sen and mvss are the two papers' methods, which are far less accurate.", flag="--method")
    ] = DEFAULT.name
    min_confidence: Annotated[
        float | None,
        Option(
            f"Answer unknown below this. Default: {MIN_CONFIDENCE}, or 0 for sen and mvss.",
            flag="--min-confidence",
            limits=(0, 1),
        ),
    ] = None
    near: Annotated[
        Position | None, Option("Search only round this position. Needs a distance.", flag="--near", unit="LAT,LON")
    ] = None
    within_km: Annotated[float | None, Option("How far from that position.", flag="--within", unit="KM")] = None
    k: Annotated[int, Option("sen: matches that vote.", flag="--k", limits=(1, 1000))] = 50
    distance: Annotated[Distance, Option("mvss: how histograms are compared.", flag="--distance")] = "mvss"
    matches: Annotated[int, Option("The most matches to list.", limits=(1, 100))] = 5
    excluded: frozenset[int] = frozenset()  # ids of library photos to leave out

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"the method must be one of {', '.join(METHODS)}")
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
        return METHODS[self.method].threshold if self.min_confidence is None else self.min_confidence


@dataclass(frozen=True, kw_only=True)
class Whereabouts:
    latitude: float | None = None
    longitude: float | None = None
    place: str | None = None

    @property
    def position(self) -> Position | None:
        return None if self.latitude is None or self.longitude is None else Position(self.latitude, self.longitude)


@dataclass(frozen=True, kw_only=True)
class Locality:
    """What the gazetteer calls a position."""

    town: str | None = None
    state: str | None = None
    country: str | None = None
    country_code: str | None = None  # ISO 3166-1 alpha-2

    @property
    def locality(self) -> str | None:
        """Such as "Lund, Sweden"; where there is no town, the state and the country."""
        return ", ".join(dict.fromkeys(filter(None, (self.town or self.state, self.country)))) or None


@dataclass(frozen=True)
class Area:
    """A circle that holds a photo whose spot is unknown."""

    latitude: float
    longitude: float
    radius_m: float
    name: str | None  # a town, or else a state or a country; None on the open sea

    @property
    def position(self) -> Position:
        return Position(self.latitude, self.longitude)

    def __str__(self) -> str:
        """Such as "near Kyoto, within 12 km". The radius is rounded up, so that it still holds."""
        name = self.name or f"{self.latitude:.2f}, {self.longitude:.2f}"
        return f"near {name}, within {math.ceil(self.radius_m / 1000):,} km"


@dataclass(frozen=True, kw_only=True)
class Match(Whereabouts):
    """A library photo that resembles the query."""

    id: int
    path: str
    score: float  # higher is better; its scale depends on the method
    inliers: int | None = None  # keypoints that agree on one geometry, if the pair was verified


@dataclass(frozen=True, kw_only=True)
class Answer(Locality, Whereabouts):
    """Unless the status is "located", position, place and town are None, and `reason` says why."""

    path: str = ""
    status: Status
    confidence: float = 0.0
    radius_m: float | None = None
    reason: str | None = None
    evidence: str | None = None  # what a located answer rests on: "picture", "time" or "picture and time"
    area: Area | None = None  # where an unknown answer's photo roughly is, if that is known
    matches: tuple[Match, ...] = ()  # best first
    bytes_sent: int | None = None  # by a progressive search

    def area_columns(self) -> dict[str, Any]:
        return {column: getattr(self.area, column.removeprefix("area_"), None) for column in AREA_COLUMNS}

    def as_row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"path": self.path, "status": self.status} | asdict(self)
        row["matches"] = [{"path": match["path"]} | match for match in row["matches"]]
        if self.bytes_sent is None:
            del row["bytes_sent"]
        return row

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {**row, "matches": tuple(Match(**match) for match in row["matches"])}
        fields["area"] = Area(**row["area"]) if row.get("area") else None
        return cls(**fields)
