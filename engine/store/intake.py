"""Records the files that an add has read: which are new photos, and which are copies, moves or edits of known ones.

A new photo waits, unseen by any search, until `indexing` gives it a segment.
"""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from psycopg.rows import class_row

from ..answers import Located
from ..photos.tags import SOURCES
from ..vision.features import Features
from .catalogue import count_change, ids_at_paths
from .features import store_features
from .transactions import Connection, new_ids


class Change(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    UPDATED = "updated"  # moved, or given another label
    COPY = "copy"
    GONE = "gone"  # it came without features since its content was known, and another command has removed that


@dataclass(frozen=True, kw_only=True)
class Label(Located):
    source: str | None = None


@dataclass(frozen=True, kw_only=True)
class KnownFile(Label):
    """A file, with its photo's label."""

    path: str
    stamp: str
    photo_id: int
    indexed: bool


@dataclass(frozen=True, kw_only=True)
class Arrival:
    path: str
    stamp: str
    content_hash: bytes
    label: Label
    taken_at: datetime | None = None
    camera: str | None = None
    features: Features | None = None  # None if the content is known
    thumbnail: bytes = b""


def known_files(connection: Connection, paths: Collection[str]) -> dict[str, KnownFile]:
    rows = connection.cursor(row_factory=class_row(KnownFile)).execute(
        """
        SELECT f.path, stamp, f.photo_id, segment_id IS NOT NULL AS indexed, latitude, longitude, place, source
        FROM placeprint.files f
        JOIN placeprint.photos p ON p.id = f.photo_id
        JOIN placeprint.labels l ON l.photo_id = f.photo_id
        WHERE f.path = ANY(%s)
        """,
        [list(paths)],
    )
    return {row.path: row for row in rows}


def label_of_content(connection: Connection, content_hash: bytes) -> Label | None:
    """None if the library does not hold that content."""
    rows = connection.cursor(row_factory=class_row(Label)).execute(
        "SELECT latitude, longitude, place, source"
        " FROM placeprint.photos JOIN placeprint.labels ON photo_id = id WHERE content_hash = %s",
        [content_hash],
    )
    return rows.fetchone()


def record(connection: Connection, arrivals: Sequence[Arrival]) -> list[tuple[Change, int | None]]:
    """Each arrival's outcome and photo id."""
    outcomes: list[tuple[Change, int | None]] = []
    fresh: dict[int, tuple[Features, bytes]] = {}
    for arrival in arrivals:
        known = connection.execute(
            "SELECT id, path, superseded, segment_id IS NULL, latitude, longitude, place, source"
            " FROM placeprint.photos JOIN placeprint.labels ON photo_id = id WHERE content_hash = %s",
            [arrival.content_hash],
        ).fetchone()
        if known:
            photo_id, path, superseded, waiting, latitude, longitude, place, source = known
            label = Label(latitude=latitude, longitude=longitude, place=place, source=source)
            change = _reconcile(connection, arrival, photo_id, None if superseded else path, label)
            outcomes.append((Change.ADDED if waiting and change != Change.COPY else change, photo_id))
        elif arrival.features:
            photo_id = _insert(connection, arrival)
            fresh[photo_id] = arrival.features, arrival.thumbnail
            outcomes.append((Change.ADDED, photo_id))
        else:
            outcomes.append((Change.GONE, None))
            continue
        release(connection, arrival.path, unless_of=photo_id)
        connection.execute(
            "INSERT INTO placeprint.files VALUES (%s, %s, %s)"
            " ON CONFLICT (photo_id, path) DO UPDATE SET stamp = excluded.stamp",
            [photo_id, arrival.path, arrival.stamp],
        )
    store_features(connection, fresh)
    return outcomes


def release(connection: Connection, path: str, *, unless_of: int | None = None) -> None:
    """The file no longer stands for its photo. A copy takes over; without one the photo is marked for removal."""
    photo_id = ids_at_paths(connection, [path]).get(path)
    if photo_id is None or photo_id == unless_of:
        return
    connection.execute("DELETE FROM placeprint.files WHERE photo_id = %s AND path = %s", [photo_id, path])
    # With their stamps cleared, the next add reads the copies' own labels.
    copies = connection.execute("UPDATE placeprint.files SET stamp = '' WHERE photo_id = %s RETURNING path", [photo_id])
    heir = min((copy for (copy,) in copies if not _is_file(copy) or _exists(copy)), default=None)
    connection.execute(
        "UPDATE placeprint.photos SET path = %s, superseded = %s WHERE id = %s AND path = %s",
        [heir or path, heir is None, photo_id, path],
    )
    count_change(connection)


def _insert(connection: Connection, arrival: Arrival) -> int:
    [photo_id], label = new_ids(connection, 1), arrival.label
    connection.execute(
        "INSERT INTO placeprint.photos (id, content_hash, path, taken_at, camera, superseded)"
        " VALUES (%s, %s, %s, %s, %s, false)",
        [photo_id, arrival.content_hash, arrival.path, arrival.taken_at, arrival.camera],
    )
    connection.execute(
        "INSERT INTO placeprint.labels VALUES (%s, %s, %s, %s, %s)",
        [photo_id, label.latitude, label.longitude, label.place, label.source],
    )
    return photo_id


def _reconcile(connection: Connection, arrival: Arrival, photo_id: int, path: str | None, label: Label) -> Change:
    """Known content has turned up. `path` is the file that it is listed under, if any still holds it."""
    new = arrival.label
    moved = path is None or (_is_file(arrival.path) and _is_file(path) and not _exists(path))
    is_copy = path != arrival.path and not moved
    if is_copy and _corrects(connection, arrival, photo_id, label):
        # The photo is listed under the file that gave its position, so that later changes there apply too.
        connection.execute("UPDATE placeprint.photos SET path = %s WHERE id = %s", [arrival.path, photo_id])
        new, change = replace(new, place=new.place or label.place), Change.UPDATED
    elif is_copy:
        # Any other copy only fills in what the photo lacks.
        new, change = replace(label if label.position else new, place=label.place or new.place), Change.COPY
    else:
        if moved:
            # What the user gave for the photo follows it to its new path.
            given = label.source == "manifest" and new.source != "manifest"
            new = replace(label if given else new, place=new.place or label.place)
            connection.execute("DELETE FROM placeprint.files WHERE photo_id = %s AND path = %s", [photo_id, path])
            connection.execute(
                "UPDATE placeprint.photos SET path = %s, superseded = false WHERE id = %s", [arrival.path, photo_id]
            )
        change = Change.UPDATED if moved or new != label else Change.UNCHANGED
    if moved or new != label:
        connection.execute(
            "UPDATE placeprint.labels SET latitude = %s, longitude = %s, place = %s, source = %s WHERE photo_id = %s",
            [new.latitude, new.longitude, new.place, new.source, photo_id],
        )
        count_change(connection)
    return change


def _corrects(connection: Connection, copy: Arrival, photo_id: int, label: Label) -> bool:
    """Whether a copy's position replaces the photo's: its source ranks higher, or as high and has just changed."""
    if copy.label.source is None or label.source is None or copy.label.position == label.position:
        return False
    ours, theirs = SOURCES.index(copy.label.source), SOURCES.index(label.source)
    return ours < theirs or (ours == theirs and ids_at_paths(connection, [copy.path]).get(copy.path) == photo_id)


def _exists(path: str) -> bool:
    """`path` is as stored, where a byte that is not UTF-8 is an escape."""
    unescaped = re.sub(rb"\\x([89a-f][0-9a-f])", lambda escape: bytes([int(escape[1], 16)]), path.encode())
    return os.path.lexists(path.encode()) or os.path.lexists(unescaped)


def _is_file(path: str) -> bool:
    """An upload has a name and no file."""
    return path.startswith("/")
