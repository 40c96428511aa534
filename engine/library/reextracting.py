"""Extracts features again where an older version of the extractor made them, and a file still holds the photo."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched

from ..core.errors import PhotoError
from ..core.workers import Progress, in_parallel
from ..photos.decode import read_photo
from ..photos.discover import Failed
from ..photos.presence import exists, on_disk
from ..store.connection import Database
from ..store.features import delete_features, photos_by_extractor, store_features
from ..store.files import KnownFile, files_of
from ..store.indexing import index_promptly, maintain_index
from ..store.searches import forget_searches
from ..store.transactions import reading, writing_alone
from ..store.unindexing import unindex
from ..store.vocabularies import VocabularyCache
from ..vision.extractor import Extractor, describe_photo
from ..vision.features import Features

# A kill wastes the work on at most so many. Smaller batches would rewrite the same blocks of postings more often.
_REPLACED_AT_ONCE = 200


@dataclass(kw_only=True)
class ReextractSummary:
    upgraded: int = 0
    without_file: int = 0  # uploads, and photos whose files are away or have changed; they keep their features
    failed: list[Failed] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class _Extracted:
    file: KnownFile
    described: tuple[Features, bytes]


def reextract(database: Database, cache: VocabularyCache, extractor: Extractor, progress: Progress) -> ReextractSummary:
    with reading(database) as connection:
        versions = photos_by_extractor(connection)
    photo_ids = sorted(each for version, ids in versions.items() if extractor.supersedes(version) for each in ids)
    if photo_ids:
        extractor.download()
    summary, done = ReextractSummary(), 0
    for batch in batched(photo_ids, _REPLACED_AT_ONCE, strict=False):
        extracted = {}
        for outcome in in_parallel(lambda files: _extract(files, extractor), _files_of_each(database, batch)):
            if isinstance(outcome, _Extracted):
                extracted[outcome.file.photo_id] = outcome
            elif outcome:
                summary.failed.append(outcome)
            else:
                summary.without_file += 1
            progress("Extracting features", done := done + 1, len(photo_ids))
        if extracted:
            summary.upgraded += _replace(database, cache, extracted)
            maintain_index(database, cache)
    maintain_index(database, cache, progress, reclaim=bool(summary.upgraded))
    return summary


def _files_of_each(database: Database, photo_ids: Sequence[int]) -> Iterator[list[KnownFile]]:
    files: dict[int, list[KnownFile]] = {photo_id: [] for photo_id in photo_ids}
    with reading(database) as connection:
        for file in files_of(connection, photo_ids):
            files[file.photo_id].append(file)
    return iter(files.values())


def _extract(files: Sequence[KnownFile], extractor: Extractor) -> _Extracted | Failed | None:
    """From the first file that still holds the photo. None if there is no such file."""
    failure = None
    for file in (each for each in files if exists(each.path)):
        try:
            data = read_photo(on_disk(file.path))
            if hashlib.sha256(data).digest() == file.content_hash:
                return _Extracted(file=file, described=describe_photo(data, extractor))
        except PhotoError as error:
            failure = Failed(path=on_disk(file.path), reason=str(error))
    return failure


def _replace(database: Database, cache: VocabularyCache, extracted: Mapping[int, _Extracted]) -> int:
    """Features and postings change in one transaction, so that no search and no kill finds a photo missing."""
    with writing_alone(database) as connection:
        # Another command may have removed some meanwhile.
        held = {file.photo_id: file.indexed for file in files_of(connection, extracted)}
        indexed = [photo_id for photo_id, is_indexed in held.items() if is_indexed]
        unindex(connection, indexed)
        delete_features(connection, held)
        store_features(connection, {photo_id: extracted[photo_id].described for photo_id in held})
        index_promptly(connection, cache, indexed)
        forget_searches(connection)
    return len(held)
