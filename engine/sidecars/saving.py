"""Writes estimates to XMP sidecars, and takes them back. The photo itself is only ever read."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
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
from ..photos.tags import read_tags
from ..photos.xmp import parse_packet, xmp_claim
from .estimate_xmp import SavedEstimate, estimate_in, with_estimate, without_estimate
from .pairs import check_fits_companions, has_rival, tags_inside, takes_stem_sidecar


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
    """Save an estimate, in place of any earlier one, and return the sidecar that holds it: the first, if two do."""
    check_may_estimate(photo)
    check_fits_companions(photo, position, radius_m)
    existing = _sidecars(photo)
    sidecars = _sidecars_to_write(photo, existing)
    edit = partial(
        with_estimate,
        position=position,
        radius_m=radius_m,
        confidence=confidence,
        evidence=evidence,
        own_time=_time_to_repeat(photo),
    )
    for sidecar in sidecars:
        _write(sidecar, photo, existing, edit)
    if photo.suffix.lower() in names.RAW_SUFFIXES and len(existing) > len(sidecars):
        # Its `photo.xmp` has come to be shared since an earlier estimate went there.
        for outdated in filter(estimate_of, set(own_sidecars(photo)) - set(sidecars)):
            undo_sidecar(outdated, photo)
    return sidecars[0]


def _write(sidecar: Path, photo: Path, existing: list[Path], edit: Callable[..., bytes]) -> None:
    with _about(sidecar), safe_writer.draft_of(sidecar) as draft:
        created = not os.path.lexists(sidecar)
        # Programs read one sidecar only, so a new one starts as a copy of the shared one that it will hide.
        source = sidecar if not created else existing[0] if existing else None
        before = read_file(source, MAX_SIDECAR_BYTES) if source else None
        after = edit(before, created=created)
        if created or after != before:
            _check_may_change(sidecar, None if created else before)
            draft.file.write(after)
            if created:
                access = safe_writer.access_like([photo, *existing[:1]], sidecar)
                draft.publish(replace(access, owner=photo.stat().st_uid))
            else:
                draft.publish_as_edit()


def _time_to_repeat(photo: Path) -> Claim:
    """Photo managers show a sidecar's time as local time, which a video's time may not be."""
    own = tags_inside(photo)
    if own.in_utc or (photo.suffix.lower() in names.VIDEO_SUFFIXES and own.utc_offset is None):
        return Claim()
    return Claim(taken_at=own.taken_at, utc_offset=own.utc_offset)


def saved_estimate(photo: Path) -> SavedEstimate | None:
    return next(filter(None, map(estimate_of, own_sidecars(photo))), None)


def estimate_of(sidecar: Path) -> SavedEstimate | None:
    try:
        return estimate_in(read_file(sidecar, MAX_SIDECAR_BYTES))
    except PhotoError:
        return None  # It is reported with the photo's tags.


def own_sidecars(photo: Path) -> list[Path]:
    """The photo's sidecars, without a `photo.xmp` whose estimate may have been made for a namesake."""
    return [each for each in _sidecars(photo) if each.stem == photo.name or not has_rival(photo)]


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
    own = Claim(position=tags.position, camera=tags.camera, content_id=tags.content_id).with_time(
        Claim(taken_at=tags.taken_at, utc_offset=tags.utc_offset, in_utc=tags.in_utc)
    )
    named_another = named_kind(packet) not in (None, names.kind_of(photo.suffix))
    return named_another or shared_claim(photo, own, packet) != xmp_claim(packet)


def _sidecars_to_write(photo: Path, existing: list[Path]) -> list[Path]:
    """`photo.jpg.xmp`, unless there is only a `photo.xmp` and no other file shares it. A raw file may take both."""
    full = photo.with_name(f"{photo.name}.xmp")
    if takes_stem_sidecar(photo):
        # The sidecars that it has show which programs are in use.
        if existing:
            return existing
        if not names.xmp_sidecars(photo, names.beside(photo)) and not names.is_converted(photo):
            return [full, photo.with_suffix(".xmp")]
    if existing and (existing[0].stem == photo.name or not names.has_namesake(photo)):
        return existing[:1]
    return [full]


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
