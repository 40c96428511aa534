"""The files that a run is asked to write besides sidecars. They never take a photo's place, and appear whole."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..errors import PhotoError, PlaceprintError
from ..photos import names
from ..photos.files import cause
from ..photos.formats import open_picture

_KEPT_SUFFIXES = {*names.PHOTO_SUFFIXES, *names.RAW_SUFFIXES, *names.VIDEO_SUFFIXES, *names.SIDECAR_SUFFIXES}


def check_destination(path: Path) -> Path:
    """The file that would be written, with links followed. Raises PlaceprintError if it must not or cannot be."""
    real = Path(os.path.realpath(path))
    with _writing(path):
        if {path.suffix.lower(), real.suffix.lower()} & _KEPT_SUFFIXES:
            raise PlaceprintError(f"cannot write {path}: that is the name of a photo, video or sidecar")
        if real.exists():
            if not real.is_file():
                raise PlaceprintError(f"cannot write {path}: it is not an ordinary file")
            if _is_picture(real):
                raise PlaceprintError(f"cannot write {path}: it is a photo")
            if not os.access(real, os.W_OK):
                raise PlaceprintError(f"cannot write {path}: it is read-only")
        tempfile.TemporaryFile(dir=real.parent).close()
    return real


@contextmanager
def open_destination(path: Path, *, errors: str) -> Iterator[TextIO]:
    """A UTF-8 file that takes the place of `path` when the block ends well."""
    real = check_destination(path)
    draft = real.with_name(f".{uuid.uuid4().hex}{names.UNFINISHED_SUFFIX}")
    with _writing(path):
        try:
            with draft.open("x", encoding="utf-8", errors=errors, newline="") as file:
                if real.exists():
                    shutil.copymode(real, draft)
                yield file
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def _is_picture(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            with open_picture(file):
                return True
        except PhotoError:
            return False


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PlaceprintError(f"cannot write {path}: {cause(error)}") from error
