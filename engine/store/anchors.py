"""What geotagging asks of the library's labels."""

from collections.abc import Collection

from .catalogue import Photo, select_photos
from .transactions import Connection


def anchors_of(connection: Connection, cameras: Collection[str]) -> list[Photo]:
    """These cameras' photos that have both a time and a position."""
    condition = "AND camera = ANY(%s) AND taken_at IS NOT NULL AND latitude IS NOT NULL"
    return list(select_photos(connection, condition, list(cameras)))


def files_with_place_only(connection: Connection) -> dict[str, int]:
    """The photo's id for each file whose photo has a place and no position."""
    query = "SELECT path, photo_id FROM placeprint.files JOIN placeprint.labels USING (photo_id) WHERE latitude IS NULL"
    return dict(connection.execute(query).fetchall())
