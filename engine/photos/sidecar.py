"""Writes estimates to XMP sidecars, and takes them back. The photo itself is only ever read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..earth import Position
from ..errors import PhotoError
from . import atomic, names
from .discover import Found
from .estimate_xmp import with_estimate, without_estimate
from .files import MAX_SIDECAR_BYTES, cause, read_file
from .marks import ESTIMATE_MARK
from .tags import read_tags


def write_estimate(photo: Path, position: Position, *, radius_m: float, confidence: float, evidence: str) -> Path:
    """Save an estimate, in place of any earlier one, and return the sidecar that holds it."""
    tags = read_tags(Found(path=photo))
    if tags.position is not None:
        raise PhotoError(f"the photo has a position ({tags.source}) that placeprint did not write")
    existing = names.xmp_sidecars(photo, names.beside(photo))
    sidecar = _sidecar_to_write(photo, existing)
    with _about(sidecar), atomic.draft_for(photo) as draft:
        created = not os.path.lexists(sidecar)
        # Programs read one sidecar only, so a new one starts as a copy of the shared one that it will hide.
        source = sidecar if not created else existing[0] if existing else None
        before = read_file(source, MAX_SIDECAR_BYTES) if source else None
        after = with_estimate(
            before, position, radius_m=radius_m, confidence=confidence, evidence=evidence, created=created
        )
        if created or after != before:
            _check_may_change(sidecar, None if created else before)
            draft.replace(sidecar, after)
    return sidecar


def undo_estimate(photo: Path) -> bool:
    """Take the estimate out of the photo's sidecars. False if there was none, or the user has since moved it."""
    if os.path.lexists(atomic.draft_path(photo)):
        with _about(atomic.draft_path(photo)), atomic.draft_for(photo):
            pass
    undone = [_undo(photo, sidecar) for sidecar in names.xmp_sidecars(photo, names.beside(photo))]
    return any(undone)


def _undo(photo: Path, sidecar: Path) -> bool:
    with _about(sidecar):
        before = read_file(sidecar, MAX_SIDECAR_BYTES)
        # Others' sidecars need not even be valid.
        if ESTIMATE_MARK.encode() not in before.replace(b"\0", b""):
            return False
        after = without_estimate(before)
        if after == before:
            return False
        if after is None:
            # No draft here, so that deleting works on a full disk.
            _check_may_change(sidecar, before)
            atomic.delete(sidecar)
            return True
        with atomic.draft_for(photo) as draft:
            _check_may_change(sidecar, before)
            draft.replace(sidecar, after)
    return True


def _sidecar_to_write(photo: Path, existing: tuple[Path, ...]) -> Path:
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
