"""Records the files that an add has read: which are new photos, and which are copies, moves or edits of known ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ..core.earth import Position
from ..photos.presence import exists, is_file, may_exist
from ..store import estimates, files, photos
from ..store.catalogue import count_change
from ..store.features import store_features
from ..store.files import File, KnownFile
from ..store.labels import Label, write_label
from ..store.photos import Held, Listing
from ..store.transactions import Connection
from ..vision.features import Features
from .departures import release, unlabel
from .labels import Role, rule


class Change(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    UPDATED = "updated"  # moved, edited, or given another label
    COPY = "copy"
    UNLABELLED = "unlabelled"  # it has neither position nor place, so it is in the catalogue and is no evidence
    GONE = "gone"  # it came without features since its content was known, and another command has removed that


@dataclass(frozen=True, kw_only=True)
class Arrival:
    file: File
    content_hash: bytes
    label: Label  # may be empty
    listing: Listing
    picture_hash: bytes | None = None
    row: Label | None = None  # the manifest's row that went into the label
    edit_of: bytes | None = None  # the hash of the file's earlier content, if that was the same picture
    same_pixels: bool = False  # as before that edit, so that the photo keeps its id and features
    estimated: Sequence[Position] = ()  # earlier estimates that its photo does not have yet
    features: Features | None = None  # None if they are stored, or not needed yet
    thumbnail: bytes = b""


def record(connection: Connection, collection: int, arrivals: Sequence[Arrival]) -> list[Change]:
    changes, fresh = [], {}
    for arrival in arrivals:
        change, photo_id, described = _record(connection, collection, arrival)
        changes.append(change)
        if photo_id and arrival.features and not described:
            fresh[photo_id] = arrival.features, arrival.thumbnail
    store_features(connection, fresh)
    return changes


def _record(connection: Connection, collection: int, arrival: Arrival) -> tuple[Change, int | None, bool]:
    """The outcome, the photo's id, and whether its features are stored."""
    path = arrival.file.path
    file = files.files_at(connection, collection, [path]).get(path)
    held, edited = photos.held_photo(connection, collection, arrival.content_hash), False
    earlier = photos.held_photo(connection, collection, arrival.edit_of) if arrival.edit_of else None
    if earlier:
        edited = not held and arrival.same_pixels and _take_edit(connection, earlier, arrival)
        files.follow_edit(connection, collection, earlier.content_hash, arrival.content_hash, None if edited else path)
        if edited:
            held = photos.held_photo(connection, collection, arrival.content_hash)
    described = bool(held and held.described)
    if not (arrival.label.is_empty or arrival.features or described):
        return Change.GONE, None, False
    if file and (held is None or held.id != file.photo_id):
        release(connection, file)
        file = None
    if held:
        change, photo_id = _reconcile(connection, arrival, held, file), held.id
        if edited and change == Change.UNCHANGED:
            change = Change.UPDATED
        if not held.indexed and change in (Change.UNCHANGED, Change.UPDATED):
            change = Change.ADDED
    else:
        change, photo_id = _insert(connection, collection, arrival)
    if earlier and not edited:
        photos.copy_decision(connection, earlier.id, photo_id)
    if arrival.estimated:
        estimates.add_estimated_positions(connection, photo_id, arrival.estimated)
        estimates.forget_positions_by_path(connection, collection, path)
    if arrival.row:
        files.keep_manifest_row(connection, collection, path, arrival.row, arrival.content_hash)
    return change, photo_id, described


def _take_edit(connection: Connection, photo: Held, arrival: Arrival) -> bool:
    """Give the photo its new content, unless a copy still holds the old."""
    copies = [each for each in files.files_of(connection, [photo.id]) if each.path != arrival.file.path]
    if any(may_exist(copy.path, copy.drive) for copy in copies):
        return False
    for copy in copies:
        files.delete_file(connection, copy)
    photos.set_content(connection, photo.id, arrival.content_hash, arrival.picture_hash)
    photos.set_listing(connection, photo.id, replace(photo.listing, path=arrival.file.path))
    return True


def _insert(connection: Connection, collection: int, arrival: Arrival) -> tuple[Change, int]:
    photo_id = photos.insert_photo(connection, collection, arrival.content_hash, arrival.picture_hash, arrival.listing)
    files.write_file(connection, photo_id, arrival.file, labelled=not arrival.label.is_empty)
    if arrival.label.is_empty:
        return Change.UNLABELLED, photo_id
    write_label(connection, photo_id, arrival.label)
    return Change.ADDED, photo_id


def _reconcile(connection: Connection, arrival: Arrival, held: Held, file: KnownFile | None) -> Change:
    """Known content has turned up. `file` is its row, if it was there before."""
    path, listed_path = arrival.file.path, held.listing.path
    moved = listed_path is None or (is_file(path) and is_file(listed_path) and not exists(listed_path))
    if moved or listed_path == path:
        role = Role.LISTED
    else:
        role = Role.CHANGED_COPY if file and file.labelled and file.stamp != files.UNREAD else Role.COPY
    was_labelled = bool(file and file.labelled)
    ruling = rule(held.label, arrival.label, role, was_labelled=was_labelled, edited=arrival.edit_of is not None)
    label, listed = ruling.label, ruling.listed
    others = [each for each in files.files_of(connection, [held.id]) if each.path != path]
    if not (ruling.labelled or label.is_empty):
        # The label lasts while another file gives it. One that has gone gives it until it is pruned.
        givers = [each for each in others if each.labelled and (not was_labelled or may_exist(each.path, each.drive))]
        if listed_path is None or not givers:
            label, listed = Label(), role is Role.LISTED
        elif file and was_labelled:
            release(connection, file)
            return _reconcile(connection, arrival, photos.held_by_id(connection, held.id) or held, None)
    if moved and listed:
        # A file on an unplugged drive may well be a copy, and not this one's earlier name.
        for old in (each for each in others if each.path == listed_path and not may_exist(each.path, each.drive)):
            files.delete_file(connection, old)
    files.write_file(connection, held.id, arrival.file, labelled=ruling.labelled)
    if held.picture_hash != arrival.picture_hash:
        photos.set_content(connection, held.id, arrival.content_hash, arrival.picture_hash)
    if listed and arrival.listing != held.listing:
        photos.set_listing(connection, held.id, arrival.listing)
    if not ruling.labelled:
        if label != held.label:
            unlabel(connection, held.id)
        return Change.UNLABELLED
    # A zone changes no answer, and placeprint 0.1.0 stored none.
    relisted = listed and replace(arrival.listing, utc_offset=held.listing.utc_offset) != held.listing
    if not relisted and label == held.label:
        return Change.UNCHANGED if listed or was_labelled else Change.COPY
    write_label(connection, held.id, label)
    count_change(connection)
    return Change.UPDATED if listed else Change.COPY
