"""Reads one file for an add, beside what the library knows of it. Threads do this side by side; it writes nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..core.earth import Position
from ..core.errors import LimitError, PhotoError
from ..photos.content import Content, read_content
from ..photos.discover import Found
from ..photos.files import MAX_SIDECAR_BYTES, read_file
from ..photos.presence import drive_of, may_exist
from ..photos.tags import Tags, read_tags
from ..photos.takeout import json_claim
from ..photos.xmp import parse_packet
from ..store.catalogue import path_text
from ..store.connection import Database
from ..store.estimates import estimated_positions
from ..store.features import load_thumbnails
from ..store.files import OUTDATED, File, KnownFile, files_of, manifest_row
from ..store.labels import Label
from ..store.photos import Held, Listing, held_photo, held_with_picture
from ..store.transactions import reading
from ..vision.features import Features
from .labels import given_part, is_beside_the_file, label_of, outlasts_unreadable_companion, repeats, with_given
from .likeness import is_same_picture, picture_hash
from .recording import Arrival

Describe = Callable[[bytes], tuple[Features, bytes]]

# PostgreSQL's index on paths takes rows of 2,704 bytes.
_MAX_PATH_BYTES = 2600
_OUTDATED_ROW = (
    "its row in the manifest was written for another picture, and is left out. "
    "If the row is right for this one, run `placeprint remove` on the file and add the manifest again"
)
_OTHER_PICTURE = "it holds another picture now, which does not get the position or place given for the earlier one"


@dataclass(frozen=True, kw_only=True)
class Task:
    found: Found
    known: KnownFile | None = None
    by_row: bool = False  # its position or place is a manifest's
    named: bool = True  # False: it lies outside this add, and only its metadata is read again


@dataclass(frozen=True, kw_only=True)
class Reading:
    task: Task
    arrival: Arrival | None = None  # None if the library has nothing to learn from it
    warnings: tuple[str, ...] = ()


def arrival_of(path: str, stamp: str, content_hash: bytes, tags: Tags) -> Arrival:
    """The file as the store records it, still without features."""
    if len(path.encode()) > _MAX_PATH_BYTES:
        raise LimitError(f"its path is longer than {_MAX_PATH_BYTES} bytes")
    return Arrival(
        file=File(path=path, stamp=stamp, problem=tags.problem),
        content_hash=content_hash,
        label=label_of(tags),
        listing=Listing(path=path, taken_at=tags.taken_at, utc_offset=tags.clock_ahead, camera=tags.camera),
    )


class Reader:
    def __init__(
        self, database: Database, collection: int, describe: Describe, by_path: Mapping[str, Sequence[Position]]
    ) -> None:
        """`by_path` holds the estimates that are not tied to a photo yet."""
        self._database = database
        self._collection = collection
        self._describe = describe
        self._by_path = by_path

    def read(self, task: Task) -> Reading:
        found, known, path = task.found, task.known, path_text(task.found.path)
        tags = read_tags(found)
        content = _Content(self._database, self._collection, read_content(found.path), self._describe)
        if known and not task.named and content.hash != known.content_hash:
            return Reading(task=task)
        row, outdated = label_of(Tags(position=found.position, place=found.place)) if task.by_row else None, False
        if row and content.is_not_the_picture_of(path, row):
            found = replace(found, position=None, place=None)
            tags, row, outdated = read_tags(found), None, True
        earlier = content.photo_with(known.content_hash) if known else content.renamed_and_edited()
        edited = earlier is not None and earlier.content_hash != content.hash
        same = earlier is not None and (not edited or content.shows(earlier, tags))
        inherited = [*self._by_path.get(path, ())]
        if earlier and edited and (same or is_beside_the_file(label_of(tags))):
            inherited += content.estimates_of(earlier)
        if tags.position and (estimates := inherited + (content.estimates_of(content.held) if content.held else [])):
            tags = read_tags(found, estimates=estimates)
        warnings = _texts(tags.problem, _OUTDATED_ROW if outdated else None)
        # Without its own stamp, the file is read and the row reported each time that the manifest is added.
        arrival = arrival_of(path, OUTDATED if outdated else found.stamp, content.hash, tags)
        file = replace(arrival.file, size=content.size, drive=path_text(drive_of(found.path)))
        arrival = replace(arrival, file=file, row=row, picture_hash=content.picture_hash, estimated=inherited)
        if earlier:
            held = earlier.label if known is None or known.labelled else Label()
            if known and same and outlasts_unreadable_companion(held, tags) and _has_unreadable_companion(found):
                return Reading(task=task, warnings=warnings)
            label = with_given(arrival.label, given_part(held))
            if same and edited:
                same_pixels = content.has_pixels_of(earlier)
                arrival = replace(arrival, label=label, edit_of=earlier.content_hash, same_pixels=same_pixels)
            elif not same and not (outdated or content.held) and label != arrival.label:
                warnings += (_OTHER_PICTURE,)
        return Reading(task=task, arrival=self._with_features(arrival, content, earlier), warnings=warnings)

    def _with_features(self, arrival: Arrival, content: _Content, earlier: Held | None) -> Arrival:
        """They are extracted for a photo with a label. Those of a picture that had to be decoded are kept too."""
        if content.held and content.held.described:
            return arrival
        takes_over = earlier and earlier.described and arrival.same_pixels and not content.held
        if earlier and takes_over and not content.has_other_files(earlier, arrival.file.path):
            return arrival
        if arrival.label.is_empty and not content.described.cache_info().currsize:
            return arrival
        features, thumbnail = content.described()
        return replace(arrival, features=features, thumbnail=thumbnail)


class _Content:
    """A file's bytes, which are decoded once at most, and not at all if the library holds their features."""

    def __init__(self, database: Database, collection: int, content: Content, describe: Describe) -> None:
        self._database = database
        self._collection = collection
        self.size = content.size
        self.hash = content.hash
        self.picture_hash = picture_hash(content.still)
        self.described = cache(lambda: describe(content.picture()))
        self.held: Held | None = None
        self.held = self.photo_with(self.hash)

    def photo_with(self, content_hash: bytes) -> Held | None:
        if self.held and content_hash == self.hash:
            return self.held
        with reading(self._database) as connection:
            return held_photo(connection, self._collection, content_hash)

    def renamed_and_edited(self) -> Held | None:
        """The photo with this very picture, if only one has lost all its files."""
        if self.held or self.picture_hash is None:
            return None
        with reading(self._database) as connection:
            alike = held_with_picture(connection, self._collection, self.picture_hash)
            present = files_of(connection, [photo.id for photo in alike]) if alike else []
        kept = {file.photo_id for file in present if may_exist(file.path, file.drive)}
        lost = [photo for photo in alike if photo.id not in kept]
        return lost[0] if len(lost) == 1 else None

    def has_other_files(self, photo: Held, path: str) -> bool:
        with reading(self._database) as connection:
            return any(
                each.path != path and may_exist(each.path, each.drive) for each in files_of(connection, [photo.id])
            )

    def estimates_of(self, photo: Held) -> list[Position]:
        with reading(self._database) as connection:
            return estimated_positions(connection, photo.id)

    def is_not_the_picture_of(self, path: str, row: Label) -> bool:
        """Whether this very row has labelled another picture under the file's name."""
        with reading(self._database) as connection:
            earlier = manifest_row(connection, self._collection, path)
        if earlier is None or earlier.content_hash == self.hash or not repeats(row, earlier):
            return False
        photo = self.photo_with(earlier.content_hash)
        return photo is None or not self.shows(photo)

    def shows(self, photo: Held, tags: Tags | None = None) -> bool:
        if self._has_hash_of(photo):
            return True
        if photo.described:
            return is_same_picture(self._thumbnail(self.held), self._thumbnail(photo))
        # Nothing is kept of its picture, but a camera takes one picture at a time.
        listing = photo.listing
        return bool(tags and tags.taken_at and (tags.taken_at, tags.camera) == (listing.taken_at, listing.camera))

    def has_pixels_of(self, photo: Held) -> bool:
        """For a photo that it shows: whether all that is kept of that photo's picture holds for this one."""
        return self._has_hash_of(photo) or not photo.described or self._thumbnail(self.held) == self._thumbnail(photo)

    def _has_hash_of(self, photo: Held) -> bool:
        return self.picture_hash is not None and self.picture_hash == photo.picture_hash

    def _thumbnail(self, photo: Held | None) -> bytes:
        if photo is None or not photo.described:
            return self.described()[1]
        with reading(self._database) as connection:
            return load_thumbnails(connection, [photo.id]).get(photo.id, b"")


def _has_unreadable_companion(found: Found) -> bool:
    try:
        for sidecar in found.sidecars or ():
            parse_packet(read_file(sidecar, MAX_SIDECAR_BYTES))
        for takeout in found.takeout or ():
            json_claim(found.path, takeout)
    except PhotoError:
        return True
    return False


def _texts(*texts: str | None) -> tuple[str, ...]:
    return tuple(filter(None, texts))
