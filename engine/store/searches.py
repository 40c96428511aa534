"""What each photo's picture alone gave `geotag`, with the keys that tell whether that still holds."""

from collections.abc import Collection
from dataclasses import dataclass

from ..core.answers import Answer
from .answer_rows import COLUMNS, MATCH_IDS, NAMES, PLACEHOLDERS, answer_of, row_of
from .catalogue import count_change, photos_by_id
from .transactions import Connection, integers

_KEYS = ("probe_key", "library_key", "candidates_key", "far_from")


@dataclass(frozen=True, kw_only=True)
class StoredSearch:
    probe_key: str
    library_key: str
    candidates_key: str
    far_from: int | None
    answer: Answer | None  # None if one of its matches has left the library


def stored_searches(connection: Connection, photo_ids: Collection[int]) -> dict[int, StoredSearch]:
    query = f"SELECT photo_id, {', '.join(_KEYS)}, {NAMES} FROM placeprint.searches WHERE photo_id = ANY(%s::integer[])"
    rows = connection.execute(query, [integers(photo_ids)]).fetchall()
    start = 1 + len(_KEYS)
    photos = photos_by_id(connection, {each for row in rows for each in row[start + MATCH_IDS]})
    return {
        row[0]: StoredSearch(**dict(zip(_KEYS, row[1:start], strict=True)), answer=answer_of(row[start:], photos))
        for row in rows
    }


def load_probe(connection: Connection, photo_id: int, probe_key: str) -> bytes | None:
    query = "SELECT probe FROM placeprint.searches WHERE photo_id = %s AND probe_key = %s"
    row = connection.execute(query, [photo_id, probe_key], binary=True).fetchone()
    return row[0] if row else None


def store_search(connection: Connection, photo_id: int, search: StoredSearch, probe: bytes, answer: Answer) -> None:
    connection.execute(
        f"INSERT INTO placeprint.searches (photo_id, probe, {', '.join(_KEYS)}, {NAMES})"
        f" VALUES (%s, %b, {'%s, ' * len(_KEYS)}{PLACEHOLDERS}) ON CONFLICT (photo_id) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in ("probe", *_KEYS, *COLUMNS)),
        [photo_id, probe, *(getattr(search, key) for key in _KEYS), *row_of(answer)],
    )


def confirm_search(connection: Connection, photo_id: int, search: StoredSearch) -> None:
    """Note that the answer holds in this state of the library too, unless another run has replaced it."""
    connection.execute(
        "UPDATE placeprint.searches SET library_key = %s WHERE photo_id = %s AND candidates_key = %s",
        [search.library_key, photo_id, search.candidates_key],
    )


def forget_searches(connection: Connection) -> None:
    """For when stored features change, which no key shows."""
    connection.execute("DELETE FROM placeprint.searches")
    count_change(connection)
