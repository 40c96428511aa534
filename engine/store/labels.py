"""Stores each photo's label. The rules on which label it has are in library.labels."""

from dataclasses import asdict, dataclass

from ..core.answers import Whereabouts
from ..gazetteer.towns import locality_at
from .transactions import Connection


@dataclass(frozen=True, kw_only=True)
class Label(Whereabouts):
    source: str | None = None  # of the position
    error_m: float | None = None  # the position's stated error

    @property
    def is_empty(self) -> bool:
        return self.position is None and self.place is None


def write_label(connection: Connection, photo_id: int, label: Label) -> None:
    row = asdict(label) | asdict(locality_at(label.position))
    connection.execute(
        f"INSERT INTO placeprint.labels (photo_id, {', '.join(row)}) VALUES (%s{', %s' * len(row)})"
        " ON CONFLICT (photo_id) DO UPDATE SET " + ", ".join(f"{column} = excluded.{column}" for column in row),
        [photo_id, *row.values()],
    )


def delete_label(connection: Connection, photo_id: int) -> None:
    """The photo stays in the catalogue, and none of its files gives it a label any more."""
    connection.execute("DELETE FROM placeprint.labels WHERE photo_id = %s", [photo_id])
    connection.execute("UPDATE placeprint.files SET labelled = false WHERE photo_id = %s", [photo_id])
