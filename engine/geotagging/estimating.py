"""One run of `geotag`: learns from the photos that have a position, and estimates the others."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from ..core.answers import Answer, Search
from ..core.errors import PhotoError
from ..core.workers import Progress, in_parallel, no_progress
from ..library.adding import AddSummary
from ..library.library import Library, Paths, path_list
from ..photos.decode import decode, read_photo
from ..photos.discover import Failed, Found, discover, file_version
from ..photos.files import cause
from ..photos.tags import Tags, read_tags
from ..store.anchors import anchors_of, files_with_place_only
from ..store.catalogue import ids_at_paths, path_text, read_settings
from ..store.estimates import recall_estimate
from ..store.files import missing_photos
from ..store.transactions import reading
from .tracks import Anchor, Interpolation, Refusal, Tracks
from .weighing import picture_search, weigh

_DEFAULTS = Search()
_VERSION = version("placeprint")


@dataclass(frozen=True, kw_only=True)
class Estimate:
    answer: Answer
    taken_at: datetime | None = None
    anchors: tuple[Anchor, ...] = ()  # the photos before and after, if its time gives a position
    anchors_contradicted: bool = False  # its camera's positions round that time cannot all be right
    problem: str | None = None  # why the photo's own position was left out

    def refusal(self) -> Failed | None:
        """A position that was left out may be the only record of the true one, so no estimate may take its place."""
        if self.problem is None:
            return None
        return Failed(path=Path(self.answer.path), reason=f"it has a position that was left out ({self.problem})")


@dataclass(frozen=True, kw_only=True)
class Geotagging:
    paths: list[Path]  # as they were named
    search: Search
    added: AddSummary
    positioned: list[Path]  # the photos with a sidecar that the run saw to have a position of their own
    estimates: list[Estimate]  # by path: one for each photo without a position, and for each file that failed

    @property
    def answers(self) -> list[Answer]:
        return [estimate.answer for estimate in self.estimates]


@dataclass(frozen=True, kw_only=True)
class _Query:
    path: Path
    tags: Tags
    version: tuple[int, ...]


def geotag(
    library: Library, paths: Paths, search: Search = _DEFAULTS, *, progress: Progress = no_progress
) -> Geotagging:
    """Add the photos that have a position to the library, and estimate the others. No file is changed."""
    if search.method != "default":
        raise ValueError("geotag needs the default method, since only that has a confidence to act on")
    named = path_list(paths)
    with_sidecars = [each.path for each in discover(named) if isinstance(each, Found) and each.sidecars]
    added = library.add(named, find_missing=True, progress=progress)
    with reading(library.database) as connection:
        place_only = files_with_place_only(connection)
        held = ids_at_paths(connection, list(map(path_text, with_sidecars)))
        among_present = replace(search, excluded=search.excluded | missing_photos(connection))
    files = {found.path: found for found in (*added.without_position, *_among(named, place_only))}
    failed = {failure.path for failure in added.failed}
    opened = list(in_parallel(_open, (found for path, found in files.items() if path not in failed)))
    # One that has a position here has just been given it, or holds an estimate that has lost its mark.
    queries = [each for each in opened if isinstance(each, _Query) and each.tags.position is None]
    estimates = [_error(each) for each in (*added.failed, *opened) if isinstance(each, Failed)]
    estimator = _Estimator(library, among_present, queries)
    for done, estimate in enumerate(in_parallel(estimator.estimate, queries), start=1):
        estimates.append(estimate)
        progress("Locating", done, len(queries))
    estimates.sort(key=lambda estimate: estimate.answer.path)
    positioned = [path for path in with_sidecars if path_text(path) in held and not (path in files or path in failed)]
    return Geotagging(paths=named, search=search, added=added, positioned=positioned, estimates=estimates)


def _among(paths: Sequence[Path], wanted: Mapping[str, int]) -> list[Found]:
    outcomes = discover(paths) if wanted else ()
    return [each for each in outcomes if isinstance(each, Found) and path_text(each.path) in wanted]


def _open(found: Found) -> _Query | Failed:
    try:
        return _Query(path=found.path, version=file_version(found.path.stat()), tags=read_tags(found))
    except OSError as error:
        return Failed(path=found.path, reason=cause(error))
    except PhotoError as error:
        return Failed(path=found.path, reason=str(error))


def _error(failure: Failed) -> Estimate:
    return Estimate(answer=Answer(path=str(failure.path), status="error", reason=failure.reason))


class _Estimator:
    def __init__(self, library: Library, search: Search, queries: Sequence[_Query]) -> None:
        self._library = library
        self._search = search
        with reading(library.database) as connection:
            self._settings = read_settings(connection)
            self._own_ids = ids_at_paths(connection, [path_text(query.path) for query in queries])
            anchors = anchors_of(connection, {query.tags.camera for query in queries if query.tags.camera})
        # A photo whose position has become unreadable is both a query and, by its old position, in the library.
        left_out = search.excluded | set(self._own_ids.values())
        self._tracks = Tracks(photo for photo in anchors if photo.id not in left_out)

    def estimate(self, query: _Query) -> Estimate:
        time = self._tracks.at(query.tags.camera, query.tags.taken_at)
        question = self._question(query)
        with reading(self._library.database) as connection:
            recalled = recall_estimate(connection, question)
        try:
            answer = replace(recalled or weigh(self._by_picture(query.path), time, self._search), path=str(query.path))
        except PhotoError as error:
            return _error(Failed(path=query.path, reason=str(error)))
        if recalled is None:
            self._library.record(answer, self._search, question)
        anchors = (time.leg.start, time.leg.end) if isinstance(time, Interpolation) else ()
        return Estimate(
            answer=answer,
            taken_at=query.tags.taken_at,
            anchors=anchors,
            anchors_contradicted=isinstance(time, Refusal) and time.contradicted,
            problem=query.tags.problem,
        )

    def _question(self, query: _Query) -> str:
        """A digest of all that the answer depends on. Of a sidecar that is only the time and camera it may give."""
        photo = query.path, query.version, query.tags.taken_at, query.tags.camera
        return hashlib.blake2b(ascii((photo, self._search, self._settings, _VERSION)).encode()).hexdigest()[:32]

    def _by_picture(self, path: Path) -> Answer:
        picture = decode(read_photo(path))
        if self._settings is None:
            return Answer(status="unknown", reason="the library is empty: no photo has a position to learn from")
        search = picture_search(self._search)
        if own_id := self._own_ids.get(path_text(path)):
            search = replace(search, excluded=search.excluded | {own_id})
        return self._library.locate_picture(picture, search)
