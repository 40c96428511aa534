"""One run of `add`: reads files on every core, stores them in batches, and has them indexed."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .errors import LimitError, PhotoError
from .model import load_embedder
from .photos.decode import decode, read_photo
from .photos.discover import Failed, Found, Outcome, PassedOver
from .photos.tags import Tags, read_tags
from .store import intake
from .store.catalogue import path_text
from .store.connection import Database
from .store.indexing import settle
from .store.intake import Arrival, Change, KnownFile, Label
from .store.transactions import Connection, reading, writing
from .store.vocabularies import VocabularyCache
from .vision.features import Features, extract_features, make_thumbnail
from .workers import Progress, batched, in_parallel, prepare_libraries

Describe = Callable[[bytes], tuple[Features, bytes]]

# PostgreSQL's index on paths takes rows of 2,704 bytes.
_MAX_PATH_BYTES = 2600
_STORED_AT_ONCE = 16
_LOOKED_UP_AT_ONCE = 2000
# A long add makes its photos searchable this often.
_INDEXED_AT_ONCE = 5000


@dataclass(kw_only=True)
class AddSummary:
    added: int = 0
    unchanged: int = 0
    updated: int = 0  # moved, or given another position or place
    copies: int = 0  # byte-identical to another file of the library
    without_position: list[Found] = field(default_factory=list)  # and without a place, so not in the library
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    failed: list[Failed] = field(default_factory=list)
    warnings: list[Failed] = field(default_factory=list)  # positions that were present and left out
    training_seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class _Reading:
    found: Found
    known: KnownFile | None
    tags: Tags
    arrival: Arrival | None  # None without a position or place


def describe_photo(data: bytes, use_model: bool, model_folder: Path | None) -> tuple[Features, bytes]:
    """A file's features and thumbnail. This is the function that a cluster's workers run, too."""
    prepare_libraries()
    picture = decode(data)
    return extract_features(picture, load_embedder(model_folder) if use_model else None), make_thumbnail(picture)


def arrival_of(path: str, stamp: str, data: bytes, tags: Tags) -> Arrival | None:
    """The file as the store records it, still without features. None if it has neither position nor place."""
    if tags.position is None and tags.place is None:
        return None
    if len(path.encode()) > _MAX_PATH_BYTES:
        raise LimitError(f"its path is longer than {_MAX_PATH_BYTES} bytes")
    latitude, longitude = (tags.position.latitude, tags.position.longitude) if tags.position else (None, None)
    return Arrival(
        path=path,
        stamp=stamp,
        content_hash=hashlib.sha256(data).digest(),
        label=Label(latitude=latitude, longitude=longitude, place=tags.place, source=tags.source),
        taken_at=tags.taken_at,
        camera=tags.camera,
    )


class Adding:
    def __init__(
        self,
        database: Database,
        vocabularies: VocabularyCache,
        *,
        prepare: Callable[[], None],
        describe: Describe,
        claim_settings: Callable[[Connection], None],
        progress: Progress,
    ) -> None:
        self._database = database
        self._vocabularies = vocabularies
        self._prepare = prepare
        self._describe = describe
        self._claim_settings = claim_settings
        self._progress = progress
        self._summary = AddSummary()

    def run(self, outcomes: Iterable[Outcome], threads: int | None = None) -> AddSummary:
        work = list(self._changed(outcomes))
        if work:
            self._prepare()
        indexed = 0
        for number, batch in enumerate(batched(in_parallel(self._read, work, threads, ahead=16), _STORED_AT_ONCE)):
            self._summary.failed += [each for each in batch if isinstance(each, Failed)]
            self._store([each for each in batch if isinstance(each, _Reading)])
            self._progress("Reading photos", number * _STORED_AT_ONCE + len(batch), len(work))
            if self._summary.added - indexed >= _INDEXED_AT_ONCE:
                self._settle()
                indexed = self._summary.added
        self._settle()
        return self._summary

    def _changed(self, outcomes: Iterable[Outcome]) -> Iterator[tuple[Found, KnownFile | None]]:
        """The files that must be opened. One that is named twice counts once, with the label that a manifest gave."""
        by_path: dict[str, Found] = {}
        for outcome in outcomes:
            if isinstance(outcome, PassedOver):
                self._summary.passed_over[str(outcome.reason)] += 1
            elif isinstance(outcome, Failed):
                self._summary.failed.append(outcome)
            elif outcome.position or outcome.place or path_text(outcome.path) not in by_path:
                by_path[path_text(outcome.path)] = outcome
        for paths in batched(by_path, _LOOKED_UP_AT_ONCE):
            with reading(self._database) as connection:
                known_files = intake.known_files(connection, paths)
            for path in paths:
                found, known = by_path[path], known_files.get(path)
                if known is None or known.stamp != found.stamp:
                    yield found, known
                elif known.indexed:
                    self._summary.unchanged += 1
                else:
                    self._summary.added += 1  # An interrupted run stored it, and this one indexes it.

    def _read(self, file: tuple[Found, KnownFile | None]) -> _Reading | Failed:
        found, known = file
        try:
            tags = read_tags(found)
            arrival = None
            if known or tags.position or tags.place:
                data = read_photo(found.path)
                with reading(self._database) as connection:
                    held = intake.label_of_content(connection, hashlib.sha256(data).digest())
                if known:
                    # A label follows its content when files swap names, and stays with a file that is edited.
                    tags = _with_given(tags, found, held or known)
                arrival = arrival_of(path_text(found.path), found.stamp, data, tags)
                if arrival and not held:
                    features, thumbnail = self._describe(data)
                    arrival = replace(arrival, features=features, thumbnail=thumbnail)
        except PhotoError as error:
            return Failed(path=found.path, reason=str(error))
        return _Reading(found=found, known=known, tags=tags, arrival=arrival)

    def _store(self, readings: Sequence[_Reading]) -> None:
        summary = self._summary
        summary.warnings += [Failed(path=r.found.path, reason=r.tags.problem) for r in readings if r.tags.problem]
        summary.without_position += [r.found for r in readings if not r.arrival]
        labelled = [(r.found, r.arrival) for r in readings if r.arrival]
        # A position that the user took out leaves the library. One that merely cannot be read today stays.
        withdrawn = [r.known.path for r in readings if r.known and not r.arrival and not r.tags.problem]
        if not labelled and not withdrawn:
            return
        with writing(self._database) as connection:
            self._claim_settings(connection)
            changes = intake.record(connection, [arrival for _, arrival in labelled])
            for path in withdrawn:
                intake.release(connection, path)
        counts = Counter(change for change, _ in changes)
        summary.added += counts[Change.ADDED]
        summary.unchanged += counts[Change.UNCHANGED]
        summary.updated += counts[Change.UPDATED]
        summary.copies += counts[Change.COPY]
        summary.failed += [
            Failed(path=found.path, reason="another command removed it meanwhile; add it again")
            for (found, _), (change, _) in zip(labelled, changes, strict=True)
            if change == Change.GONE
        ]

    def _settle(self) -> None:
        with writing(self._database) as connection:
            self._summary.training_seconds += settle(connection, self._vocabularies, self._progress)


def _with_given(tags: Tags, found: Found, earlier: Label) -> Tags:
    """What a manifest or a folder's name gave is not in the file, and must outlast an add without them."""
    if earlier.source == "manifest" and not found.position:
        tags = replace(tags, position=earlier.position, source=earlier.source, problem=None)
    return replace(tags, place=tags.place or earlier.place)
