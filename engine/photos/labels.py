"""All the rules on which label a photo has. They are pure: `adding` reads the files, and `store.intake` writes.

A label belongs to a photo, never to a path. Its *given* part is what no file holds: a place, and a position from a
manifest. Its other part is read from the photo's files, and follows them.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from ..core.answers import Whereabouts
from .claim import is_same_position
from .tags import SOURCES, Tags

_GIVEN = "manifest"
_IN_THE_BYTES = ("exif", "xmp")


@dataclass(frozen=True, kw_only=True)
class Label(Whereabouts):
    source: str | None = None  # of the position
    error_m: float | None = None  # the position's stated error

    @classmethod
    def of(cls, tags: Tags) -> Self:
        latitude, longitude = (tags.position.latitude, tags.position.longitude) if tags.position else (None, None)
        return cls(latitude=latitude, longitude=longitude, place=tags.place, source=tags.source, error_m=tags.error_m)

    @property
    def is_empty(self) -> bool:
        return self.position is None and self.place is None

    @property
    def is_in_the_bytes(self) -> bool:
        """Whether the position is one that all of the photo's copies share."""
        return self.source in _IN_THE_BYTES

    @property
    def is_beside_the_file(self) -> bool:
        return self.source not in (None, _GIVEN, *_IN_THE_BYTES)


class Role(Enum):
    """What a file that has just been read is to its photo."""

    LISTED = auto()  # the photo is listed under it, or has moved to it
    COPY = auto()
    CHANGED_COPY = auto()  # a copy that was read before, and has changed since


def given_part(label: Label) -> Label:
    return label if label.source == _GIVEN else Label(place=label.place)


def with_given(read: Label, earlier: Label) -> Label:
    """What was given for a photo outlasts adds without it, moves, and edits of its metadata."""
    if earlier.source == _GIVEN and read.source != _GIVEN:
        read = replace(_with_error(earlier, read), place=read.place)
    return replace(read, place=read.place or earlier.place)


def corrects(read: Label, held: Label, role: Role) -> bool:
    """Whether a copy's position replaces the photo's: its source ranks higher, or as high and has just changed."""
    if read.source is None or held.source is None or read.position == held.position:
        return False
    ours, theirs = SOURCES.index(read.source), SOURCES.index(held.source)
    return ours < theirs or (ours == theirs and role is Role.CHANGED_COPY)


def relabelled(held: Label, read: Label, role: Role) -> Label:
    """A photo's label once one of its files has been read. If it is empty, nothing that was read supports one."""
    if role is Role.LISTED or corrects(read, held, role):
        return with_given(read, held)
    # Any other copy fills in what the photo lacks, and passes on a doubt about the bytes that they share.
    is_doubted = held.is_in_the_bytes and read.position is None
    kept = read if held.position is None or is_doubted else _with_error(held, read)
    return replace(kept, place=held.place or read.place)


def repeats(row: Label, earlier: Label) -> bool:
    """Whether a manifest's row still says what it said, and so still speaks of the picture that it labelled then."""
    return row.position == earlier.position if row.position else row.place == earlier.place


def _with_error(label: Label, other: Label) -> Label:
    """A fix is no better for having been copied without its error."""
    is_copy = label.error_m is None and is_same_position(label.position, other.position)
    return replace(label, error_m=other.error_m) if is_copy else label
