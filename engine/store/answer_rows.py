"""An answer as the columns that the history, the current estimates and the stored searches share."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.answers import AREA_COLUMNS, TOWN_FIELDS, Answer, Area
from .catalogue import Photo

FIELDS = ("status", "latitude", "longitude", "place", "confidence", "radius_m", "reason", "evidence", *TOWN_FIELDS)
COLUMNS = (*FIELDS, *AREA_COLUMNS, "match_ids", "match_scores", "match_inliers")
NAMES = ", ".join(COLUMNS)
PLACEHOLDERS = "%s, " * (len(FIELDS) + len(AREA_COLUMNS)) + "%s::integer[], %s::float8[], %s::integer[]"
MATCH_IDS = COLUMNS.index("match_ids")


def row_of(answer: Answer) -> tuple[Any, ...]:
    return (
        *(getattr(answer, field) for field in FIELDS),
        *answer.area_columns().values(),
        *([getattr(match, field) for match in answer.matches] for field in ("id", "score", "inliers")),
    )


def answer_of(row: Sequence[Any], photos: Mapping[int, Photo]) -> Answer | None:
    """Without its path. None if one of its matches is not among the photos."""
    if not photos.keys() >= set(row[MATCH_IDS]):
        return None
    matches = (photos[each].as_match(score, inliers) for each, score, inliers in zip(*row[MATCH_IDS:], strict=True))
    fields, area = dict(zip(FIELDS, row[: len(FIELDS)], strict=True)), row[len(FIELDS) : MATCH_IDS]
    return Answer(matches=tuple(matches), area=None if area[0] is None else Area(*area), **fields)
