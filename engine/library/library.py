"""The public face: a library of geotagged photos that tells where other photos were taken."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.answers import Answer, Search
from ..core.earth import Position
from ..core.errors import ModelError, PhotoError
from ..core.workers import Progress, core_count, no_progress, prepare_libraries
from ..photos.content import hash_of
from ..photos.decode import decode, read_photo
from ..photos.discover import Found, absolute
from ..photos.manifest import BadLine, place_name, scan_manifest
from ..photos.tags import read_tags
from ..search.methods import verdict_on
from ..search.verdict import Verdict
from ..store import catalogue, estimates, files, indexing, unindexing
from ..store.candidates import Snapshot
from ..store.catalogue import LibraryStatus, Photo, path_text
from ..store.connection import Database
from ..store.features import load_features, load_thumbnails
from ..store.photos import DEFAULT_COLLECTION, held_photo
from ..store.positions import Cell, cells_within
from ..store.schema import ensure_schema
from ..store.sessions import Session, Sessions
from ..store.transactions import Connection, reading, transaction, writing
from ..store.vocabularies import VocabularyCache, is_outdated
from ..vision.extractor import Extractor, describe_photo, matching_extractor, new_extractor
from ..vision.features import Features
from .adding import Adding, AddSummary, is_manifest
from .arrivals import arrival_of
from .batch import locate_each
from .departures import forget_files, prunable_paths
from .queries import Queries
from .recording import record
from .reextracting import ReextractSummary, reextract

__all__ = ["Cell", "Library", "PathLike", "Paths", "Photo", "Session", "path_list", "path_text"]

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

_DEFAULTS = Search()
_PAGE = 2000


class Library:
    """Threads may share one, and any number of processes may open the same database."""

    def __init__(self, database: Database, model: PathLike | None) -> None:
        self.database = database  # Only for library/, tests and benchmarks.
        self.sessions = Sessions(database)  # of progressive search
        self._collection = DEFAULT_COLLECTION
        self.queries = Queries(self, self._collection)  # of geotag
        self._model = os.fspath(model) if model else None
        self.vocabularies = VocabularyCache()  # Only for library/.
        self._spare = ThreadPoolExecutor(core_count(), thread_name_prefix="placeprint-model")

    @classmethod
    def open(
        cls,
        db: PathLike | None = None,
        *,
        model: PathLike | None = None,
        create: bool = True,
        progress: Progress = no_progress,
    ) -> Self:
        """Open the library at a postgresql:// URL or in a folder, and set it up if it is new.

        `db` defaults to PLACEPRINT_DB, and then to the user's data folder. `model` defaults to PLACEPRINT_MODEL. It is
        a folder that holds the model's weights, or "none" for a library without them; otherwise they are downloaded.
        Without `create`, a DatabaseError is raised where there is no library.
        """
        prepare_libraries()
        target = None if db is None else os.fspath(db)
        with nullcontext() if create else Database.open(target, create=False):
            database = Database.open(target, pool_size=core_count() + 4)
        try:
            ensure_schema(database)
            library = cls(database, model or os.environ.get("PLACEPRINT_MODEL"))
            library.upgrade_index(progress)
        except BaseException:
            database.close()
            raise
        return library

    def close(self) -> None:
        self._spare.shutdown()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add(
        self,
        paths: Paths,
        *,
        place_from_folder: bool = False,
        find_missing: bool = False,
        executor: Executor | None = None,
        threads: int | None = None,
        progress: Progress = no_progress,
    ) -> AddSummary:
        """Add photos, folders and CSV manifests. A file that fails is listed in the summary, and the rest go on.

        With `find_missing`, the files that have gone from these folders are listed, and `geotag` no longer uses them.
        With an `executor`, such as a Dask client's, features are extracted there, `threads` photos at a time.
        """
        extractor = self.extractor()

        def describe(data: bytes) -> tuple[Features, bytes]:
            if executor:
                return executor.submit(describe_photo, data, extractor).result()
            return describe_photo(data, extractor)

        adding = Adding(
            self.database,
            self._collection,
            self.vocabularies,
            prepare=lambda: None if executor else extractor.download(),
            describe=describe,
            claim_settings=lambda connection: self._claim_settings(connection, extractor),
            progress=progress,
        )
        return adding.run(
            path_list(paths), place_from_folder=place_from_folder, find_missing=find_missing, threads=threads
        )

    def add_bytes(
        self,
        data: bytes,
        name: str,
        *,
        position: Position | None = None,
        place: str | None = None,
        defer_upkeep: bool = False,
    ) -> Photo:
        """Add a photo that is no file here, under the path upload/HASH/NAME. `position` overrides its own GPS.

        If the library holds these bytes, that photo is returned as it is. With `defer_upkeep`, a retraining that falls
        due is left to `maintain` or the next `add`.
        """
        content_hash = hash_of(data)
        with reading(self.database) as connection:
            if photo := catalogue.photo_with_content(connection, self._collection, content_hash):
                return photo
        found = Found(path=Path("upload"), position=position, place=place_name(place or ""), sidecars=(), takeout=())
        tags = read_tags(found, data)
        arrival = arrival_of(path_text(f"upload/{content_hash.hex()[:12]}/{name}"), "upload", content_hash, tags)
        if arrival.label.is_empty:
            raise PhotoError(tags.problem or "the photo has no position; give it coordinates or a place")
        extractor = self.extractor()
        features, thumbnail = describe_photo(data, extractor)
        with writing(self.database) as connection:
            self._claim_settings(connection, extractor)
            # Another command may have stored them meanwhile, or have left them waiting.
            held = held_photo(connection, self._collection, content_hash)
            just_labelled = held is None or held.label.is_empty
            if just_labelled or not (held and held.listing.path):
                record(connection, self._collection, [replace(arrival, features=features, thumbnail=thumbnail)])
            if held := held_photo(connection, self._collection, content_hash):
                indexing.index_promptly(connection, self.vocabularies, [held.id], just_labelled=just_labelled)
            photo = catalogue.photo_with_content(connection, self._collection, content_hash)
        # It is missing only if another command labelled it, and may be indexing it.
        if photo is None or not defer_upkeep:
            self.maintain()
            with reading(self.database) as connection:
                photo = photo or catalogue.photo_with_content(connection, self._collection, content_hash)
        if photo is None:
            raise PhotoError("another command removed it meanwhile; add it again")
        return photo

    def find(self, path: PathLike) -> set[int]:
        """The ids of the labelled photos at a path: a file, a folder, or a manifest's files. They need not exist."""
        paths = self.known_paths(path)
        with reading(self.database) as connection:
            known = files.files_at(connection, self._collection, paths).values()
        return {file.photo_id for file in known if file.labelled}

    def known_paths(self, path: PathLike) -> set[str]:
        """The files that the library knows at a path, if only as queries, as it lists them."""
        named = [Path(path)]
        if is_manifest(named[0]):
            named = [row.path for row in scan_manifest(named[0]) if not isinstance(row, BadLine)]
        spellings = [path, *map(absolute, named), *(each.absolute() for each in named)]
        with reading(self.database) as connection:
            listed = files.paths_at(connection, self._collection, list(map(path_text, spellings)))
            if listed or not os.fspath(path):
                return listed
            # Photos that an add reached through a linked subfolder are listed under the link.
            folders = {Path(path).resolve(), absolute(Path(path).absolute())}
            under = (files.paths_under(connection, self._collection, path_text(folder)) for folder in folders)
            return {each for paths in under for each in paths}

    def remove(self, paths: Paths) -> int:
        """Forget the files at these paths, and return how many photos went with their last. No file is touched."""
        each = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self.remove_files({known for path in each for known in self.known_paths(path)})

    def remove_files(self, known_paths: Collection[str]) -> int:
        """The same for paths that `known_paths` gave."""
        return self._forget(lambda _: known_paths)

    def remove_ids(self, photo_ids: Collection[int], *, defer_upkeep: bool = False) -> int:
        """Remove these labelled photos with all their files, and return how many there were."""
        with writing(self.database) as connection:
            labelled = {file.photo_id for file in files.files_of(connection, photo_ids) if file.labelled}
            removed = self._remove(connection, labelled)
        if removed and not defer_upkeep:
            indexing.maintain_index(self.database, self.vocabularies, reclaim=True)
        return removed

    def prune(self) -> int:
        """Forget the files that `geotag` found missing and that have not come back. Returns how many photos went."""
        return self._forget(lambda connection: prunable_paths(connection, self._collection))

    def _forget(self, choose: Callable[[Connection], Collection[str]]) -> int:
        with writing(self.database) as connection:
            paths = choose(connection)
            bare_queries = files.bare_query_paths(connection, self._collection).intersection(paths)
            removed = self._remove(connection, forget_files(connection, self._collection, paths))
        # Even if no photo went, one may have lost its label.
        if len(paths) > len(bare_queries):
            indexing.maintain_index(self.database, self.vocabularies, reclaim=bool(removed))
        return removed + len(bare_queries)

    def _remove(self, connection: Connection, photo_ids: Collection[int]) -> int:
        files.forget_manifest_rows(connection, self._collection, photo_ids)
        return unindexing.delete_photos(connection, photo_ids)

    def maintain(self, progress: Progress = no_progress) -> None:
        """Do the indexing, retraining and merging that is due. Searches, adds and removals go on meanwhile."""
        indexing.maintain_index(self.database, self.vocabularies, progress)

    def reindex(self, progress: Progress = no_progress) -> None:
        """Train a new vocabulary, rebuild the index from the stored features, and give disk space back."""
        indexing.rebuild_index(self.database, self.vocabularies, progress)

    def reextract(self, progress: Progress = no_progress) -> ReextractSummary:
        """Upgrade the features that an older extractor made, for the photos whose files are present."""
        return reextract(self.database, self.vocabularies, self.extractor(), progress)

    def upgrade_index(self, progress: Progress = no_progress) -> None:
        """Rebuild an index that an earlier placeprint made. It needs no file, and a kill leaves the old index."""
        with reading(self.database) as connection:
            if not is_outdated(connection) or not self._may_record:
                return
        self.maintain(progress)

    def locate(
        self, photo: PathLike | bytes, search: Search = _DEFAULTS, *, name: str = "", history: bool = True
    ) -> Answer:
        """Where one photo, a path or a file's bytes, was taken, by its picture alone. Raises PhotoError.

        Without `history`, nothing is stored about it.
        """
        data = photo if isinstance(photo, bytes) else read_photo(Path(photo))
        answer = self.locate_features(self.extract(decode(data), search), search)
        answer = replace(answer, path=name if isinstance(photo, bytes) else os.fspath(photo))
        if history:
            self.record(answer, search)
        return answer

    def locate_all(
        self, paths: Paths, search: Search = _DEFAULTS, progress: Progress = no_progress
    ) -> Iterator[Answer]:
        """Answers for photos, folders and manifests, in order, on every core. A bad file gets the status "error"."""
        named, extractor = path_list(paths), self.extractor().narrowed_to(search)
        extractor.embedder()  # Loaded here, where Ctrl-C can stop a download.
        # A lone photo leaves a core free for the model.
        spare = self._spare if len(named) == 1 and not named[0].is_dir() and not is_manifest(named[0]) else None

        def locate(path: Path) -> Answer:
            answer = self.locate_features(extractor.extract(decode(read_photo(path)), spare), search)
            answer = replace(answer, path=str(path))
            self.record(answer, search)
            return answer

        return locate_each(named, locate, progress)

    def locate_features(self, features: Features, search: Search = _DEFAULTS) -> Answer:
        """The answer for features that are already extracted. It is not kept in the history."""
        return self.verdict(features, search).answer(search)

    def verdict(self, features: Features, search: Search = _DEFAULTS) -> Verdict:
        """The evidence behind that answer."""
        with self.snapshot(search) as snapshot:
            model = self._extractor(snapshot.connection).model if snapshot else None
            return verdict_on(features, snapshot, search, model)

    def extract(self, picture: NDArray[np.uint8], search: Search = _DEFAULTS) -> Features:
        """What the search needs of (h, w, 3) RGB pixels, on two cores."""
        return self.extractor().narrowed_to(search).extract(picture, self._spare)

    def extractor(self) -> Extractor:
        """The current one. Raises ModelError if its features would not match those of the library."""
        with reading(self.database) as connection:
            return self._extractor(connection)

    @contextmanager
    def snapshot(self, search: Search = _DEFAULTS) -> Iterator[Snapshot | None]:
        """One unchanging view of the index, or None if it is empty. Only for library/, tests and benchmarks."""
        with reading(self.database) as connection:
            stored = self.vocabularies.current(connection)
            yield Snapshot(connection, stored, search) if stored else None

    def record(self, answer: Answer, search: Search) -> None:
        """Keep an answer in the history of estimates, if this role may write."""
        if answer.status != "error" and self._may_record:
            with transaction(self.database) as connection:
                estimates.commit_without_waiting(connection)
                estimates.add_to_history(connection, self._collection, answer, search.method)

    def photos(self, *, after_id: int = 0, limit: int | None = None) -> Iterator[Photo]:
        """The library's photos, in the order of their ids."""
        while limit is None or limit > 0:
            with reading(self.database) as connection:
                page = catalogue.photos_after(connection, after_id, min(_PAGE, limit or _PAGE))
            yield from page
            if len(page) < _PAGE:
                return
            after_id, limit = page[-1].id, limit and limit - len(page)

    def thumbnail(self, photo_id: int) -> bytes | None:
        """A small JPEG of a library photo."""
        with reading(self.database) as connection:
            return load_thumbnails(connection, catalogue.photos_by_id(connection, [photo_id])).get(photo_id)

    def features(self, photo_id: int) -> Features | None:
        with reading(self.database) as connection:
            return load_features(connection, catalogue.photos_by_id(connection, [photo_id])).get(photo_id)

    def status(self) -> LibraryStatus:
        with reading(self.database) as connection:
            return catalogue.read_status(connection)

    def cells(self, *, south: float, north: float, west: float, east: float) -> list[Cell]:
        """The photos in a window of the map, gathered on a grid."""
        with reading(self.database) as connection:
            return cells_within(connection, south=south, north=north, west=west, east=east)

    def _extractor(self, connection: Connection) -> Extractor:
        settings = catalogue.read_settings(connection)
        if settings is None:
            return new_extractor(self._model)
        return matching_extractor(self._model, settings.features, settings.model)

    def _claim_settings(self, connection: Connection, extractor: Extractor) -> None:
        """The first photo fixes the library's settings."""
        if catalogue.read_settings(connection) is None:
            catalogue.create_settings(connection, extractor.name, extractor.model_name)
        elif self._extractor(connection) != extractor:
            raise ModelError("Another command has just made this library with another model. Run this one again.")

    @cached_property
    def _may_record(self) -> bool:
        with transaction(self.database) as connection:
            return estimates.may_record(connection)


def path_list(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
