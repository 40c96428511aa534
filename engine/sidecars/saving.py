"""Writes estimates to XMP sidecars, and takes them back. The photo itself is only ever read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core import safe_writer
from ..core.earth import Position
from ..core.errors import PhotoError
from ..photos import names
from ..photos.claim import Claim
from ..photos.discover import Found
from ..photos.files import MAX_SIDECAR_BYTES, cause, read_file
from ..photos.marks import ESTIMATE_MARK
from ..photos.namesakes import named_kind, shared_claim
from ..photos.tags import Tags, read_tags
from ..photos.xmp import parse_packet, xmp_claim
from .estimate_xmp import SavedEstimate, estimate_in, with_estimate, without_estimate


@dataclass(frozen=True, kw_only=True)
class Undone:
    """What undo did to one sidecar."""

    changed: bool = False
    position: Position | None = None  # of the estimate that was taken out
    left: str | None = None  # what stays of placeprint's, and why


def check_outside_packages(path: Path) -> None:
    if package := names.library_package(path):
        raise PhotoError(f"it lies in {package.name}, another program's library; export the photo first")


def check_may_estimate(photo: Path) -> None:
    """Raises PhotoError unless an estimate may be saved for the photo as it is on disk now."""
    check_outside_packages(photo)
    tags = read_tags(Found(path=photo))
    if tags.position is not None:
        raise PhotoError(f"the photo has a position ({tags.source}) that placeprint did not write")
    if tags.problem:
        raise PhotoError(f"the photo may have a position that placeprint did not write ({tags.problem})")


def write_estimate(photo: Path, position: Position, *, radius_m: float, confidence: float, evidence: str) -> Path:
    """Save an estimate, in place of any earlier one, and return the sidecar that holds it."""
    check_may_estimate(photo)
    own = tags_inside(photo)
    existing = _sidecars(photo)
    sidecar = _sidecar_to_write(photo, existing)
    with _about(sidecar), safe_writer.draft_of(sidecar) as draft:
        created = not os.path.lexists(sidecar)
        # Programs read one sidecar only, so a new one starts as a copy of the shared one that it will hide.
        source = sidecar if not created else existing[0] if existing else None
        before = read_file(source, MAX_SIDECAR_BYTES) if source else None
        after = with_estimate(
            before,
            position,
            radius_m=radius_m,
            confidence=confidence,
            evidence=evidence,
            own_time=Claim(taken_at=own.taken_at, utc_offset=own.utc_offset),
            created=created,
        )
        if created or after != before:
            _check_may_change(sidecar, None if created else before)
            draft.file.write(after)
            if created:
                access = safe_writer.access_like([photo, *existing[:1]], sidecar)
                draft.publish(replace(access, owner=photo.stat().st_uid))
            else:
                draft.publish_as_edit()
    return sidecar


def tags_inside(photo: Path) -> Tags:
    """What the photo itself says, without the files beside it."""
    return read_tags(Found(path=photo, sidecars=(), takeout=()))


def saved_estimate(photo: Path) -> SavedEstimate | None:
    return next(filter(None, map(estimate_of, own_sidecars(photo))), None)


def estimate_of(sidecar: Path) -> SavedEstimate | None:
    try:
        return estimate_in(read_file(sidecar, MAX_SIDECAR_BYTES))
    except PhotoError:
        return None  # It is reported with the photo's tags.


def own_sidecars(photo: Path) -> list[Path]:
    """The photo's sidecars, without a `photo.xmp` whose estimate may have been made for a namesake."""
    return [each for each in _sidecars(photo) if each.stem == photo.name or not _has_rival(photo)]


def undo_estimate(photo: Path) -> bool:
    """Take the estimate out of the photo's sidecars. False if there was none, or the user has since moved it."""
    undone = [undo_sidecar(sidecar, photo) for sidecar in own_sidecars(photo)]
    return any(each.changed for each in undone)


def undo_sidecar(sidecar: Path, photo: Path | None) -> Undone:
    """`photo` is None for a sidecar whose photo has been renamed, moved or deleted."""
    with _about(sidecar):
        safe_writer.clear_draft(safe_writer.draft_path(sidecar))
        before = read_file(sidecar, MAX_SIDECAR_BYTES)
        # Others' sidecars need not even be valid.
        if not _is_marked(before):
            return Undone()
        claim = xmp_claim(parse_packet(before))
        if not any(ESTIMATE_MARK in mark for mark in claim.marks):
            return Undone()
        if claim.problem:
            return Undone(left=f"its position was changed after placeprint wrote it ({claim.problem})")
        if claim.position and not claim.is_estimate():
            return Undone(left="its position was moved after placeprint wrote it, and is now your own")
        copied = photo is not None and _holds_unmarked_copy(photo, claim.marks)
        after = without_estimate(before, keep_marks=copied)
        if after is None:
            # No draft here, so that deleting works on a full disk.
            _check_may_change(sidecar, before)
            safe_writer.delete(sidecar)
        elif after != before:
            with safe_writer.draft_of(sidecar) as draft:
                _check_may_change(sidecar, before)
                draft.file.write(after)
                draft.publish_as_edit()
    why = "the estimate was copied into the photo" if copied else "a program that has read the estimate may put it back"
    left = f"the tag placeprint:Estimates stays, since {why}" if after and _is_marked(after) else None
    return Undone(changed=after != before, position=claim.position, left=left)


def _is_marked(data: bytes) -> bool:
    return ESTIMATE_MARK.encode() in data.replace(b"\0", b"")


def _holds_unmarked_copy(photo: Path, marks: tuple[str, ...]) -> bool:
    try:
        return Claim(position=tags_inside(photo).position).is_estimate(marks)
    except PhotoError:
        return False


def _sidecars(photo: Path) -> list[Path]:
    return [each for each in names.xmp_sidecars(photo, names.beside(photo)) if not _is_anothers(each, photo)]


def _is_anothers(sidecar: Path, photo: Path) -> bool:
    """Whether a `photo.xmp` names, or describes, another file of that stem."""
    if sidecar.stem == photo.name:
        return False
    try:
        packet, tags = parse_packet(read_file(sidecar, MAX_SIDECAR_BYTES)), tags_inside(photo)
    except PhotoError:
        return False
    own = Claim(position=tags.position, taken_at=tags.taken_at, camera=tags.camera)
    named_another = named_kind(packet) not in (None, names.kind_of(photo.suffix))
    return named_another or shared_claim(photo, own, packet) != xmp_claim(packet)


def _has_rival(photo: Path) -> bool:
    """Whether a namesake is a photo without a position, as one that got an estimate is."""
    for other in names.namesakes(photo, names.beside(photo)):
        with suppress(PhotoError):
            if other.suffix.lower() in names.PHOTO_SUFFIXES and tags_inside(other).position is None:
                return True
    return False


def _sidecar_to_write(photo: Path, existing: list[Path]) -> Path:
    """`photo.jpg.xmp`, unless there is only a `photo.xmp` and no other file shares it."""
    if existing and (existing[0].stem == photo.name or not names.has_namesake(photo)):
        return existing[0]
    return photo.with_name(f"{photo.name}.xmp")


def _check_may_change(sidecar: Path, expected: bytes | None) -> None:
    """Renaming a file over it would get past a link, a read-only mode and another program's fresh change alike."""
    if sidecar.is_symlink():
        raise PhotoError("it is a symbolic link, which placeprint does not write through")
    if (read_file(sidecar, MAX_SIDECAR_BYTES) if sidecar.exists() else None) != expected:
        raise PhotoError("another program has just changed it; run again")
    if expected is not None and not os.access(sidecar, os.W_OK):
        raise PhotoError("it is read-only")


@contextmanager
def _about(sidecar: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PhotoError(f"sidecar {sidecar.name}: {cause(error)}") from error
    except PhotoError as error:
        raise type(error)(f"sidecar {sidecar.name}: {error}") from error
