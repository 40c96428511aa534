"""Runs the default method's first half on the benchmark's queries, in libraries of several kinds."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from placeprint import Library, Search
from placeprint.adding import describe_photo
from placeprint.demo.scenes import scene_name, write_scene
from placeprint.photos.decode import read_photo
from placeprint.search.evidence import Evidence, gather_evidence
from placeprint.store.connection import stop_embedded
from placeprint.vision.features import Features
from placeprint.workers import in_parallel

from .photo_set import Query

WHOLE = "whole library"
ABSENT = "its place taken out"
TOWN = "rendered town"
SMALL_SIZES = (10, 100)


@dataclass(frozen=True, kw_only=True)
class Trial:
    query: Query
    kind: str  # WHOLE, ABSENT, TOWN or the size of a random library
    present: bool  # whether the library shows the query's place
    photos: int
    evidence: list[Evidence]


def query_features(queries: Sequence[Query]) -> list[Features]:
    return list(in_parallel(lambda query: describe_photo(read_photo(query.path), True, None)[0], queries))


def fresh(features: Features) -> Features:
    """A copy to search with. It takes its decoded arrays with it when it goes, which saves gigabytes."""
    appearance = replace(features.appearance) if features.appearance else None
    return replace(features, keypoints=replace(features.keypoints), appearance=appearance)


def run_trials(
    library: Library, queries: Sequence[Query], features: Sequence[Features], *, use_model: bool = True
) -> list[Trial]:
    """Each query against the whole library, the library without its place, and a random library of each small size.

    Every other small library is given a photo of the query's place, since chance seldom puts one there.
    """
    places = {photo.id: photo.place or "" for photo in library.photos()}

    def trials_of(number: int) -> list[Trial]:
        query, random = queries[number], Random(number)
        right = sorted(photo_id for photo_id, place in places.items() if place in query.accepted)
        libraries = {WHOLE: set(places)}
        # A night query's neighbouring frames show its place under other names, so it cannot be taken out.
        if right and query.set_name != "night":
            libraries[ABSENT] = set(places) - set(right)
        for size in SMALL_SIZES:
            given = random.sample(right, 1) if right and random.random() < 0.5 else []
            libraries[str(size)] = {*given, *random.sample(sorted(places), size - len(given))}
        asked = fresh(features[number] if use_model else replace(features[number], appearance=None))
        trials = []
        for kind, members in libraries.items():
            with library.snapshot(Search(excluded=frozenset(places.keys() - members))) as snapshot:
                evidence = gather_evidence(asked, snapshot) if snapshot else []
            present = not members.isdisjoint(right)
            trials.append(Trial(query=query, kind=kind, present=present, photos=len(members), evidence=evidence))
        return trials

    return [trial for trials in in_parallel(trials_of, range(len(queries))) for trial in trials]


def town_trials() -> list[Trial]:
    """Absent places of the rendered town, whose streets are all made of the same parts. The tests use other places."""
    trials = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for place in range(100, 108):
            for view in (0, 1):
                write_scene(folder / "known" / scene_name(place) / f"{view}.jpg", place, view, geotagged=True)
        paths = [write_scene(folder / f"{place}.jpg", place, 2, geotagged=False) for place in range(108, 168)]
        queries = [Query(path=path, set_name=TOWN, accepted=frozenset(), position=None) for path in paths]
        with Library.open(folder / "library") as library:
            photos = library.add(folder / "known", place_from_folder=True).added
            for query, features in zip(queries, query_features(queries), strict=True):
                with library.snapshot() as snapshot:
                    evidence = gather_evidence(features, snapshot) if snapshot else []
                trials.append(Trial(query=query, kind=TOWN, present=False, photos=photos, evidence=evidence))
        stop_embedded(folder / "library")
    return trials
