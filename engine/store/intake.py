"""Records the files that an add has read: which are new photos, and which are copies, moves or edits of known ones.

A new photo waits, unseen by any search, until `indexing` gives it a segment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from ..photos.labels import Label, Role, corrects, relabelled, with_given
from ..photos.presence import exists, is_file, may_exist
from ..vision.features import Features
from . import files
from .catalogue import count_change
from .features import store_features
from .files import KnownFile
from .transactions import Connection, new_ids

__all__ = ["Arrival", "Change", "Held", "Label", "held_photo", "record"]


class Change(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    UPDATED = "updated"  # moved, edited, or given another label
    COPY = "copy"
    UNLABELLED = "unlabelled"  # it has neither position nor place, so it is not in the library
    GONE = "gone"  # it came without features since its content was known, and another command has removed that


@dataclass(frozen=True, kw_only=True)
class Held:
    """A photo of the library, indexed or not."""

    id: int
    path: str | None  # the file that it is listed under, if any still holds it
    waiting: bool
    label: Label
    taken_at: datetime | None
    camera: str | None


@dataclass(frozen=True, kw_only=True)
class Arrival:
    path: str
    stamp: str
    content_hash: bytes
    label: Label  # may be empty
    size: int | None = None
    drive: str | None = None
    taken_at: datetime | None = None
    camera: str | None = None
    row: Label | None = None  # the manifest's row that went into the label
    edit_of: bytes | None = None  # the hash of the file's earlier content, if that was the same picture
    same_pixels: bool = False  # as before that edit, so that the photo keeps its id and features
    features: Features | None = None  # None if the content is known
    thumbnail: bytes = b""


def held_photo(connection: Connection, content_hash: bytes) -> Held | None:
    row = connection.execute(
        "SELECT id, CASE WHEN NOT superseded THEN path END, segment_id IS NULL, taken_at, camera,"
        " latitude, longitude, place, source, error_m"
        " FROM placeprint.photos JOIN placeprint.labels ON photo_id = id WHERE content_hash = %s",
        [content_hash],
    ).fetchone()
    if row is None:
        return None
    photo_id, path, waiting, taken_at, camera, latitude, longitude, place, source, error_m = row
    label = Label(latitude=latitude, longitude=longitude, place=place, source=source, error_m=error_m)
    return Held(id=photo_id, path=path, waiting=waiting, label=label, taken_at=taken_at, camera=camera)


def record(connection: Connection, arrivals: Sequence[Arrival]) -> list[tuple[Change, int | None]]:
    """Each arrival's outcome and photo id."""
    outcomes = [_record(connection, arrival) for arrival in arrivals]
    fresh = {
        photo_id: (arrival.features, arrival.thumbnail)
        for arrival, (_, photo_id, is_new) in zip(arrivals, outcomes, strict=True)
        if is_new and photo_id and arrival.features
    }
    store_features(connection, fresh)
    return [(change, photo_id) for change, photo_id, _ in outcomes]


def _record(connection: Connection, arrival: Arrival) -> tuple[Change, int | None, bool]:
    """The outcome, the photo's id, and whether the photo is new."""
    file = files.files_at(connection, [arrival.path]).get(arrival.path)
    held, edited = held_photo(connection, arrival.content_hash), False
    if file and file.content_hash == arrival.edit_of:
        edited = not held and arrival.same_pixels and _take_edit(connection, file, arrival.content_hash)
        files.follow_edit(connection, file, arrival.content_hash, whole_photo=edited)
        if edited:
            held = held_photo(connection, arrival.content_hash)
    if file and (held is None or held.id != file.photo_id):
        files.release(connection, file)
        file = None
    if held:
        change, photo_id = _reconcile(connection, arrival, held, file), held.id
        if edited and change == Change.UNCHANGED:
            change = Change.UPDATED
        if held.waiting and change in (Change.UNCHANGED, Change.UPDATED):
            change = Change.ADDED
    elif arrival.label.is_empty:
        return Change.UNLABELLED, None, False
    elif arrival.features:
        change, photo_id = Change.ADDED, _insert(connection, arrival)
    else:
        return Change.GONE, None, False
    if change == Change.UNLABELLED:
        return change, None, False
    connection.execute(
        "INSERT INTO placeprint.files (photo_id, path, stamp, size, drive) VALUES (%s, %s, %s, %s, %s)"
        " ON CONFLICT (photo_id, path)"
        " DO UPDATE SET stamp = excluded.stamp, size = excluded.size, drive = excluded.drive, missing = false",
        [photo_id, arrival.path, arrival.stamp, arrival.size, arrival.drive],
    )
    if arrival.row:
        files.keep_manifest_row(connection, arrival.path, arrival.row, arrival.content_hash)
    return change, photo_id, held is None


def _take_edit(connection: Connection, file: KnownFile, content_hash: bytes) -> bool:
    """Give the file's photo its new content, unless a copy still holds the old."""
    copies = [each for each in files.files_of(connection, [file.photo_id]) if each.path != file.path]
    if any(may_exist(copy.path, copy.drive) for copy in copies):
        return False
    for copy in copies:
        files.delete_file(connection, copy.photo_id, copy.path)
    query = "UPDATE placeprint.photos SET content_hash = %s, path = %s, superseded = false WHERE id = %s"
    connection.execute(query, [content_hash, file.path, file.photo_id])
    return True


def _insert(connection: Connection, arrival: Arrival) -> int:
    [photo_id] = new_ids(connection, 1)
    connection.execute(
        "INSERT INTO placeprint.photos (id, content_hash, path, taken_at, camera, superseded)"
        " VALUES (%s, %s, %s, %s, %s, false)",
        [photo_id, arrival.content_hash, arrival.path, arrival.taken_at, arrival.camera],
    )
    _write_label(connection, photo_id, arrival.label)
    return photo_id


def _reconcile(connection: Connection, arrival: Arrival, held: Held, file: KnownFile | None) -> Change:
    """Known content has turned up. `file` is its row, if it was there before."""
    moved = held.path is None or (is_file(arrival.path) and is_file(held.path) and not exists(held.path))
    if moved or held.path == arrival.path:
        role = Role.LISTED
    else:
        role = Role.CHANGED_COPY if file and file.stamp != files.UNREAD else Role.COPY
    label = relabelled(held.label, arrival.label, role)
    if label.is_empty and held.label.is_in_the_bytes and arrival.edit_of is None:
        # The bytes are unchanged and their position is doubted now, so no copy of them can vouch for it.
        connection.execute("UPDATE placeprint.photos SET superseded = true WHERE id = %s", [held.id])
        connection.execute("DELETE FROM placeprint.files WHERE photo_id = %s", [held.id])
        return Change.UNLABELLED
    if with_given(arrival.label, held.label).is_empty:
        if file:
            files.release(connection, file)
        return Change.UNLABELLED
    if moved and held.path:
        # A file on an unplugged drive may well be a copy, and not this one's earlier name.
        for old in files.files_at(connection, [held.path]).values():
            if not may_exist(old.path, old.drive):
                files.delete_file(connection, held.id, old.path)
    # The photo is listed under the file that gave its position, so that later changes there apply too.
    listed = role is Role.LISTED or corrects(arrival.label, held.label, role)
    listing = arrival.path, arrival.taken_at, arrival.camera
    if relisted := listed and listing != (held.path, held.taken_at, held.camera):
        connection.execute(
            "UPDATE placeprint.photos SET path = %s, taken_at = %s, camera = %s, superseded = false WHERE id = %s",
            [*listing, held.id],
        )
    if not relisted and label == held.label:
        return Change.UNCHANGED if listed or file else Change.COPY
    _write_label(connection, held.id, label)
    count_change(connection)
    return Change.UPDATED if listed else Change.COPY


def _write_label(connection: Connection, photo_id: int, label: Label) -> None:
    connection.execute(
        "INSERT INTO placeprint.labels (photo_id, latitude, longitude, place, source, error_m)"
        " VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (photo_id) DO UPDATE SET latitude = excluded.latitude,"
        " longitude = excluded.longitude, place = excluded.place, source = excluded.source, error_m = excluded.error_m",
        [photo_id, label.latitude, label.longitude, label.place, label.source, label.error_m],
    )
