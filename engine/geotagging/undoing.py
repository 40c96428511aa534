"""Takes every estimate out of the sidecars. It looks for sidecars, not photos, since a photo may have moved on."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..core import safe_writer
from ..core.errors import PhotoError
from ..library.library import Paths, path_list
from ..photos import names
from ..photos.discover import Failed, Found, PassedOver, Reason, absolute, discover
from ..photos.files import cause
from ..sidecars.pairs import tags_inside
from ..sidecars.saving import estimate_of, own_sidecars, undo_sidecar
from .sidecars import Change, SidecarSummary

_INSIDE = "an estimate was copied into the photo, and placeprint never changes a photo"
_SHARED = "its sidecar is shared with a namesake. To undo it, name the sidecar or the folder"


def undo_sidecars(paths: Paths) -> SidecarSummary:
    """Take back what `write_sidecars` wrote for these photos, sidecars and folders. It needs no library."""
    named = path_list(paths)
    outcomes = list(discover(named))
    photos = [each for each in outcomes if isinstance(each, Found)]
    passed_over = [each for each in outcomes if isinstance(each, PassedOver)]
    summary = SidecarSummary(
        failed=[each for each in outcomes if isinstance(each, Failed)],
        not_searched=[each.path for each in passed_over if each.reason == Reason.HIDDEN_FOLDER],
    )
    sidecars: dict[Path, Path | None] = {}
    for file in _files(named, {each.path for each in passed_over}):
        if file.suffix.lower() == ".xmp" and not file.name.startswith("."):
            sidecars[file] = None
        elif file.name.endswith(safe_writer.DRAFT_SUFFIX):
            _clear_draft(file, summary)
    sidecars |= {sidecar: each.path for each in photos if each.sidecars for sidecar in own_sidecars(each.path)}
    for sidecar, photo in sidecars.items():
        _undo(sidecar, photo, summary)
    summary.withdrawn = list(dict.fromkeys(summary.withdrawn))
    for each in photos:
        summary.left += (Failed(path=each.path, reason=reason) for reason in _left_with(each, sidecars))
    return summary


def _files(named: Sequence[Path], passed_over: Collection[Path]) -> Iterator[Path]:
    """The files that are named, and those in the folders that `discover` went through."""
    for path in named:
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises when permission is denied)
            yield absolute(path)
            continue
        # Version 0.1.0 wrote into other programs' library packages, so those are cleared too.
        for folder, subfolders, files in os.walk(os.path.realpath(path), followlinks=True):
            here, in_package = Path(folder), names.library_package(Path(folder))
            subfolders[:] = [
                name
                for name in sorted(subfolders)
                if (
                    not (here / name).is_symlink()
                    if in_package or names.is_library_package(here / name)
                    else here / name not in passed_over
                )
            ]
            yield from (here / name for name in sorted(files))


def _clear_draft(draft: Path, summary: SidecarSummary) -> None:
    """A run that was killed may have left an estimate in it."""
    try:
        safe_writer.clear_draft(draft)
    except OSError as error:
        summary.failed.append(Failed(path=draft, reason=cause(error)))


def _undo(sidecar: Path, photo: Path | None, summary: SidecarSummary) -> None:
    path = photo or sidecar
    with summary.trying(path):
        undone = undo_sidecar(sidecar, photo)
        if undone.changed:
            summary.withdrawn.append(path)
            if undone.position:
                summary.changes.append(Change(path=path, before=undone.position, reason="on request"))
        if undone.left:
            summary.left.append(Failed(path=sidecar, reason=undone.left))


def _left_with(photo: Found, undone: Collection[Path]) -> Iterator[str]:
    with suppress(PhotoError):
        if tags_inside(photo.path).estimated:
            yield _INSIDE
    if any(sidecar not in undone and estimate_of(sidecar) for sidecar in photo.sidecars or ()):
        yield _SHARED
