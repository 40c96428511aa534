"""One run of `add`: reads files on every core, stores them in batches, and has them indexed."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched, groupby
from pathlib import Path

from ..core.errors import PhotoError
from ..core.workers import Progress, in_parallel
from ..photos.discover import Failed, Found, FoundTrack, PassedOver, discover
from ..photos.manifest import MANIFEST_SUFFIXES
from ..photos.presence import exists, on_disk
from ..store import files
from ..store.catalogue import path_text
from ..store.connection import Database
from ..store.estimates import positions_by_path
from ..store.indexing import maintain_index
from ..store.transactions import Connection, reading, writing
from ..store.vocabularies import VocabularyCache
from .arrivals import Describe, Reader, Reading, Task
from .departures import gone_files, lost_files, mark_missing
from .recording import Change, record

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
    without_position: list[Found] = field(default_factory=list)  # and without a place, so no evidence
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    tracks: list[Path] = field(default_factory=list)  # track files, unread; they count as passed over too
    failed: list[Failed] = field(default_factory=list)
    warnings: list[Failed] = field(default_factory=list)  # positions that were present and left out
    missing: list[Path] = field(default_factory=list)  # for geotag: gone from its folders, and no longer evidence
    training_seconds: float = 0.0


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in MANIFEST_SUFFIXES


class Adding:
    def __init__(
        self,
        database: Database,
        collection: int,
        vocabularies: VocabularyCache,
        *,
        prepare: Callable[[], None],
        describe: Describe,
        claim_settings: Callable[[Connection], None],
        progress: Progress,
    ) -> None:
        self._database = database
        self._collection = collection
        self._vocabularies = vocabularies
        self._prepare = prepare
        self._describe = describe
        self._claim_settings = claim_settings
        self._progress = progress
        self._summary = AddSummary()
        self._unlabelled: list[str] = []
        self._outrun: list[Task] = []

    def run(
        self, paths: Sequence[Path], *, place_from_folder: bool, find_missing: bool, threads: int | None
    ) -> AddSummary:
        # A named folder that is not there may have been renamed, and says nothing of its files.
        folders = [path_text(os.path.realpath(path)) for path in paths if find_missing and os.path.lexists(path)]
        discovered = self._discover(paths, place_from_folder)
        order = {path: number for number, path in enumerate(discovered)}
        if tasks := list(self._changed(discovered)):
            self._prepare()
        with reading(self._database) as connection:
            reader = Reader(
                self._database, self._collection, self._describe, positions_by_path(connection, self._collection)
            )
        self._read(reader, tasks, threads)
        # What a file relied on may have been removed, or taken over by another file, since it was read.
        outrun, self._outrun = self._outrun, []
        self._read(reader, outrun, threads)
        reason = "another command removed it meanwhile; add it again"
        self._summary.failed += [Failed(path=task.found.path, reason=reason) for task in self._outrun]
        if folders:
            # Only now, since some have merely moved.
            with writing(self._database) as connection:
                if gone := gone_files(connection, self._collection, folders):
                    mark_missing(connection, gone)
        self._read(reader, self._unread(), threads)
        self._update_index()
        with reading(self._database) as connection:
            lost = lost_files(connection, self._collection) if folders else []
            # A copy takes over a given label when the file that had it turns out to hold another picture.
            known = files.files_at(connection, self._collection, self._unlabelled)
        under = tuple(folder.rstrip("/") + "/" for folder in folders)
        summary, labelled = self._summary, {path for path, file in known.items() if file.labelled}
        summary.missing = sorted(on_disk(file.path) for file in lost if file.path.startswith(under))
        summary.without_position = [each for each in summary.without_position if path_text(each.path) not in labelled]
        summary.without_position.sort(key=lambda found: order[path_text(found.path)])
        summary.updated += len(labelled)
        return self._summary

    def _discover(self, paths: Sequence[Path], place_from_folder: bool) -> dict[str, Task]:
        """A file that is named twice counts once, with the label that a manifest gave."""
        tasks: dict[str, Task] = {}
        tracks: dict[Path, FoundTrack] = {}
        for listed, group in groupby(paths, is_manifest):
            for outcome in discover(list(group), place_from_folder=place_from_folder):
                if isinstance(outcome, FoundTrack):
                    tracks[outcome.path] = outcome
                elif isinstance(outcome, PassedOver):
                    self._summary.passed_over[str(outcome.reason)] += 1
                elif isinstance(outcome, Failed):
                    self._summary.failed.append(outcome)
                else:
                    path, by_row = path_text(outcome.path), listed and bool(outcome.position or outcome.place)
                    if by_row or path not in tasks:
                        tasks[path] = Task(found=outcome, by_row=by_row)
        self._summary.tracks = list(tracks)
        self._summary.passed_over.update(str(track.reason) for track in tracks.values())
        return tasks

    def _changed(self, tasks: dict[str, Task]) -> Iterator[Task]:
        """The files that must be opened."""
        for paths in batched(tasks, _LOOKED_UP_AT_ONCE, strict=False):
            with reading(self._database) as connection:
                known_files = files.files_at(connection, self._collection, paths)
            for path in paths:
                task, known = tasks[path], known_files.get(path)
                if known is None or known.stamp != task.found.stamp:
                    yield replace(task, known=known)
                elif not known.labelled and known.listed_path != path and not exists(known.listed_path):
                    yield replace(task, known=known)  # A copy that may take over.
                elif not known.labelled:
                    self._summary.without_position.append(task.found)
                    if known.problem:
                        self._summary.warnings.append(Failed(path=task.found.path, reason=known.problem))
                elif known.indexed:
                    self._summary.unchanged += 1
                else:
                    self._summary.added += 1  # An interrupted run stored it, and this one indexes it.

    def _unread(self) -> list[Task]:
        """Files anywhere whose stored label cannot be relied on: after an upgrade, a copy's removal, or an absence."""
        with reading(self._database) as connection:
            unread = [file for file in files.unread_files(connection, self._collection) if exists(file.path)]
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
        for number, batch in enumerate(
            batched(in_parallel(read, tasks, threads, ahead=16), _STORED_AT_ONCE, strict=False)
        ):
            self._summary.failed += [each for each in batch if isinstance(each, Failed)]
            self._store([each for each in batch if isinstance(each, Reading)])
            self._progress("Reading photos", number * _STORED_AT_ONCE + len(batch), len(tasks))
            if self._summary.added - indexed >= _INDEXED_AT_ONCE:
                self._update_index()
                indexed = self._summary.added

    def _store(self, readings: Sequence[Reading]) -> None:
        changes: Iterator[Change] = iter(())
        arrivals = [each.arrival for each in readings if each.arrival]
        # A file that was not named, and holds other bytes now, is left to an add that names it.
        left = [each.task.known for each in readings if each.task.known and not each.task.named and not each.arrival]
        if arrivals or left:
            with writing(self._database) as connection:
                if any(arrival.features for arrival in arrivals):
                    self._claim_settings(connection)
                for file in left:
                    files.set_stamp(connection, file, files.OUTDATED)
                changes = iter(record(connection, self._collection, arrivals))
        for each in readings:
            self._summary.warnings += [Failed(path=each.task.found.path, reason=text) for text in each.warnings]
            change = next(changes) if each.arrival else Change.UNLABELLED
            if each.arrival and each.task.named and change == Change.UNLABELLED:
                self._unlabelled.append(each.arrival.file.path)
            self._count(each.task, change)

    def _count(self, task: Task, change: Change) -> None:
        summary = self._summary
        if change == Change.UPDATED:
            summary.updated += 1
        elif not task.named:
            return
        elif change == Change.UNLABELLED:
            summary.without_position.append(task.found)
        elif change == Change.GONE:
            self._outrun.append(task)
        else:
            summary.added += change == Change.ADDED
            summary.unchanged += change == Change.UNCHANGED
            summary.copies += change == Change.COPY

    def _update_index(self) -> None:
        self._summary.training_seconds += maintain_index(self._database, self._vocabularies, self._progress)
