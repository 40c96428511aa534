"""Stores each photo's label. The rules on which label it has are in library.labels."""

from dataclasses import dataclass

from ..core.answers import Whereabouts
from .transactions import Connection


@dataclass(frozen=True, kw_only=True)
class Label(Whereabouts):
    source: str | None = None  # of the position
    error_m: float | None = None  # the position's stated error

    @property
    def is_empty(self) -> bool:
        return self.position is None and self.place is None


def write_label(connection: Connection, photo_id: int, label: Label) -> None:
    connection.execute(
        "INSERT INTO placeprint.labels (photo_id, latitude, longitude, place, source, error_m)"
        " VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (photo_id) DO UPDATE SET latitude = excluded.latitude,"
        " longitude = excluded.longitude, place = excluded.place, source = excluded.source, error_m = excluded.error_m",
        [photo_id, label.latitude, label.longitude, label.place, label.source, label.error_m],
    )


def delete_label(connection: Connection, photo_id: int) -> None:
    """The photo stays in the catalogue, and none of its files gives it a label any more."""
    connection.execute("DELETE FROM placeprint.labels WHERE photo_id = %s", [photo_id])
    connection.execute("UPDATE placeprint.files SET labelled = false WHERE photo_id = %s", [photo_id])
