"""What a file's name says: its kind, and which XMP sidecars and Takeout JSON belong to a photo."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"}
    | {".jxl"}
)
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".gpr", ".iiq", ".kdc", ".mef", ".mos", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
VIDEO_SUFFIXES = frozenset(
    {".3g2", ".3gp", ".avi", ".flv", ".insv", ".lrv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".mv", ".vob", ".webm", ".wmv"}
)
MEDIA_SUFFIXES = PHOTO_SUFFIXES | RAW_SUFFIXES | VIDEO_SUFFIXES
SIDECAR_SUFFIXES = frozenset({".xmp", ".json", ".aae", ".pp3", ".dop", ".thm"})

# Folders that a program keeps as one document: Apple Photos, iPhoto, Aperture, Photo Booth, iMovie, Final Cut,
# Lightroom and Capture One.
_PACKAGE_SUFFIXES = frozenset(
    {".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".migratedaplibrary", ".apvault"}
    | {".imovielibrary", ".fcpbundle", ".lrdata", ".lrlibrary", ".lrcat-data", ".cocatalog"}
)
_PACKAGE_NAMES = frozenset({"iphoto library", "photo booth library"})

_TAKEOUT_NAME_LENGTH = 46
_COPY_NUMBER = re.compile(r"\(\d+\)$")
# Takeout names an edited copy in the account's language.
_EDITED = frozenset(
    {"edited", "effects", "smile", "mix", "bearbeitet", "bewerkt", "modifié", "modificato", "editado", "editada"}
    | {"ha editado", "editat", "edytowane", "redigerad", "redigeret", "redigert", "muokattu", "upraveno"}
    | {"измененный", "編集済み", "已修改", "수정됨"}
)
_TAKEOUT_FOLDER = re.compile(r"takeout(?![a-z])", re.IGNORECASE)
_SPELLINGS = {".jpeg": ".jpg", ".jpe": ".jpg", ".tiff": ".tif", ".heif": ".heic"}

# Whether the photo's folder holds a file of this name.
Exists = Callable[[str], bool]


def beside(photo: Path) -> Exists:
    """Asks the file system name by name, which for one photo is cheaper than listing its folder."""
    folder = f"{photo.parent}{os.sep}"
    return lambda name: os.path.lexists(folder + name)


def is_library_package(folder: Path) -> bool:
    return folder.suffix.lower() in _PACKAGE_SUFFIXES or folder.name.lower() in _PACKAGE_NAMES


def library_package(path: Path) -> Path | None:
    """The other program's library package that `path` is, or lies in, by whatever links it is reached."""
    # A link to a file is where it stands, as its sidecars are.
    real = Path(os.path.realpath(path if os.path.isdir(path) else path.parent))  # noqa: PTH112 (is_dir may raise)
    return next(filter(is_library_package, [*reversed(real.parents), real]), None)


def xmp_sidecars(photo: Path, exists: Exists) -> tuple[Path, ...]:
    """Those of `photo.jpg.xmp` and `photo.xmp` that exist, in that order."""
    bases = [photo.name] if is_converted(photo) or not photo.suffix else [photo.name, photo.stem]
    names = (next(filter(exists, (f"{base}.xmp", f"{base}.XMP")), None) for base in bases)
    return tuple(photo.with_name(name) for name in names if name)


def is_converted(photo: Path) -> bool:
    """`photo.png.xmp` belongs to `photo.png`, not to `photo.png.jpg`."""
    return Path(photo.stem).suffix.lower() in MEDIA_SUFFIXES


def has_namesake(photo: Path) -> bool:
    return bool(namesakes(photo, beside(photo)))


def namesakes(photo: Path, exists: Exists) -> list[Path]:
    """The other photos, raw files and videos that have the same claim to `photo.xmp`."""
    spelled = (photo.stem + each for suffix in sorted(MEDIA_SUFFIXES) for each in (suffix, suffix.upper()))
    others = (photo.with_name(name) for name in spelled if name != photo.name and exists(name))
    # Where names ignore case, `photo.JPG` is the photo itself.
    return [other for other in others if not _is_same_file(other, photo)]


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return os.path.samestat(one.lstat(), other.lstat())
    except OSError:
        return False


def kind_of(suffix: str) -> str:
    """An extension in the one spelling that its relatives share."""
    return _SPELLINGS.get(suffix.lower(), suffix.lower())


def takeout_files(photo: Path, exists: Exists, parts: Sequence[Path] | None = None) -> tuple[Path, ...]:
    """The JSON files that Google Takeout or ExifTool may have written for this photo, the surest first.

    `parts` are the `takeout_parts` of its folder, if they are at hand.
    """
    candidates = list(dict.fromkeys(_takeout_names(photo)))
    found = [photo.with_name(name) for name in candidates if exists(name)]
    for folder in takeout_parts(photo.parent) if parts is None else parts:
        holds = beside(folder / photo.name)
        # Beside a file of the same name, the JSON is that file's.
        if not holds(photo.name):
            found += (folder / name for name in candidates if holds(name))
    return tuple(found)


def takeout_parts(folder: Path) -> tuple[Path, ...]:
    """The same folder in the other parts of a Takeout export, which splits photos from their JSON at random.

    Parts are unpacked as `Takeout`, `Takeout 2` and so on, or each into a folder of its own.
    """
    folder = Path(os.path.realpath(folder))
    twins: list[Path] = []
    for top in (each for each in (folder, *folder.parents) if _TAKEOUT_FOLDER.match(each.name)):
        twins += (each / folder.relative_to(top) for each in _siblings(top) if _TAKEOUT_FOLDER.match(each.name))
        if top.name.lower() == "takeout":
            twins += (each / folder.relative_to(top.parent) for each in _siblings(top.parent))
    real = (Path(os.path.realpath(twin)) for twin in twins if os.path.isdir(twin))  # noqa: PTH112 (is_dir may raise)
    return tuple(twin for twin in dict.fromkeys(real) if twin != folder)


def _siblings(folder: Path) -> list[Path]:
    try:
        return sorted(folder.parent.iterdir())
    except OSError:
        return []


def takeout_original(stem: str) -> tuple[str, str]:
    """`photo-edited(1)` as its uploaded name and its copy number: `photo` and `(1)`."""
    stem, number = _without_number(stem)
    original, dash, ending = stem.rpartition("-")
    ending = unicodedata.normalize("NFC", ending).casefold()
    clipped = len(stem) >= _TAKEOUT_NAME_LENGTH and any(word.startswith(ending) for word in _EDITED)
    if not dash or not (clipped or ending in _EDITED):
        return stem, number
    return (original, number) if number else _without_number(original)


def _without_number(stem: str) -> tuple[str, str]:
    number = _COPY_NUMBER.search(stem)
    return (stem[: number.start()], number[0]) if number else (stem, "")


def takeout_suffixes(photo: Path) -> list[str]:
    """The extensions that the uploaded file may have had. Google saves the edited copy of a HEIC or PNG as JPEG."""
    edited = "".join(takeout_original(photo.stem)) != photo.stem
    others = (".jpg", ".jpeg", ".heic", ".png") if edited else (photo.suffix,)
    return list(dict.fromkeys([photo.suffix, *(each for other in others for each in (other.lower(), other.upper()))]))


def _takeout_names(photo: Path) -> Iterator[str]:
    original, number = takeout_original(photo.stem)
    stems = dict.fromkeys([(photo.stem, ""), (original + number, ""), (original, number)])
    own, *others = takeout_suffixes(photo)
    # A photo that was uploaded without an extension gets one, but its JSON does not.
    for suffix, (stem, copy) in product((own, "", *others), stems):
        for whole in (f"{stem}{suffix}.supplemental-metadata", stem + suffix):
            # Clipping the copy number away would name the first copy's file.
            kept = (name for name in _clipped(whole) if copy or not number or name.startswith(stem))
            yield from (f"{name}{copy}.json" for name in (whole, *kept))


def _clipped(name: str) -> list[str]:
    """Exports count characters, UTF-16 units or bytes, and do so before macOS decomposes the accents."""
    if name.isascii():
        return [name[:_TAKEOUT_NAME_LENGTH]]
    whole = unicodedata.normalize("NFC", name)
    cuts = [whole[:_TAKEOUT_NAME_LENGTH]] + [
        whole.encode(codec, "replace")[: _TAKEOUT_NAME_LENGTH * width].decode(codec, "ignore")
        for codec, width in (("utf-16-le", 2), ("utf-8", 1))
    ]
    return [name[:_TAKEOUT_NAME_LENGTH], *cuts, *(unicodedata.normalize("NFD", cut) for cut in cuts)]
