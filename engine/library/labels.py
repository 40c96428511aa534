"""All the rules on which label a photo has. They are pure: `arrivals` reads the files, and `recording` writes.

A label belongs to a photo, never to a path. Its *given* part is what no file holds: a place, and a position from a
manifest. Its other part is read from the photo's files, and follows them.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from ..core.earth import Position
from ..photos.claim import is_same_position
from ..photos.marks import estimate_mark, is_mark_of
from ..photos.tags import SOURCES, Tags
from ..store.labels import Label

_GIVEN = "manifest"
_IN_THE_BYTES = ("exif", "xmp")


class Role(Enum):
    """What a file that has just been read is to its photo."""

    LISTED = auto()  # the photo is listed under it, or has moved to it
    COPY = auto()
    CHANGED_COPY = auto()  # a copy that was read before, and has changed since


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """What follows from reading one of a photo's files."""

    label: Label  # the photo's; empty if it has none
    labelled: bool  # the file gives or shares that label
    listed: bool = False  # the photo is listed under the file


def label_of(tags: Tags) -> Label:
    latitude, longitude = (tags.position.latitude, tags.position.longitude) if tags.position else (None, None)
    return Label(latitude=latitude, longitude=longitude, place=tags.place, source=tags.source, error_m=tags.error_m)


def rule(held: Label, read: Label, role: Role, *, was_labelled: bool, edited: bool) -> Ruling:
    """`was_labelled`: the file shared the label until now. `edited`: its bytes have changed, its picture not."""
    label = relabelled(held, read, role)
    if label.is_empty and (held.is_empty or (held.source in _IN_THE_BYTES and not edited)):
        # If the same bytes gave a position that is doubted now, no copy of them can vouch for it.
        return Ruling(label=label, labelled=False, listed=role is Role.LISTED)
    inherits = was_labelled or role is Role.LISTED
    if (with_given(read, held) if inherits else read).is_empty:
        # Such as a copy without the sidecar. The label lasts for as long as another file gives it.
        return Ruling(label=held, labelled=False)
    # The photo is listed under the file that gave its position, so that later changes there apply too.
    return Ruling(label=label, labelled=True, listed=role is Role.LISTED or held.is_empty or corrects(read, held, role))


def outlasts_unreadable_companion(held: Label, tags: Tags) -> bool:
    """A position that the user took out, or that its file doubts, leaves. One that cannot be read today stays."""
    return is_beside_the_file(held) and not tags.position


def is_beside_the_file(label: Label) -> bool:
    """Whether its position comes from a file that stays behind when another picture takes the photo's name."""
    return label.source not in (None, _GIVEN, *_IN_THE_BYTES)


def must_not_become_label(estimate: Position, held: Label) -> bool:
    """An estimate is never a label. But a copy may be estimated at the very position that its photo has."""
    return held.position is None or not is_mark_of(estimate_mark(estimate), held.position)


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
    is_doubted = held.source in _IN_THE_BYTES and read.position is None
    kept = read if held.position is None or is_doubted else _with_error(held, read)
    return replace(kept, place=held.place or read.place)


def repeats(row: Label, earlier: Label) -> bool:
    """Whether a manifest's row still says what it said, and so still speaks of the picture that it labelled then."""
    return row.position == earlier.position if row.position else row.place == earlier.place


def _with_error(label: Label, other: Label) -> Label:
    """A fix is no better for having been copied without its error."""
    is_copy = label.error_m is None and is_same_position(label.position, other.position)
    return replace(label, error_m=other.error_m) if is_copy else label
