"""Finds the photos and tracks among files, folders and manifests, without opening any photo."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from ..core.earth import Position
from ..core.errors import PhotoError
from ..core.safe_writer import DRAFT_SUFFIX
from . import names
from .files import cause
from .manifest import MANIFEST_SUFFIXES, BadLine, place_name, scan_manifest
from .track_files import is_track

# Thumbnails and wastebaskets of file servers and desktops. Folders whose name starts with a dot are passed over too.
_SYSTEM_FOLDERS = frozenset(
    {"@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "$recycle.bin", "__macosx", "lost+found"}
    | {"system volume information"}
)


# Raise this when the same files would give another label, so that libraries read them once more.
_READING = 3


class Reason(StrEnum):
    PROXY = "small copy of a video"
    TRACK = "track"
    HIDDEN_FILE = "hidden file"
    HIDDEN_FOLDER = "hidden or system folder"
    REPEATED_FOLDER = "folder already visited"
    LINK_LOOP = "symlink loop"
    OTHER = "not a photo"


@dataclass(frozen=True, kw_only=True)
class Found:
    path: Path  # absolute
    position: Position | None = None  # from a manifest
    place: str | None = None  # from a manifest, or the folder's name
    stamp: str = ""  # changes whenever the photo or its label may have changed
    sidecars: tuple[Path, ...] | None = None  # None: not looked for yet
    takeout: tuple[Path, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class PassedOver:
    path: Path
    reason: str  # a Reason


@dataclass(frozen=True, kw_only=True)
class FoundTrack(PassedOver):
    """A file of positions over time, not yet read. Whatever wants only photos passes over it."""

    reason: str = Reason.TRACK


@dataclass(frozen=True, kw_only=True)
class Failed:
    path: Path
    reason: str


Outcome = Found | FoundTrack | PassedOver | Failed


def discover(paths: Iterable[Path], *, place_from_folder: bool = False) -> Iterator[Outcome]:
    """Go through photos, manifests and folders; a folder gives its files by name, then its subfolders."""
    walk = _Walk(place_from_folder)
    for path in paths:
        yield from walk.named(path)


def absolute(path: Path) -> Path:
    """The path that a photo is known by. A linked file keeps its own name, since its sidecars lie beside the link."""
    return Path(os.path.realpath(path.parent), path.name)


class _Walk:
    def __init__(self, place_from_folder: bool) -> None:
        self._place_from_folder = place_from_folder
        self._visited: set[str] = set()
        self._takeout_parts = cache(names.takeout_parts)

    def named(self, path: Path) -> Iterator[Outcome]:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when permission is denied)
            yield from self._tree(path.resolve())
            return
        path = absolute(path)
        suffix = path.suffix.lower()
        if suffix in MANIFEST_SUFFIXES:
            yield from self._manifest(path)
        elif is_track(path) and os.path.lexists(path):
            yield FoundTrack(path=path)
        elif suffix in names.SIDECAR_SUFFIXES and os.path.lexists(path):
            return
        else:
            # Whatever else is named is judged by its content.
            yield self._photo(path, names.beside(path))

    def _manifest(self, manifest: Path) -> Iterator[Outcome]:
        try:
            for row in scan_manifest(manifest):
                if isinstance(row, BadLine):
                    yield Failed(path=manifest, reason=str(row))
                    continue
                path = absolute(row.path)
                outcome = self._photo(path, names.beside(path), row.position, row.place)
                if isinstance(outcome, Failed):
                    outcome = Failed(path=path, reason=f"{outcome.reason} (line {row.line} of {manifest.name})")
                yield outcome
        except PhotoError as error:
            yield Failed(path=manifest, reason=str(error))

    def _tree(self, root: Path) -> Iterator[Outcome]:
        waiting = [root]
        while waiting:
            folder = waiting.pop()
            real = os.path.realpath(folder)
            # A link into the tree yields to the folder's own name, whichever sorts first.
            if real in self._visited or (real != str(folder) and Path(real).is_relative_to(root)):
                yield PassedOver(path=folder, reason=Reason.REPEATED_FOLDER)
                continue
            # Following a link to a folder above would take in all that lies beside the tree.
            if folder != root and root.is_relative_to(real):
                yield PassedOver(path=folder, reason=Reason.LINK_LOOP)
                continue
            self._visited.add(real)
            subfolders: list[Path] = []
            yield from self._folder(folder, subfolders)
            waiting += reversed(subfolders)

    def _folder(self, folder: Path, subfolders: list[Path]) -> Iterator[Outcome]:
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            yield Failed(path=folder, reason=cause(error))
            return
        for name in sorted(entries):
            path = folder / name
            try:
                is_folder = entries[name].is_dir()
            except OSError as error:
                looped = error.errno == errno.ELOOP
                yield (
                    PassedOver(path=path, reason=Reason.LINK_LOOP) if looped else Failed(path=path, reason=cause(error))
                )
                continue
            if is_folder and (name.startswith(".") or name.lower() in _SYSTEM_FOLDERS):
                yield PassedOver(path=path, reason=Reason.HIDDEN_FOLDER)
            elif is_folder:
                subfolders.append(path)
            elif not name.startswith(".") and is_track(path):
                yield FoundTrack(path=path)
            elif path.suffix.lower() in names.SIDECAR_SUFFIXES or name.endswith(DRAFT_SUFFIX):
                continue
            elif reason := _reason_to_pass(path):
                yield PassedOver(path=path, reason=reason)
            else:
                yield self._photo(path, entries.__contains__)

    def _photo(
        self, path: Path, exists: names.Exists, position: Position | None = None, place: str | None = None
    ) -> Found | Failed:
        try:
            status = path.stat()
        except OSError as error:
            return Failed(path=path, reason=cause(error))
        if not stat.S_ISREG(status.st_mode):
            return Failed(path=path, reason="not an ordinary file")
        if place is None and self._place_from_folder:
            place = place_name(os.fsencode(path.parent.name).decode(errors="replace"))
        sidecars = names.xmp_sidecars(path, exists)
        takeout = names.takeout_files(path, exists, self._takeout_parts(path.parent))
        # Whose `photo.xmp` it is depends on the other files of that name.
        shared = any(sidecar.stem != path.name for sidecar in sidecars)
        companions = (*sidecars, *takeout, *(names.namesakes(path, exists) if shared else ()))
        state = [_READING, file_version(status), *map(_companion_version, companions), position, place]
        stamp = hashlib.blake2b(ascii(state).encode(), digest_size=12).hexdigest()
        return Found(path=path, position=position, place=place, stamp=stamp, sidecars=sidecars, takeout=takeout)


def _reason_to_pass(path: Path) -> Reason | None:
    suffix = path.suffix.lower()
    if path.name.startswith("."):
        return Reason.HIDDEN_FILE
    if suffix == ".lrv":  # Action cameras write one beside each video, under another name.
        return Reason.PROXY
    return None if suffix in names.MEDIA_SUFFIXES else Reason.OTHER


def file_version(status: os.stat_result) -> tuple[int, ...]:
    # Taggers often put the modification time back (`exiftool -P`), but they cannot put back the change time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _companion_version(path: Path) -> tuple[int, ...]:
    try:
        return file_version(path.stat())
    except OSError:
        return ()
