"""Answers for catalogued photos by their pictures alone, doing no work twice.

A photo is decoded only if its features are not stored. A stored answer stands if the library has not changed. If it
has, the index is asked again, which is cheap, and the photo is compared again only if its shortlist is another.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.answers import Answer, Search
from ..core.errors import PhotoError
from ..core.workers import Progress, in_parallel
from ..photos.content import read_content
from ..photos.decode import decode
from ..search.choosing import Probe, Shortlist, WatchedSnapshot
from ..search.methods import verdict_on
from ..search.weights import Weights, weights_for
from ..store import searches
from ..store.catalogue import LibrarySettings, read_settings
from ..store.features import load_features, load_thumbnails, store_features
from ..store.files import KnownFile
from ..store.photos import held_by_id
from ..store.searches import StoredSearch
from ..store.transactions import reading, writing
from ..store.vocabularies import StoredVocabulary
from ..vision.extractor import describe_photo
from ..vision.features import FIRST_EXTRACTOR, Features, completed

if TYPE_CHECKING:
    from .library import Library

_EMPTY = Answer(status="unknown", reason="the library is empty: no photo has a position to learn from")
_LOOKED_UP_AT_ONCE = 2000
_STORED_AT_ONCE = 32


@dataclass(frozen=True, kw_only=True)
class _Task:
    file: KnownFile
    paths: list[Path]  # of identical files
    search: Search
    library_key: str
    stored: StoredSearch | None


@dataclass(frozen=True, kw_only=True)
class _Result:
    task: _Task
    answer: Answer | PhotoError
    stored: StoredSearch | None = None  # to keep
    probe: bytes | None = None  # None if the stored search was only confirmed
    described: tuple[Features, bytes] | None = None  # features and thumbnail that are not stored yet


class PictureSearch:
    def __init__(self, library: Library, search: Search, *, afresh: bool) -> None:
        self._library, self._database, self._search, self._afresh = library, library.database, search, afresh
        self._extractor = library.extractor()
        # The circle and the exclusions act only through the shortlist.
        self._options = replace(search, excluded=frozenset(), near=None, within_km=None)
        self._program = _digest(
            version("placeprint"), self._extractor.id, *_numbers(weights_for(self._extractor.model))
        )

    def run(self, queries: Mapping[Path, KnownFile], progress: Progress) -> dict[Path, Answer | PhotoError]:
        with reading(self._database) as connection:
            settings, vocabulary = read_settings(connection), self._library.vocabularies.current(connection)
        if vocabulary is None:
            return dict.fromkeys(queries, _EMPTY)
        state = _digest(self._probe_key(vocabulary), settings, replace(self._search, excluded=frozenset()))
        answers: dict[Path, Answer | PhotoError] = {}
        tasks = []
        for task in self._tasks(queries, _digest(state, sorted(self._search.excluded))):
            if task.stored and task.stored.answer and task.stored.library_key == task.library_key:
                answers |= dict.fromkeys(task.paths, task.stored.answer)
            else:
                tasks.append(task)
        if any(task.stored is None for task in tasks):
            self._extractor.download()
        for batch in batched(in_parallel(self._answer, tasks, ahead=_STORED_AT_ONCE), _STORED_AT_ONCE, strict=False):
            self._store(batch, settings)
            answers |= {path: result.answer for result in batch for path in result.task.paths}
            progress("Locating", len(answers), len(queries))
        return answers

    def _tasks(self, queries: Mapping[Path, KnownFile], state: str) -> list[_Task]:
        alike: dict[tuple[int, bool], list[Path]] = {}
        for path, file in queries.items():
            alike.setdefault((file.photo_id, file.labelled), []).append(path)
        tasks = []
        for batch in batched(alike.items(), _LOOKED_UP_AT_ONCE, strict=False):
            with reading(self._database) as connection:
                stored = {} if self._afresh else searches.stored_searches(connection, [key[0] for key, _ in batch])
            for (photo_id, labelled), paths in batch:
                # A photo with only a name, or whose position has become unreadable, is in the library too.
                search = (
                    replace(self._search, excluded=self._search.excluded | {photo_id}) if labelled else self._search
                )
                task = _Task(
                    file=queries[paths[0]],
                    paths=paths,
                    search=search,
                    library_key=_digest(state, labelled),
                    stored=stored.get(photo_id),
                )
                tasks.append(task)
        return tasks

    def _answer(self, task: _Task) -> _Result:
        try:
            return self._confirmed(task) or self._searched(task)
        except PhotoError as error:
            return _Result(task=task, answer=error)

    def _confirmed(self, task: _Task) -> _Result | None:
        """The stored answer, if the photo's shortlist is still the one that gave it."""
        if (stored := task.stored) is None or stored.answer is None:
            return None
        with reading(self._database) as connection:
            vocabulary = self._library.vocabularies.current(connection)
            probe = vocabulary and searches.load_probe(connection, task.file.photo_id, self._probe_key(vocabulary))
            if not (vocabulary and probe):
                return None
            shortlist = Shortlist(Probe.from_bytes(probe), WatchedSnapshot(connection, vocabulary, task.search))
            if stored.far_from:
                shortlist.add_far_from(stored.far_from)
            if not shortlist.photos or self._candidates_key(vocabulary, shortlist) != stored.candidates_key:
                return None
        return _Result(task=task, answer=stored.answer, stored=replace(stored, library_key=task.library_key))

    def _searched(self, task: _Task) -> _Result:
        features, described = self._stored_features(task.file.photo_id), None
        if features is None:
            content = read_content(task.paths[0])
            if content.hash != task.file.content_hash:
                raise PhotoError("it changed while it was being read; run this again")
            features, _ = described = describe_photo(content.picture(), self._extractor)
        with reading(self._database) as connection:
            vocabulary = self._library.vocabularies.current(connection)
            snapshot = WatchedSnapshot(connection, vocabulary, task.search) if vocabulary else None
            answer = verdict_on(features, snapshot, task.search, self._extractor.model).answer(task.search)
            if not (vocabulary and snapshot and (shortlist := snapshot.shortlist)):
                return _Result(task=task, answer=answer, described=described)
            stored = StoredSearch(
                probe_key=self._probe_key(vocabulary),
                library_key=task.library_key,
                candidates_key=self._candidates_key(vocabulary, shortlist),
                far_from=shortlist.far_from,
                answer=answer,
            )
        return _Result(task=task, answer=answer, stored=stored, probe=shortlist.probe.to_bytes(), described=described)

    def _stored_features(self, photo_id: int) -> Features | None:
        with reading(self._database) as connection:
            features = load_features(connection, [photo_id]).get(photo_id)
            if features and features.extractor == FIRST_EXTRACTOR:
                return completed(features, decode(load_thumbnails(connection, [photo_id])[photo_id]))
        return features

    def _store(self, results: Sequence[_Result], settings: LibrarySettings | None) -> None:
        """Another command may have removed a photo meanwhile, or have stored the same features.

        If it has changed the library, a search may rest on a match or on features that are gone, and is not kept.
        """
        with writing(self._database) as connection:
            unchanged = read_settings(connection) == settings
            fresh = {}
            for result in results:
                photo_id, stored = result.task.file.photo_id, result.stored
                if stored and not result.probe:
                    searches.confirm_search(connection, photo_id, stored)
                elif held := held_by_id(connection, photo_id):
                    if result.described and not held.described:
                        fresh[photo_id] = result.described
                    if unchanged and stored and result.probe and stored.answer:
                        searches.store_search(connection, photo_id, stored, result.probe, stored.answer)
            if fresh:
                store_features(connection, fresh)

    def _probe_key(self, vocabulary: StoredVocabulary) -> str:
        return _digest(self._program, vocabulary.id)

    def _candidates_key(self, vocabulary: StoredVocabulary, shortlist: Shortlist) -> str:
        return _digest(self._probe_key(vocabulary), self._options, shortlist.summary())


def _numbers(weights: Weights) -> list[object]:
    probes = [probe.as_json() for probe in vars(weights.priors).values()]
    return [probes, *(each for each in vars(weights).values() if each is not weights.priors)]


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
