"""Puts queries to a library, with one or more methods."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from ..core.answers import Answer, Search
from ..core.errors import PhotoError, PlaceprintError
from ..core.workers import Progress, in_parallel, no_progress
from ..library.library import Library, PathLike, Photo
from ..photos.decode import decode, read_photo
from ..vision.features import Features, completed
from .held_out import HeldOut
from .metrics import DEEPEST_RANK, Trial
from .report import Report
from .truth import TOLERANCE_M, Query, read_queries


def evaluate(
    library: Library,
    manifest: PathLike | None = None,
    *,
    searches: Sequence[Search] = (Search(),),
    sample: int | None = None,
    tolerance_m: float = TOLERANCE_M,
    progress: Progress = no_progress,
) -> list[Report]:
    """One report for each search, on a manifest's queries or else on the library's own photos. Changes nothing.

    `sample` takes so many queries at random, the same ones each time. A file that fails is a trial with an error.
    """
    if not 0 < tolerance_m < math.inf:
        raise ValueError("the tolerance must be more than 0 m")
    if sample is not None and sample < 1:
        raise ValueError("the sample must be at least 1")
    queries = None if manifest is None else read_queries(Path(manifest), tolerance_m)
    if queries == []:
        raise PhotoError(f"{manifest}: the manifest lists no query")
    if not list(library.photos(limit=1)):
        raise PlaceprintError("The library is empty. Add photos first: placeprint add FOLDER")
    extractor = library.extractor().narrowed_to(*searches)

    def run[Item](ask: Callable[[Item], list[Trial]], items: list[Item]) -> list[Report]:
        if sample is not None and sample < len(items):
            items = [items[at] for at in sorted(Random(0).sample(range(len(items)), sample))]
        by_query = []
        for trials in in_parallel(ask, items):
            by_query.append(trials)
            progress("Evaluating", len(by_query), len(items))
        return [Report(search=search, trials=[each[at] for each in by_query]) for at, search in enumerate(searches)]

    def ask_file(query: Query) -> list[Trial]:
        try:
            picture = decode(read_photo(query.path))
        except PhotoError as error:
            return _failed(query, str(error), searches)
        return try_query(library, query, extractor.extract(picture), searches)

    def ask_photo(photo: Photo) -> list[Trial]:
        features, thumbnail = library.features(photo.id), library.thumbnail(photo.id)
        if features is None or thumbnail is None:
            return _failed(Query(path=Path(photo.path), known=False), "it has just left the library", searches)
        excluded = held_out.left_out(photo, features)
        narrowed = [replace(search, excluded=search.excluded | excluded) for search in searches]
        return try_query(library, held_out.query(photo, excluded), completed(features, decode(thumbnail)), narrowed)

    if queries:
        extractor.embedder()  # Loaded here, where Ctrl-C can stop a download.
        return run(ask_file, queries)
    photos = list(library.photos())
    held_out = HeldOut(library, photos, tolerance_m)
    return run(ask_photo, photos)


def try_query(library: Library, query: Query, features: Features, searches: Sequence[Search]) -> list[Trial]:
    """One trial for each search. Asking with no threshold keeps the guess, so that every threshold can be judged."""
    trials = []
    for search in searches:
        guess = library.locate_features(features, replace(search, min_confidence=0, matches=DEEPEST_RANK))
        trials.append(Trial(query=query, guess=replace(guess, path=str(query.path)), threshold=search.threshold))
    return trials


def _failed(query: Query, reason: str, searches: Sequence[Search]) -> list[Trial]:
    guess = Answer(path=str(query.path), status="error", reason=reason)
    return [Trial(query=query, guess=guess, threshold=search.threshold) for search in searches]
