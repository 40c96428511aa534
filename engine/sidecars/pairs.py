"""What the other files of a photo's name mean for its sidecars."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..core.earth import Position, metres_between
from ..core.errors import PhotoError
from ..photos import names
from ..photos.claim import is_same_position
from ..photos.companions import are_companions
from ..photos.discover import Found
from ..photos.tags import Tags, read_tags


def tags_inside(photo: Path) -> Tags:
    """What the photo itself says, without the files beside it."""
    return read_tags(Found(path=photo, sidecars=(), takeout=()))


def check_fits_companions(photo: Path, position: Position, radius_m: float) -> None:
    """Raises PhotoError if a file of the same shot has a position of its own somewhere else."""
    for other, tags, is_companion in _namesakes(photo):
        if is_companion and tags.position and not is_same_position(tags.position, position):
            metres = metres_between(tags.position, position)
            if metres > radius_m + (tags.error_m or 0):
                raise PhotoError(f"{other.name} is the same shot, and has a position {metres:,.0f} m from the estimate")


def takes_stem_sidecar(photo: Path) -> bool:
    """Whether it is a raw file whose estimate belongs in `photo.xmp` too, the only name that Lightroom reads.

    Immich applies that sidecar to every file of the stem, so all of them must be this shot, and lack a position.
    """
    if not _is_makers_raw(photo):
        return False
    fitting = [is_companion and not (tags.position or tags.problem) for _, tags, is_companion in _namesakes(photo)]
    return sum(fitting) == len(names.namesakes(photo, names.beside(photo)))


def has_rival(photo: Path) -> bool:
    """Whether an estimate in `photo.xmp` may have been made for a namesake, which then has no position inside it."""
    for other, _, is_companion in _namesakes(photo):
        with suppress(PhotoError):
            if tags_inside(other).position or (is_companion and _is_makers_raw(photo)):
                continue
            # A raw file's estimate must not go on hiding the position of its JPEG.
            if not (_is_makers_raw(other) and tags_inside(photo).position):
                return True
    return False


def _is_makers_raw(photo: Path) -> bool:
    """Lightroom keeps a DNG's metadata inside it, as it does a JPEG's."""
    return photo.suffix.lower() in names.RAW_SUFFIXES - {".dng"}


def _namesakes(photo: Path) -> Iterator[tuple[Path, Tags, bool]]:
    """Those that can be read, with their tags, and whether they are the same shot."""
    others, own = names.namesakes(photo, names.beside(photo)), Tags()
    with suppress(PhotoError):
        own = read_tags(Found(path=photo)) if others else own
    for other in others:
        try:
            tags = read_tags(Found(path=other))
        except PhotoError:
            continue
        yield other, tags, are_companions(photo, own, other, tags)
