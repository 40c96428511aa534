"""What a file's name says: its kind, and which XMP sidecars and Takeout JSON belong to a photo."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"}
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
UNFINISHED_SUFFIX = ".placeprint-tmp"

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
_EDITED = re.compile(
    r"-(edited|effects|smile|mix|bearbeitet|bewerkt|modifi(é|e\u0301)|modificato|editado|editada|ha editado|editat"
    r"|edytowane|redigerad|redigeret|redigert|muokattu|upraveno|измененный|編集済み|已修改|수정됨)(?=(\(\d+\))?$)",
    re.IGNORECASE,
)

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
    # `photo.png.xmp` belongs to `photo.png`, not to `photo.png.jpg`.
    converted = Path(photo.stem).suffix.lower() in MEDIA_SUFFIXES
    bases = [photo.name] if converted or not photo.suffix else [photo.name, photo.stem]
    names = (next(filter(exists, (f"{base}.xmp", f"{base}.XMP")), None) for base in bases)
    return tuple(photo.with_name(name) for name in names if name)


def has_namesake(photo: Path) -> bool:
    """Whether another photo, raw file or video has the same claim to `photo.xmp`."""
    others = (photo.with_suffix(each) for suffix in MEDIA_SUFFIXES for each in (suffix, suffix.upper()))
    # Where names ignore case, `photo.JPG` is the photo itself.
    return any(os.path.lexists(other) and not os.path.samestat(other.lstat(), photo.lstat()) for other in others)


def takeout_files(photo: Path, exists: Exists) -> tuple[Path, ...]:
    """The JSON files that Google Takeout may have written for this photo, the surest first."""
    return tuple(photo.with_name(name) for name in dict.fromkeys(_takeout_names(photo)) if exists(name))


def takeout_original(stem: str) -> tuple[str, str]:
    """`photo-edited(1)` as its uploaded name and its copy number: `photo` and `(1)`."""
    stem = _EDITED.sub("", stem)
    number = _COPY_NUMBER.search(stem)
    return (stem[: number.start()], number[0]) if number else (stem, "")


def _takeout_names(photo: Path) -> Iterator[str]:
    original, number = takeout_original(photo.stem)
    for stem, copy in dict.fromkeys([(photo.stem, ""), (original + number, ""), (original, number)]):
        for whole in (f"{stem}{photo.suffix}.supplemental-metadata", stem + photo.suffix, stem):
            yield f"{whole}{copy}.json"
            # Clipping the copy number away would name the first copy's file.
            if copy or not number or len(stem) <= _TAKEOUT_NAME_LENGTH:
                yield f"{whole[:_TAKEOUT_NAME_LENGTH]}{copy}.json"
