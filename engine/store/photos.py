"""The row of each photo seen, with or without a label. A labelled one is unseen by any search until it is indexed."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from .labels import Label
from .transactions import Connection, new_ids

DEFAULT_COLLECTION = 0


@dataclass(frozen=True, kw_only=True)
class Listing:
    """The file that a photo is listed under, and what that file says of it."""

    path: str | None  # None if no file holds the photo any more
    taken_at: datetime | None = None
    utc_offset: timedelta | None = None
    camera: str | None = None


@dataclass(frozen=True, kw_only=True)
class Held:
    """A photo of the catalogue."""

    id: int
    content_hash: bytes
    picture_hash: bytes | None
    listing: Listing
    label: Label  # may be empty
    described: bool  # its features are stored
    indexed: bool


def held_photo(connection: Connection, collection: int, content_hash: bytes) -> Held | None:
    return next(iter(_select(connection, "collection_id = %s AND content_hash = %s", collection, content_hash)), None)


def held_by_id(connection: Connection, photo_id: int) -> Held | None:
    return next(iter(_select(connection, "id = %s", photo_id)), None)


def held_with_picture(connection: Connection, collection: int, picture_hash: bytes) -> list[Held]:
    return _select(connection, "collection_id = %s AND picture_hash = %s", collection, picture_hash)


def insert_photo(
    connection: Connection, collection: int, content_hash: bytes, picture_hash: bytes | None, listing: Listing
) -> int:
    [photo_id] = new_ids(connection, 1)
    connection.execute(
        "INSERT INTO placeprint.photos"
        " (id, collection_id, content_hash, picture_hash, path, taken_at, utc_offset, camera, superseded)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s, false)",
        [photo_id, collection, content_hash, picture_hash, *vars(listing).values()],
    )
    return photo_id


def set_content(connection: Connection, photo_id: int, content_hash: bytes, picture_hash: bytes | None) -> None:
    query = "UPDATE placeprint.photos SET content_hash = %s, picture_hash = %s WHERE id = %s"
    connection.execute(query, [content_hash, picture_hash, photo_id])


def set_listing(connection: Connection, photo_id: int, listing: Listing) -> None:
    connection.execute(
        "UPDATE placeprint.photos SET path = %s, taken_at = %s, utc_offset = %s, camera = %s, superseded = false"
        " WHERE id = %s",
        [*vars(listing).values(), photo_id],
    )


def replace_path(connection: Connection, photo_id: int, old: str, new: str) -> bool:
    """False if the photo is not listed under `old`."""
    query = "UPDATE placeprint.photos SET path = %s WHERE id = %s AND path = %s"
    return bool(connection.execute(query, [new, photo_id, old]).rowcount)


def supersede(connection: Connection, photo_id: int) -> None:
    """Mark it for removal. A file that turns up with its content before the index is next updated takes it back."""
    connection.execute("UPDATE placeprint.photos SET superseded = true WHERE id = %s", [photo_id])


def copy_decision(connection: Connection, photo_id: int, to_id: int) -> None:
    """A decision that the other photo has of its own stays."""
    connection.execute(
        "INSERT INTO placeprint.decisions SELECT %s, decision, latitude, longitude, radius_m, decided_at,"
        " town, state, country, country_code FROM placeprint.decisions WHERE photo_id = %s ON CONFLICT DO NOTHING",
        [to_id, photo_id],
    )


def _select(connection: Connection, condition: str, *parameters: object) -> list[Held]:
    rows = connection.execute(
        "SELECT id, content_hash, picture_hash, f.photo_id IS NOT NULL, segment_id IS NOT NULL,"
        " CASE WHEN NOT superseded THEN path END, taken_at, utc_offset, camera,"
        " latitude, longitude, place, source, error_m"
        " FROM placeprint.photos LEFT JOIN placeprint.labels l ON l.photo_id = id"
        f" LEFT JOIN placeprint.features f ON f.photo_id = id WHERE {condition} ORDER BY id",
        parameters,
    )
    return [
        Held(
            id=row[0],
            content_hash=row[1],
            picture_hash=row[2],
            described=row[3],
            indexed=row[4],
            listing=Listing(path=row[5], taken_at=row[6], utc_offset=row[7], camera=row[8]),
            label=Label(latitude=row[9], longitude=row[10], place=row[11], source=row[12], error_m=row[13]),
        )
        for row in rows
    ]
