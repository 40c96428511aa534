"""The library's photos, their labels and its settings."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from psycopg.rows import class_row

from ..core.answers import Locality, Match, Whereabouts
from .admin.citus import is_distributed
from .transactions import Connection, integers

_PHOTOS = """
    SELECT id, path, latitude, longitude, place, source, error_m, taken_at, camera, town, state, country, country_code
    FROM placeprint.photos JOIN placeprint.labels ON photo_id = id
    WHERE segment_id IS NOT NULL
"""


@dataclass(frozen=True, kw_only=True)
class Photo(Locality, Whereabouts):
    id: int
    path: str
    source: str | None  # of the position: manifest, sidecar, takeout, exif or xmp
    error_m: float | None = None  # the position's stated error
    taken_at: datetime | None
    camera: str | None

    def as_match(self, score: float, inliers: int | None = None) -> Match:
        return Match(
            id=self.id,
            path=self.path,
            latitude=self.latitude,
            longitude=self.longitude,
            place=self.place,
            score=round(score, 6),
            inliers=inliers,
        )


@dataclass(frozen=True, kw_only=True)
class LibrarySettings:
    features: str
    model: str | None
    changes: int


@dataclass(frozen=True, kw_only=True)
class LibraryStatus:
    photos: int
    bytes: int  # of tables and indexes
    places: int
    with_position: int
    waiting: int  # photos that an add has stored and not indexed yet
    words: int
    segments: int
    model: str | None


def path_text(path: str | os.PathLike[str]) -> str:
    """A path as PostgreSQL can hold it: bytes that are not UTF-8 are written as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace").replace("\0", "\\x00")


def photos_by_id(connection: Connection, photo_ids: Collection[int]) -> dict[int, Photo]:
    return {photo.id: photo for photo in select_photos(connection, "AND id = ANY(%s::bigint[])", integers(photo_ids))}


def photo_with_content(connection: Connection, collection: int, content_hash: bytes) -> Photo | None:
    condition = "AND collection_id = %s AND content_hash = %s AND NOT superseded"
    return next(select_photos(connection, condition, collection, content_hash), None)


def photos_after(connection: Connection, after_id: int, limit: int) -> list[Photo]:
    return list(
        select_photos(connection, "AND id > %s AND photo_id > %s ORDER BY id LIMIT %s", after_id, after_id, limit)
    )


def read_settings(connection: Connection) -> LibrarySettings | None:
    cursor = connection.cursor(row_factory=class_row(LibrarySettings))
    return cursor.execute("SELECT features, model, changes FROM placeprint.settings").fetchone()


def create_settings(connection: Connection, features: str, model: str | None) -> None:
    connection.execute("INSERT INTO placeprint.settings VALUES (true, %s, %s, 0)", [features, model])


def count_change(connection: Connection) -> None:
    connection.execute("UPDATE placeprint.settings SET changes = changes + 1")


def read_status(connection: Connection) -> LibraryStatus:
    def first(query: str) -> tuple[Any, ...]:
        return connection.execute(query).fetchall()[0]

    photos, places, with_position = first(f"SELECT count(*), count(DISTINCT place), count(latitude) FROM ({_PHOTOS}) p")
    settings = read_settings(connection)
    return LibraryStatus(
        photos=photos,
        bytes=_bytes(connection),
        places=places,
        with_position=with_position,
        waiting=first(
            "SELECT count(*) FROM placeprint.photos JOIN placeprint.labels ON photo_id = id WHERE segment_id IS NULL"
        )[0],
        words=first("SELECT coalesce(max(words), 0) FROM placeprint.vocabularies")[0],
        segments=first("SELECT count(*) FROM placeprint.segments")[0],
        model=settings.model if settings else None,
    )


def _bytes(connection: Connection) -> int:
    measure = "pg_total_relation_size(oid)"
    if is_distributed(connection):
        sharded = "oid IN (SELECT logicalrelid FROM pg_dist_partition)"
        measure = f"CASE WHEN {sharded} THEN citus_total_relation_size(oid) ELSE {measure} END"
    [(size,)] = connection.execute(
        f"SELECT sum({measure}) FROM pg_class WHERE relnamespace = 'placeprint'::regnamespace AND relkind = 'r'"
    )
    return int(size)


def select_photos(connection: Connection, condition: str, *parameters: object) -> Iterator[Photo]:
    return iter(connection.cursor(row_factory=class_row(Photo)).execute(_PHOTOS + condition, parameters))
