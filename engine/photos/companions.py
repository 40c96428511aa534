"""Finds the files that are one shot: a raw file and its JPEG, or a Live Photo and its video."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path

from . import names
from .shots import SAME_CLIP, SAME_SHOT, is_same_shot
from .tags import Tags

# `IMG_1.CR2.jpg`, and Pixel's `PXL_1.MP.jpg`, `PXL_1.RAW-01.MP.COVER.jpg` and `PXL_1.RAW-02.ORIGINAL.dng`.
_ENDINGS = re.compile(rf"(?:\.raw-\d\d|\.cover|\.original|{'|'.join(map(re.escape, sorted(names.MEDIA_SUFFIXES)))})+$")
_STILL, _RAW, _VIDEO = range(3)


def companions(tags_by_path: Mapping[Path, Tags]) -> list[list[Path]]:
    """Every path in exactly one group, most of them alone. A group starts with the file whose picture is best.

    Files are one shot if they share Apple's content identifier, or their name, time and camera. The groups come in the
    order of the mapping.
    """
    groups = {path: [path] for path in tags_by_path}
    for one, other in _pairs(tags_by_path):
        kept, joining = sorted((groups[one], groups[other]), key=len, reverse=True)
        if kept is not joining:
            kept += joining
            groups |= dict.fromkeys(joining, kept)
    return [sorted(group, key=_rank) for group in {id(group): group for group in groups.values()}.values()]


def are_companions(one: Path, ours: Tags, other: Path, theirs: Tags) -> bool:
    return len(companions({one: ours, other: theirs})) == 1


def _pairs(tags_by_path: Mapping[Path, Tags]) -> Iterator[tuple[Path, Path]]:
    identified, in_folder, anywhere = (defaultdict[object, list[Path]](list) for _ in range(3))
    for path, tags in tags_by_path.items():
        if tags.content_id:
            identified[tags.content_id].append(path)
        if tags.taken_at:
            in_folder[path.parent, _name(path)].append(path)
        if tags.taken_at and tags.camera and _kind(path) != _VIDEO:
            anywhere[_name(path), tags.taken_at.replace(microsecond=0)].append(path)
    for paths in identified.values():
        # Copies of a photo without its video are left to the library, which knows copies by their content.
        if _differ_in_type(paths):
            yield from ((paths[0], path) for path in paths[1:])
    for paths in in_folder.values():
        for one, other in combinations(paths, 2):
            within = SAME_CLIP if _VIDEO in (_kind(one), _kind(other)) else SAME_SHOT
            if _differ_in_type((one, other)) and is_same_shot(tags_by_path[one], tags_by_path[other], within):
                yield one, other
    # Cameras with two cards, and people, put raw files in a folder of their own.
    for paths in anywhere.values():
        raws, stills = ([path for path in paths if _kind(path) == kind] for kind in (_RAW, _STILL))
        # Several raw files of one name and second are copies, or come from a clock that stands still.
        if len(raws) == 1 and len({names.kind_of(path.suffix) for path in stills}) == len(stills):
            yield from (
                (raws[0], still) for still in stills if is_same_shot(tags_by_path[raws[0]], tags_by_path[still])
            )


def _differ_in_type(paths: Iterable[Path]) -> bool:
    return len({names.kind_of(path.suffix) for path in paths}) > 1


def _name(path: Path) -> str:
    return _ENDINGS.sub("", unicodedata.normalize("NFC", path.stem).casefold())


def _kind(path: Path) -> int:
    suffix = path.suffix.lower()
    return _VIDEO if suffix in names.VIDEO_SUFFIXES else _RAW if suffix in names.RAW_SUFFIXES else _STILL


def _rank(path: Path) -> tuple[int, int, Path]:
    """An edited copy, which may be cropped, has the longer name."""
    return _kind(path), len(path.stem), path
