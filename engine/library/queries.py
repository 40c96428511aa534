"""The catalogue's side of `geotag`: the photos to estimate, what their pictures say, and keeping their estimates."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.answers import Answer, Search
from ..core.errors import PhotoError
from ..core.workers import Progress
from ..store import estimates, files
from ..store.anchors import anchors_of
from ..store.catalogue import Photo, path_text, photos_by_id
from ..store.features import load_thumbnails
from ..store.files import KnownFile
from ..store.photos import held_by_id
from ..store.transactions import reading, writing
from .departures import lost_files
from .labels import must_not_become_label
from .pictures import PictureSearch

if TYPE_CHECKING:
    from .library import Library

_KEPT_AT_ONCE = 500


class Queries:
    def __init__(self, library: Library, collection: int) -> None:
        self._library = library
        self._database = library.database
        self._collection = collection

    def files(self, paths: Iterable[Path]) -> dict[Path, KnownFile]:
        """Those of the files that the catalogue holds."""
        named = {path_text(path): path for path in paths}
        with reading(self._database) as connection:
            return {named[path]: file for path, file in files.files_at(connection, self._collection, named).items()}

    def count(self, photo_ids: Collection[int]) -> int:
        """How many of these photos the catalogue holds."""
        with reading(self._database) as connection:
            return len({file.photo_id for file in files.files_of(connection, photo_ids)})

    def paths_with_place_only(self) -> set[str]:
        with reading(self._database) as connection:
            return {file.path for file in files.files_with_place_only(connection, self._collection)}

    def missing_photos(self) -> frozenset[int]:
        """The ids of the labelled photos that are no evidence, since every file that gave their label is missing."""
        with reading(self._database) as connection:
            return frozenset(file.photo_id for file in lost_files(connection, self._collection) if file.labelled)

    def anchors(self, cameras: Collection[str]) -> list[Photo]:
        """These cameras' photos that have both a time and a position."""
        with reading(self._database) as connection:
            return anchors_of(connection, self._collection, cameras)

    def thumbnail(self, photo_id: int) -> bytes | None:
        """A small JPEG of any photo whose features are stored."""
        with reading(self._database) as connection:
            return load_thumbnails(connection, [photo_id]).get(photo_id)

    def by_picture(
        self, queries: Mapping[Path, KnownFile], search: Search, progress: Progress, *, afresh: bool = False
    ) -> dict[Path, Answer | PhotoError]:
        """What each picture alone says. With `afresh`, no stored search is used."""
        return PictureSearch(self._library, search, afresh=afresh).run(queries, progress)

    def keep(self, answers: Iterable[tuple[int, Answer]], search: Search) -> None:
        """Store each photo's answers, one for each of its files. The first becomes its current estimate."""
        for batch in batched(self._changed(answers), _KEPT_AT_ONCE, strict=False):
            with writing(self._database) as connection:
                present = photos_by_id(connection, {match.id for _, answer, _ in batch for match in answer.matches})
                for photo_id, answer, is_first in batch:
                    # Another command may have removed the photo, or one of its matches, meanwhile.
                    if (held := held_by_id(connection, photo_id)) is None:
                        continue
                    if answer.position and must_not_become_label(answer.position, held.label):
                        estimates.add_estimated_positions(connection, photo_id, [answer.position])
                    if is_first and all(match.id in present for match in answer.matches):
                        estimates.set_current_estimate(connection, photo_id, answer)
                        estimates.add_to_history(connection, self._collection, answer, search.method, photo_id)

    def _changed(self, answers: Iterable[tuple[int, Answer]]) -> Iterator[tuple[int, Answer, bool]]:
        seen: set[int] = set()
        for batch in batched(answers, _KEPT_AT_ONCE, strict=False):
            with reading(self._database) as connection:
                current = estimates.current_estimates(connection, [photo_id for photo_id, _ in batch])
            for photo_id, answer in batch:
                if replace(answer, path="") != current.get(photo_id):
                    yield photo_id, answer, photo_id not in seen
                seen.add(photo_id)
