"""Reads one file for an add, beside what the library knows of it. Threads do this side by side; it writes nothing."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache

from ..core.earth import Position
from ..core.errors import LimitError, PhotoError
from ..photos.decode import read_photo
from ..photos.discover import Found
from ..photos.files import MAX_SIDECAR_BYTES, cause, read_file
from ..photos.labels import Label, given_part, repeats, with_given
from ..photos.presence import drive_of
from ..photos.tags import Tags, read_tags
from ..photos.takeout import json_claim
from ..photos.xmp import parse_packet
from ..store.catalogue import path_text
from ..store.connection import Database
from ..store.features import load_thumbnails
from ..store.files import OUTDATED, KnownFile, manifest_row
from ..store.intake import Arrival, Held, held_photo
from ..store.transactions import reading
from ..vision.features import Features
from .likeness import is_same_picture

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
    label = Label.of(tags)
    return Arrival(
        path=path, stamp=stamp, content_hash=content_hash, label=label, taken_at=tags.taken_at, camera=tags.camera
    )


class Reader:
    def __init__(
        self,
        database: Database,
        describe: Describe,
        *,
        sought_sizes: Collection[int | None],
        estimates: Mapping[str, Collection[Position]],
    ) -> None:
        """`sought_sizes` are those of the files that may have moved, with None for one that is not known."""
        self._database = database
        self._describe = describe
        self._sought_sizes = sought_sizes
        self._estimates = estimates

    def read(self, task: Task) -> Reading:
        found, known = task.found, task.known
        tags = self._tags(found)
        if not known and Label.of(tags).is_empty and not self._may_have_moved(found):
            return Reading(task=task, warnings=_texts(tags.problem))
        content = _Content(self._database, read_photo(found.path), self._describe)
        if known and not task.named and content.hash != known.content_hash:
            return Reading(task=task)
        row, outdated = _row_of(found) if task.by_row else None, False
        if row and content.is_not_the_picture_of(path_text(found.path), row):
            tags, row, outdated = self._tags(replace(found, position=None, place=None)), None, True
        warnings = _texts(tags.problem, _OUTDATED_ROW if outdated else None)
        # Without its own stamp, the file is read and the row reported each time that the manifest is added.
        arrival = arrival_of(path_text(found.path), OUTDATED if outdated else found.stamp, content.hash, tags)
        arrival = replace(arrival, row=row, size=len(content.data), drive=path_text(drive_of(found.path)))
        if known and (earlier := content.photo_with(known.content_hash)):
            given, edited = given_part(earlier.label), content.hash != known.content_hash
            # A position that the user took out, or that its file doubts, leaves. One that cannot be read today stays.
            stays = earlier.label.is_beside_the_file and not tags.position and _has_unreadable_companion(found)
            matters = stays or not given.is_empty or not arrival.label.is_empty
            same = not edited or (matters and content.shows(earlier))
            if same and stays:
                return Reading(task=task, warnings=warnings)
            if same and edited:
                arrival = replace(
                    arrival,
                    label=with_given(arrival.label, given),
                    edit_of=known.content_hash,
                    same_pixels=content.has_pixels_of(earlier),
                )
            elif not same and not (outdated or content.held) and with_given(arrival.label, given) != arrival.label:
                warnings += (_OTHER_PICTURE,)
        if not known and arrival.label.is_empty and (not content.held or given_part(content.held.label).is_empty):
            return Reading(task=task, warnings=warnings)
        if not content.held and not arrival.label.is_empty:
            features, thumbnail = content.described()
            arrival = replace(arrival, features=features, thumbnail=thumbnail)
        return Reading(task=task, arrival=arrival, warnings=warnings)

    def _tags(self, found: Found) -> Tags:
        return read_tags(found, estimates=self._estimates.get(path_text(found.path), ()))

    def _may_have_moved(self, found: Found) -> bool:
        """A file that says nothing of itself may still be a photo that a manifest labelled under another name."""
        try:
            return None in self._sought_sizes or found.path.stat().st_size in self._sought_sizes
        except OSError as error:
            raise PhotoError(cause(error)) from error


class _Content:
    """A file's bytes, which are decoded once at most, and not at all if the library holds them."""

    def __init__(self, database: Database, data: bytes, describe: Describe) -> None:
        self._database = database
        self.data = data
        self.hash = hashlib.sha256(data).digest()
        self.described = cache(lambda: describe(data))
        self.held: Held | None = None
        self.held = self.photo_with(self.hash)

    def photo_with(self, content_hash: bytes) -> Held | None:
        if self.held and content_hash == self.hash:
            return self.held
        with reading(self._database) as connection:
            return held_photo(connection, content_hash)

    def is_not_the_picture_of(self, path: str, row: Label) -> bool:
        """Whether this very row has labelled another picture under the file's name."""
        with reading(self._database) as connection:
            earlier = manifest_row(connection, path)
        if earlier is None or earlier.content_hash == self.hash or not repeats(row, earlier):
            return False
        photo = self.photo_with(earlier.content_hash)
        return photo is None or not self.shows(photo)

    def shows(self, photo: Held) -> bool:
        return is_same_picture(self._thumbnail(self.held), self._thumbnail(photo))

    def has_pixels_of(self, photo: Held) -> bool:
        return self._thumbnail(self.held) == self._thumbnail(photo)

    def _thumbnail(self, photo: Held | None) -> bytes:
        if photo is None:
            return self.described()[1]
        with reading(self._database) as connection:
            return load_thumbnails(connection, [photo.id]).get(photo.id, b"")


def _row_of(found: Found) -> Label:
    return Label.of(Tags(position=found.position, place=found.place))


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
