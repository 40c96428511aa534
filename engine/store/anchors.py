"""What geotagging asks of the library's labels."""

from collections.abc import Collection

from .catalogue import Photo, select_photos
from .transactions import Connection


def anchors_of(connection: Connection, collection: int, cameras: Collection[str]) -> list[Photo]:
    """These cameras' photos that have both a time and a position."""
    condition = "AND collection_id = %s AND camera = ANY(%s) AND taken_at IS NOT NULL AND latitude IS NOT NULL"
    return list(select_photos(connection, condition, collection, list(cameras)))
