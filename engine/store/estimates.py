"""Each photo's current estimate, the positions ever estimated for it, and the history of answers."""

from collections.abc import Collection, Iterable

from ..core.answers import Answer
from ..core.earth import Position
from .answer_rows import COLUMNS, MATCH_IDS, NAMES, PLACEHOLDERS, answer_of, row_of
from .catalogue import path_text, photos_by_id
from .transactions import Connection, integers

# The history holds the newest answers: so many about one photo or path, among so many in a collection.
HISTORY_OF_ONE = 20
HISTORY_OF_ALL = 1_000_000

_LISTS_ONE = "EXISTS (SELECT FROM unnest(match_ids) id WHERE id = ANY(%s::integer[]))"


def may_record(connection: Connection) -> bool:
    """False on a standby, or for a role that may only read. Both can still locate."""
    [(allowed,)] = connection.execute(
        "SELECT has_table_privilege('placeprint.estimates', 'INSERT')"
        " AND has_table_privilege('placeprint.estimates', 'DELETE')"
        " AND current_setting('transaction_read_only') = 'off'"
    )
    return bool(allowed)


def commit_without_waiting(connection: Connection) -> None:
    """The history is not worth a wait for the disk on every answer."""
    connection.execute("SET LOCAL synchronous_commit = off")


def add_to_history(
    connection: Connection, collection: int, answer: Answer, method: str, photo_id: int | None = None
) -> None:
    """Unless it is the last answer about that photo, or that path, again. Its matches may have changed."""
    path, row = path_text(answer.path), row_of(answer)
    about, key = ("photo_id = %s", photo_id) if photo_id else ("path = %s AND photo_id IS NULL", path)
    earlier = connection.execute(
        f"SELECT id, method, {NAMES} FROM placeprint.estimates WHERE collection_id = %s AND {about} ORDER BY id DESC",
        [collection, key],
    ).fetchall()
    if next((each[2:][:MATCH_IDS] for each in earlier if each[1] == method), None) == row[:MATCH_IDS]:
        return
    [(newest,)] = connection.execute(
        f"INSERT INTO placeprint.estimates (collection_id, photo_id, path, method, {NAMES})"
        f" VALUES (%s, %s, %s, %s, {PLACEHOLDERS}) RETURNING id",
        [collection, photo_id, path, method, *row],
    )
    connection.execute(
        "DELETE FROM placeprint.estimates WHERE collection_id = %s AND (id = ANY(%s::bigint[]) OR id <= %s)",
        [collection, integers(each[0] for each in earlier[HISTORY_OF_ONE - 1 :]), newest - HISTORY_OF_ALL],
    )


def current_estimates(connection: Connection, photo_ids: Collection[int]) -> dict[int, Answer | None]:
    """Without their paths."""
    query = f"SELECT photo_id, {NAMES} FROM placeprint.current_estimates WHERE photo_id = ANY(%s::integer[])"
    rows = {row[0]: row[1:] for row in connection.execute(query, [integers(photo_ids)])}
    photos = photos_by_id(connection, {each for row in rows.values() for each in row[MATCH_IDS]})
    return {photo_id: answer_of(row, photos) for photo_id, row in rows.items()}


def set_current_estimate(connection: Connection, photo_id: int, answer: Answer) -> None:
    connection.execute(
        f"INSERT INTO placeprint.current_estimates (photo_id, {NAMES}) VALUES (%s, {PLACEHOLDERS})"
        " ON CONFLICT (photo_id) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in ("estimated_at", *COLUMNS)),
        [photo_id, *row_of(answer)],
    )


def estimated_positions(connection: Connection, photo_id: int) -> list[Position]:
    """All that `geotag` has given it. `locate` is left out: it also answers for photos with a position."""
    query = "SELECT latitude, longitude FROM placeprint.estimated_positions WHERE photo_id = %s"
    return [Position(*row) for row in connection.execute(query, [photo_id])]


def add_estimated_positions(connection: Connection, photo_id: int, positions: Iterable[Position]) -> None:
    for position in positions:
        connection.execute(
            "INSERT INTO placeprint.estimated_positions VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
            # Ten centimetres, so that answers which barely move add no rows.
            [photo_id, round(position.latitude, 6), round(position.longitude, 6)],
        )


def positions_by_path(connection: Connection, collection: int) -> dict[str, list[Position]]:
    """What placeprint 0.1.0 estimated for the files that have not been read since."""
    positions: dict[str, list[Position]] = {}
    query = "SELECT path, latitude, longitude FROM placeprint.estimated_paths WHERE collection_id = %s"
    for path, latitude, longitude in connection.execute(query, [collection]):
        positions.setdefault(path, []).append(Position(latitude, longitude))
    return positions


def forget_positions_by_path(connection: Connection, collection: int, path: str) -> None:
    query = "DELETE FROM placeprint.estimated_paths WHERE collection_id = %s AND path = %s"
    connection.execute(query, [collection, path])


def forget_estimates(connection: Connection, photo_ids: Collection[int]) -> None:
    """Delete the answers about these photos and their files, and those that list them among their matches."""
    ids = integers(photo_ids)
    files = connection.execute(
        "SELECT collection_id, array_agg(f.path) FROM placeprint.files f JOIN placeprint.photos ON id = photo_id"
        " WHERE id = ANY(%s::integer[]) GROUP BY 1",
        [ids],
    )
    for row in files.fetchall():
        connection.execute("DELETE FROM placeprint.estimates WHERE collection_id = %s AND path = ANY(%s)", row)
    connection.execute("DELETE FROM placeprint.estimates WHERE photo_id = ANY(%s::integer[])", [ids])
    forget_matches(connection, photo_ids)


def forget_matches(connection: Connection, photo_ids: Collection[int]) -> None:
    """Delete the answers that list these photos among their matches, since they tell where those were taken."""
    for table in ("estimates", "current_estimates", "searches"):
        connection.execute(f"DELETE FROM placeprint.{table} WHERE {_LISTS_ONE}", [integers(photo_ids)])
