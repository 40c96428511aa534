"""The photos that the weights are fitted on, each lot split into a library and its queries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from PIL import Image

from placeprint import Library
from placeprint.core.answers import WIDEST_RADIUS_M
from placeprint.core.workers import in_parallel
from placeprint.demo.scenes import render_scene, scene_position
from placeprint.evaluation.truth import Query, read_queries
from placeprint.photos.decode import decode, read_photo
from placeprint.photos.discover import Found, discover
from placeprint.photos.tags import read_tags
from placeprint.search.places import ELSEWHERE_M
from placeprint.vision.features import Features, why_placeless

from ..photo_set import hidden_photos, write_manifest
from ..props import sign, van, with_prop

ELSEWHERE = "elsewhere"
_FIRST_PLACE = 100  # The tests use lower ones.


class Kind(StrEnum):
    ALBUM = "album"
    STREETS = "streets"
    LANDMARKS = "landmarks"
    RENDERED = "rendered"


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str
    kind: Kind
    library: list[Query]  # each with its one place, if it has any
    queries: list[Query]  # their tolerance is how far off a located answer may be
    swapped: bool = False  # an album is split otherwise than in the benchmark that the tables report


@dataclass(frozen=True, kw_only=True)
class Shot:
    query: Query
    features: Features
    placeless: bool


def folder_split(folder: Path, kind: Kind) -> Split:
    """A folder with library.csv and queries.csv."""
    library, queries = (read_queries(folder / name, ELSEWHERE_M) for name in ("library.csv", "queries.csv"))
    return Split(name=str(kind), kind=kind, library=library, queries=queries)


def album_splits(folder: Path) -> list[Split]:
    """Each album both ways round. lost-fix/ALBUM and elsewhere/ALBUM hold photos/, and the hidden ones' truth.csv."""
    splits = []
    for album in sorted((folder / "lost-fix").iterdir()):
        tagged, hidden = _tagged(album), hidden_photos(album)
        strangers = [replace(each, set_name=ELSEWHERE) for each in hidden_photos(folder / ELSEWHERE / album.name)]
        splits += [
            Split(name=album.name, kind=Kind.ALBUM, library=tagged, queries=hidden + strangers),
            Split(name=album.name, kind=Kind.ALBUM, library=hidden, queries=tagged + strangers, swapped=True),
        ]
    return splits


def track_splits(folder: Path) -> list[Split]:
    """The albums that have tracks, in which fewer photos are tagged."""
    return [
        Split(name=album.name, kind=Kind.ALBUM, library=_tagged(album), queries=hidden_photos(album), swapped=True)
        for album in sorted((folder / "track").glob("*"))
    ]


def _tagged(album: Path) -> list[Query]:
    found = (each for each in discover([album / "photos"]) if isinstance(each, Found))
    positions = ((each.path, read_tags(each).position) for each in found)
    return [
        Query(path=path, position=position, tolerance_m=WIDEST_RADIUS_M) for path, position in positions if position
    ]


def rendered_split(folder: Path, places: int) -> Split:
    """A town whose streets are all made of the same parts, and in which signs and vans turn up in two places."""
    folder.mkdir(parents=True, exist_ok=True)

    def photo(number: int, view: int, prop: int | None = None) -> Query:
        place = _FIRST_PLACE + number
        path = folder / f"{place}-{view}-{prop}.jpg"
        if not path.exists():
            picture = render_scene(place, view)
            if prop is not None:
                picture = with_prop(picture, (sign, van)[prop % 2](_FIRST_PLACE + prop), 3 * place + view)
            Image.fromarray(picture).save(path, quality=90)
        return Query(path=path, position=scene_position(place, view), tolerance_m=ELSEWHERE_M)

    numbers = range(places)
    library = [photo(number, 0, number if number % 3 else None) for number in numbers]
    queries = [
        *(photo(number, 2, number if number % 2 and number % 3 else None) for number in numbers),
        *(photo(places + number, 2) for number in numbers),
        *(photo(2 * places + number, 2, number) for number in numbers if number % 3),
    ]
    return Split(name=str(Kind.RENDERED), kind=Kind.RENDERED, library=library, queries=queries)


def filled(db: Path, photos: Iterable[Query]) -> Library:
    """The library in this folder, with these photos. A later run finds them there, and reads none again."""
    db.parent.mkdir(parents=True, exist_ok=True)
    manifest = write_manifest(db.with_suffix(".csv"), photos)
    library = Library.open(db)
    if failed := library.add(manifest).failed:
        library.close()
        raise RuntimeError(f"{failed[0].path}: {failed[0].reason}")
    return library


def shots_in(library: Library, photos: Sequence[Query]) -> dict[Path, Shot]:
    def shot(photo: Query) -> Shot:
        [photo_id] = library.find(photo.path)
        features = library.features(photo_id)
        assert features
        placeless = why_placeless(decode(read_photo(photo.path)), replace(features.keypoints))
        return Shot(query=photo, features=features, placeless=bool(placeless))

    return {each.query.path: each for each in in_parallel(shot, photos)}
