"""Runs the default method's first half on a split's queries, in libraries of several kinds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from random import Random

from placeprint import Library, Search
from placeprint.core.earth import metres_between
from placeprint.core.workers import in_parallel
from placeprint.evaluation.truth import Query
from placeprint.search.evidence import Evidence
from placeprint.search.gathering import gather_evidence
from placeprint.search.places import FAR_M, SAME_PLACE_M, metres_apart
from placeprint.search.weights import Weights
from placeprint.store.catalogue import Photo

from ..extracted import fresh
from .splits import ELSEWHERE, Kind, Shot, Split

_SMALL_SIZES = (10, 30, 100)
_GAP_M = 60
_FEW = 10


class Setting(StrEnum):
    WHOLE = "the whole library"
    ABSENT = "its place taken out"
    GAP = "the nearest photos taken out"
    SMALL = "a few photos at random"
    LOOK_ALIKES = "a few of the photos that look most like it"
    ONE_PLACE = "only the photos round one of those"
    FURTHER_ON = "only a few photos from a little way off"


@dataclass(frozen=True, kw_only=True)
class Trial:
    split: Split
    query: Query
    setting: Setting
    placeless: bool
    evidence: Evidence


def run_trials(
    split: Split, library: Library, shots: Mapping[Path, Shot], weights: Weights, *, with_model: bool = True
) -> list[Trial]:
    """Each query against the whole library, a small one, and one that lacks its place or the photos nearest to it."""
    photos = list(library.photos())
    queries = split.queries if with_model else split.queries[::4]

    def trials_of(number: int) -> list[Trial]:
        query = queries[number]
        shot, trials = shots[query.path], []
        features = fresh(shot.features if with_model else replace(shot.features, appearance=None))
        for setting, members in _libraries(split, query, photos, number).items():
            with library.snapshot(Search(excluded=frozenset({each.id for each in photos} - members))) as snapshot:
                if snapshot and members:
                    evidence = gather_evidence(features, snapshot, weights)
                    trials.append(
                        Trial(split=split, query=query, setting=setting, placeless=shot.placeless, evidence=evidence)
                    )
        return trials

    return [trial for trials in in_parallel(trials_of, range(len(queries))) for trial in trials]


def narrowed(trials: Sequence[Trial]) -> list[Trial]:
    """Libraries of a few photos, cut from others' candidates. They hold little or nothing to compare a match with."""
    made = []
    for number, trial in enumerate(trials):
        random, candidates = Random(number), trial.evidence.candidates
        if trial.setting not in (Setting.WHOLE, Setting.GAP) or not candidates:
            continue
        # The rendered town is the hardest case, and has the fewest queries.
        for _ in range(4 if trial.split.kind == Kind.RENDERED else 1):
            shuffled = random.sample(candidates, len(candidates))
            centre = max(shuffled[:4], key=lambda each: each.inlier_count or 0)
            near = [each for each in shuffled if each is centre or metres_apart(centre.photo, each.photo) <= FAR_M]
            setting, kept = random.choice([(Setting.LOOK_ALIKES, shuffled), (Setting.ONE_PLACE, near)])
            if trial.setting == Setting.GAP:
                setting = Setting.FURTHER_ON
                kept = sorted(candidates, key=lambda each: _metres(trial.query, each.photo))
                kept = [each for each in kept if metres_apart(kept[0].photo, each.photo) <= SAME_PLACE_M]
            evidence = replace(trial.evidence, candidates=kept[:_FEW], library_photos=len(kept[:_FEW]))
            made.append(replace(trial, setting=setting, evidence=evidence))
    return made


def _libraries(split: Split, query: Query, photos: list[Photo], number: int) -> dict[Setting, set[int]]:
    random, everything = Random(number), {photo.id for photo in photos}
    libraries = {Setting.WHOLE: everything}
    if query.set_name == ELSEWHERE:
        return libraries
    right = [photo.id for photo in photos if query.accepts(photo)]
    if (size := _SMALL_SIZES[number % len(_SMALL_SIZES)]) < len(photos):
        # Chance seldom puts the query's place in a small library, so every other one is given it.
        given = random.sample(right, 1) if right and random.random() < 0.5 else []
        libraries[Setting.SMALL] = {*given, *random.sample(sorted(everything), size - len(given))}
    # A night query's neighbouring frames show its place under other names, so it cannot be taken out.
    if right and number % 2 and query.set_name != "night":
        libraries[Setting.ABSENT] = everything - {*right}
    elif right and query.position and split.kind in (Kind.ALBUM, Kind.STREETS):
        near = {each.id for each in photos if _metres(query, each) < _GAP_M}
        if near:
            libraries[Setting.GAP] = everything - near
    return libraries


def _metres(query: Query, photo: Photo) -> float:
    return metres_between(query.position, photo.position) if query.position and photo.position else math.inf
