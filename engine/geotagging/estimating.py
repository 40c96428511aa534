"""One run of `geotag`: learns from the photos that have a position, and estimates the others."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ..core.answers import METHODS, Answer, Search
from ..core.errors import PhotoError
from ..core.workers import Progress, no_progress
from ..gazetteer.towns import with_town
from ..library.adding import AddSummary
from ..library.library import Library, Paths, path_list, path_text
from ..photos.discover import Failed, Found, discover
from ..photos.tags import Tags, read_tags
from .tracks import Anchor, Interpolation, Refusal, Tracks
from .weighing import picture_search, weigh

_DEFAULTS = Search()


@dataclass(frozen=True, kw_only=True)
class Estimate:
    answer: Answer
    photo_id: int | None = None  # in the catalogue; None for a file that failed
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


def geotag(
    library: Library,
    paths: Paths,
    search: Search = _DEFAULTS,
    *,
    progress: Progress = no_progress,
    afresh: bool = False,
) -> Geotagging:
    """Add the photos that have a position to the library, and estimate the others. No file is changed.

    With `afresh`, every photo is searched for again, which gives the same answers more slowly.
    """
    if not METHODS[search.method].calibrated:
        raise ValueError("geotag needs the default method, since only that has a confidence to act on")
    named = path_list(paths)
    with_sidecars = [each.path for each in discover(named) if isinstance(each, Found) and each.sidecars]
    added = library.add(named, find_missing=True, progress=progress)
    place_only = _among(named, library.queries.paths_with_place_only())
    files = {found.path: found for found in (*added.without_position, *place_only)}
    failed = {failure.path for failure in added.failed}
    estimates, queries = list(map(_error, added.failed)), {}
    for path in sorted(files.keys() - failed):
        try:
            tags = read_tags(files[path])
        except PhotoError as error:
            estimates.append(_error(Failed(path=path, reason=str(error))))
        else:
            # One that has a position here has just been given it, or holds an estimate that has lost its mark.
            if tags.position is None:
                queries[path] = tags
    among_present = replace(search, excluded=search.excluded | library.queries.missing_photos())
    estimates += _estimate(library, queries, among_present, progress, afresh=afresh)
    estimates.sort(key=lambda estimate: estimate.answer.path)
    library.queries.keep(((each.photo_id, each.answer) for each in estimates if each.photo_id), search)
    held = library.queries.files(path for path in with_sidecars if not (path in files or path in failed))
    positioned = [path for path in with_sidecars if path in held and held[path].labelled]
    return Geotagging(paths=named, search=search, added=added, positioned=positioned, estimates=estimates)


def _among(paths: Sequence[Path], wanted: Collection[str]) -> list[Found]:
    outcomes = discover(paths) if wanted else ()
    return [each for each in outcomes if isinstance(each, Found) and path_text(each.path) in wanted]


def _error(failure: Failed) -> Estimate:
    return Estimate(answer=Answer(path=str(failure.path), status="error", reason=failure.reason))


def _estimate(
    library: Library, queries: dict[Path, Tags], search: Search, progress: Progress, *, afresh: bool
) -> Iterator[Estimate]:
    """The pictures' answers are stored. Weighing them with the time is cheap, and is done on every run."""
    known = library.queries.files(queries)
    pictures = library.queries.by_picture(known, picture_search(search), progress, afresh=afresh)
    anchors = library.queries.anchors({tags.camera for tags in queries.values() if tags.camera})
    # A photo whose position has become unreadable is both a query and, by its old position, in the library.
    left_out = search.excluded | {file.photo_id for file in known.values() if file.labelled}
    tracks = Tracks(photo for photo in anchors if photo.id not in left_out)
    for path, tags in queries.items():
        picture = pictures.get(path, PhotoError("another command removed it meanwhile; run this again"))
        if isinstance(picture, PhotoError):
            yield _error(Failed(path=path, reason=str(picture)))
            continue
        time = tracks.at(tags.camera, tags.taken_at)
        yield Estimate(
            answer=with_town(replace(weigh(picture, time, search), path=str(path))),
            photo_id=known[path].photo_id,
            taken_at=tags.taken_at,
            anchors=(time.leg.start, time.leg.end) if isinstance(time, Interpolation) else (),
            anchors_contradicted=isinstance(time, Refusal) and time.contradicted,
            problem=tags.problem,
        )
