"""The history of answers."""

from collections.abc import Collection

from ..core.answers import Answer
from ..core.earth import Position
from .catalogue import path_text, photos_by_id
from .transactions import Connection, integers

_FIELDS = ("status", "latitude", "longitude", "place", "confidence", "radius_m", "reason", "evidence")


def may_record(connection: Connection) -> bool:
    """False on a standby, or for a role that may only read. Both can still locate."""
    [(allowed,)] = connection.execute(
        "SELECT has_table_privilege('placeprint.estimates', 'INSERT')"
        " AND current_setting('transaction_read_only') = 'off'"
    )
    return bool(allowed)


def record_estimate(connection: Connection, answer: Answer, method: str, question: str | None = None) -> None:
    # The history is not worth a wait for the disk on every answer.
    connection.execute("SET LOCAL synchronous_commit = off")
    connection.execute(
        f"INSERT INTO placeprint.estimates (path, method, question, {', '.join(_FIELDS)},"
        " match_ids, match_scores, match_inliers)"
        f" VALUES (%s, %s, %s, {'%s, ' * len(_FIELDS)} %s::integer[], %s::float8[], %s::integer[])",
        [
            path_text(answer.path),
            method,
            question,
            *(getattr(answer, field) for field in _FIELDS),
            *([getattr(match, field) for match in answer.matches] for field in ("id", "score", "inliers")),
        ],
    )


def recall_estimate(connection: Connection, question: str) -> Answer | None:
    """The answer that this very question got before, without its path."""
    row = connection.execute(
        f"SELECT match_ids, match_scores, match_inliers, {', '.join(_FIELDS)} FROM placeprint.estimates"
        " WHERE question = %s LIMIT 1",
        [question],
    ).fetchone()
    if row is None:
        return None
    photos = photos_by_id(connection, row[0])
    if len(photos) < len(row[0]):
        return None
    matches = tuple(
        photos[photo_id].as_match(score, inliers) for photo_id, score, inliers in zip(*row[:3], strict=True)
    )
    return Answer(matches=matches, **dict(zip(_FIELDS, row[3:], strict=True)))


def estimated_positions(connection: Connection) -> dict[str, list[Position]]:
    """What `geotag` has estimated for each path. `locate` is left out: it also answers for photos with a position."""
    positions: dict[str, list[Position]] = {}
    for path, latitude, longitude in connection.execute(
        "SELECT DISTINCT path, latitude, longitude FROM placeprint.estimates"
        " WHERE question IS NOT NULL AND latitude IS NOT NULL"
    ):
        positions.setdefault(path, []).append(Position(latitude, longitude))
    return positions


def forget_estimates(connection: Connection, photo_ids: Collection[int]) -> None:
    """Delete the answers about these photos' files, and those that list them among their matches."""
    ids = integers(photo_ids)
    files = connection.execute("SELECT path FROM placeprint.files WHERE photo_id = ANY(%s::integer[])", [ids])
    connection.execute(
        "DELETE FROM placeprint.estimates WHERE path = ANY(%s::text[])"
        " OR EXISTS (SELECT FROM unnest(match_ids) id WHERE id = ANY(%s::integer[]))",
        [[path for (path,) in files], ids],
    )
