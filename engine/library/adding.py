"""One run of `add`: reads files on every core, stores them in batches, and has them indexed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from ..core.errors import PhotoError
from ..core.workers import Progress, batched, in_parallel, prepare_libraries
from ..photos.decode import decode
from ..photos.discover import Failed, Found, PassedOver, discover
from ..photos.manifest import MANIFEST_SUFFIXES
from ..photos.presence import exists, is_gone, is_resized, on_disk
from ..store import files, intake
from ..store.catalogue import path_text
from ..store.connection import Database
from ..store.estimates import estimated_positions
from ..store.files import KnownFile
from ..store.indexing import update_index
from ..store.intake import Change
from ..store.transactions import Connection, reading, writing
from ..store.vocabularies import VocabularyCache
from ..vision.features import Features, extract_features, make_thumbnail
from ..vision.model import load_embedder
from .arrivals import Describe, Reader, Reading, Task

_STORED_AT_ONCE = 16
_LOOKED_UP_AT_ONCE = 2000
# A long add makes its photos searchable this often.
_INDEXED_AT_ONCE = 5000


@dataclass(kw_only=True)
class AddSummary:
    added: int = 0
    unchanged: int = 0
    updated: int = 0  # moved, edited, or given another position or place
    copies: int = 0  # byte-identical to another file of the library
    without_position: list[Found] = field(default_factory=list)  # and without a place, so not in the library
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    failed: list[Failed] = field(default_factory=list)
    warnings: list[Failed] = field(default_factory=list)  # positions that were present and left out
    missing: list[Path] = field(default_factory=list)  # for geotag: gone from its folders, and no longer evidence
    training_seconds: float = 0.0


def describe_photo(data: bytes, use_model: bool, model_folder: Path | None) -> tuple[Features, bytes]:
    """A file's features and thumbnail. This is the function that a cluster's workers run, too."""
    prepare_libraries()
    picture = decode(data)
    return extract_features(picture, load_embedder(model_folder) if use_model else None), make_thumbnail(picture)


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in MANIFEST_SUFFIXES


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

    def run(
        self, paths: Sequence[Path], *, place_from_folder: bool, find_missing: bool, threads: int | None
    ) -> AddSummary:
        # A named folder that is not there may have been renamed, and says nothing of its files.
        folders = [path_text(os.path.realpath(path)) for path in paths if find_missing and os.path.lexists(path)]
        if tasks := list(self._changed(self._discover(paths, place_from_folder))):
            self._prepare()
        overwritten = [task.known for task in tasks if task.known and is_resized(task.known.path, task.known.size)]
        with reading(self._database) as connection:
            gone = _gone_files(connection, folders)
            sought = files.sizes_with_given_labels(connection, [*gone, *overwritten, *files.missing_files(connection)])
            estimates = estimated_positions(connection)
        reader = Reader(self._database, self._describe, sought_sizes=sought, estimates=estimates)
        self._read(reader, tasks, threads)
        if gone:
            # Only now, since some have merely moved.
            with writing(self._database) as connection:
                files.mark_missing(connection, _gone_files(connection, folders))
        self._read(reader, self._unread(), threads)
        self._update_index()
        with reading(self._database) as connection:
            lost = files.missing_photos(connection) if folders else frozenset()
            under = (file for folder in folders if lost for file in files.files_under(connection, folder))
            self._summary.missing = sorted({on_disk(file.path) for file in under if file.photo_id in lost})
        return self._summary

    def _discover(self, paths: Sequence[Path], place_from_folder: bool) -> dict[str, Task]:
        """A file that is named twice counts once, with the label that a manifest gave."""
        tasks: dict[str, Task] = {}
        for listed, group in groupby(paths, is_manifest):
            for outcome in discover(list(group), place_from_folder=place_from_folder):
                if isinstance(outcome, PassedOver):
                    self._summary.passed_over[str(outcome.reason)] += 1
                elif isinstance(outcome, Failed):
                    self._summary.failed.append(outcome)
                else:
                    path, by_row = path_text(outcome.path), listed and bool(outcome.position or outcome.place)
                    if by_row or path not in tasks:
                        tasks[path] = Task(found=outcome, by_row=by_row)
        return tasks

    def _changed(self, tasks: dict[str, Task]) -> Iterator[Task]:
        """The files that must be opened."""
        for paths in batched(tasks, _LOOKED_UP_AT_ONCE):
            with reading(self._database) as connection:
                known_files = files.files_at(connection, paths)
            for path in paths:
                task, known = tasks[path], known_files.get(path)
                if known is None or known.stamp != task.found.stamp:
                    yield replace(task, known=known)
                elif known.indexed:
                    self._summary.unchanged += 1
                else:
                    self._summary.added += 1  # An interrupted run stored it, and this one indexes it.

    def _unread(self) -> list[Task]:
        """Files anywhere whose stored label cannot be relied on: after an upgrade, a copy's removal, or an absence."""
        with reading(self._database) as connection:
            unread = [file for file in files.unread_files(connection) if exists(file.path)]
        tried = {path_text(each.path) for each in (*self._summary.failed, *self._summary.warnings)}
        # Naming the file would resolve the links in its path, under which the library knows it.
        outcomes = ((file, next(discover([on_disk(file.path)]), None)) for file in unread if file.path not in tried)
        return [
            Task(found=replace(found, path=on_disk(file.path)), known=file, named=False)
            for file, found in outcomes
            if isinstance(found, Found)
        ]

    def _read(self, reader: Reader, tasks: Sequence[Task], threads: int | None) -> None:
        def read(task: Task) -> Reading | Failed | None:
            try:
                return reader.read(task)
            except PhotoError as error:
                # One that was not named is no failure of this add, and is tried again by the next.
                return Failed(path=task.found.path, reason=str(error)) if task.named else None

        indexed = self._summary.added
        for number, batch in enumerate(batched(in_parallel(read, tasks, threads, ahead=16), _STORED_AT_ONCE)):
            self._summary.failed += [each for each in batch if isinstance(each, Failed)]
            self._store([each for each in batch if isinstance(each, Reading)])
            self._progress("Reading photos", number * _STORED_AT_ONCE + len(batch), len(tasks))
            if self._summary.added - indexed >= _INDEXED_AT_ONCE:
                self._update_index()
                indexed = self._summary.added

    def _store(self, readings: Sequence[Reading]) -> None:
        changes: Iterator[tuple[Change, int | None]] = iter(())
        arrivals = [each.arrival for each in readings if each.arrival]
        # A file that was not named, and holds other bytes now, is left to an add that names it.
        left = [each.task.known for each in readings if each.task.known and not each.task.named and not each.arrival]
        if arrivals or left:
            with writing(self._database) as connection:
                self._claim_settings(connection)
                for file in left:
                    files.set_stamp(connection, file, files.OUTDATED)
                changes = iter(intake.record(connection, arrivals))
        for each in readings:
            self._summary.warnings += [Failed(path=each.task.found.path, reason=text) for text in each.warnings]
            self._count(each.task, next(changes)[0] if each.arrival else Change.UNLABELLED)

    def _count(self, task: Task, change: Change) -> None:
        summary = self._summary
        if change == Change.UPDATED:
            summary.updated += 1
        elif not task.named:
            return
        elif change == Change.UNLABELLED:
            summary.without_position.append(task.found)
        elif change == Change.GONE:
            summary.failed.append(
                Failed(path=task.found.path, reason="another command removed it meanwhile; add it again")
            )
        else:
            summary.added += change == Change.ADDED
            summary.unchanged += change == Change.UNCHANGED
            summary.copies += change == Change.COPY

    def _update_index(self) -> None:
        with writing(self._database) as connection:
            self._summary.training_seconds += update_index(connection, self._vocabularies, self._progress)


def _gone_files(connection: Connection, folders: Iterable[str]) -> list[KnownFile]:
    """Those that have newly gone from these folders, with their copies that have gone from anywhere."""

    def gone(among: Iterable[KnownFile]) -> list[KnownFile]:
        return [file for file in among if not file.missing and is_gone(file.path, file.drive)]

    inside = gone(file for folder in folders for file in files.files_under(connection, folder))
    return gone(files.files_of(connection, {file.photo_id for file in inside})) if inside else []
