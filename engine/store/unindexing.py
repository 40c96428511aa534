"""Takes photos out of the index, or out of the library. Callers hold the writers' lock.

Upkeep that is under way has locked the terms, regions and codes that it replaces, and their rows in `photos`. To wait
for those would be to wait for all of it. So they are left, where no search looks, and the upkeep deletes them.
"""

from collections import defaultdict
from collections.abc import Collection

from .catalogue import count_change
from .estimates import forget_estimates
from .segments import list_segments, prune_segment
from .transactions import Connection, integers, try_upkeep_lock
from .vocabularies import drop_vocabulary

ENTRY_TABLES = ("terms", "regions", "codes")

_AMONG = "= ANY(%s::bigint[])"


def photo_ids_where(connection: Connection, condition: str, *parameters: object) -> list[int]:
    rows = connection.execute(f"SELECT id FROM placeprint.photos WHERE {condition}", parameters)
    return sorted(photo_id for (photo_id,) in rows)


def delete_photos(connection: Connection, photo_ids: Collection[int]) -> int:
    """Returns how many there were. It trains nothing, and waits for no upkeep."""
    found = photo_ids_where(connection, f"id {_AMONG} AND content_hash <> ''", integers(photo_ids))
    # An interrupted add may have left a file's earlier content, which no path leads to any more.
    doomed = sorted({*found, *photo_ids_where(connection, "superseded")})
    if not doomed:
        return 0
    prune_postings(connection, doomed)
    forget_estimates(connection, doomed)
    if try_upkeep_lock(connection):
        connection.execute(f"DELETE FROM placeprint.photos WHERE id {_AMONG}", [integers(doomed)])
        if not list_segments(connection):
            drop_vocabulary(connection)
    else:
        _hollow_out(connection, doomed)
    return len(found)


def unindex(connection: Connection, photo_ids: Collection[int]) -> None:
    """Take the photos out of the index. They keep their features, and those with a label wait to be indexed again."""
    if photo_ids:
        prune_postings(connection, photo_ids)
        if try_upkeep_lock(connection):
            delete_entries(connection, photo_ids)


def sweep(connection: Connection) -> None:
    """Leave nothing in the index but labelled photos. The caller holds the upkeep's lock too."""
    delete_photos(connection, ())
    unindex(connection, photo_ids_where(connection, f"segment_id IS NOT NULL AND NOT {has_row('labels')}"))
    delete_entries(connection, photo_ids_where(connection, f"segment_id IS NULL AND {has_row('terms')}"))


def delete_entries(connection: Connection, photo_ids: Collection[int]) -> None:
    """Delete the photos' terms, regions and codes."""
    for table in ENTRY_TABLES:
        # On Citus even a DELETE that finds nothing would wait for another's.
        if held := photo_ids_where(connection, f"id {_AMONG} AND {has_row(table)}", integers(photo_ids)):
            connection.execute(f"DELETE FROM placeprint.{table} WHERE photo_id {_AMONG}", [integers(held)])


def has_row(table: str) -> str:
    """A condition on `photos`."""
    return f"EXISTS (SELECT FROM placeprint.{table} WHERE photo_id = id)"


def prune_postings(connection: Connection, photo_ids: Collection[int]) -> None:
    ids, by_segment = [integers(photo_ids)], defaultdict(list)
    query = f"SELECT id, segment_id FROM placeprint.photos WHERE id {_AMONG}"
    for photo_id, segment_id in connection.execute(query, ids):
        by_segment[segment_id].append(photo_id)
    for segment in list_segments(connection):
        if segment.id in by_segment:
            prune_segment(connection, segment, by_segment[segment.id])
    connection.execute(f"UPDATE placeprint.photos SET segment_id = NULL WHERE id {_AMONG}", ids)
    count_change(connection)


def _hollow_out(connection: Connection, photo_ids: Collection[int]) -> None:
    """Delete all that the upkeep has not locked. No file and no content leads to the row that stays."""
    from .tables import metadata  # Slow to import, and no search needs it.

    ids = [integers(photo_ids)]
    for table in reversed(metadata.sorted_tables):
        if "photo_id" in table.columns and table.name not in ENTRY_TABLES:
            connection.execute(f"DELETE FROM {table.fullname} WHERE photo_id {_AMONG}", ids)
    connection.execute(
        "UPDATE placeprint.photos SET superseded = true, content_hash = '', path = '', taken_at = NULL,"
        f" camera = NULL, utc_offset = NULL, picture_hash = NULL WHERE id {_AMONG}",
        ids,
    )
