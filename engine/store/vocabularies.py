"""Stores the vocabulary, and keeps the one in use in memory."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ..index.vlad import Codebook
from ..index.vocabulary import Vocabulary
from .transactions import Connection, new_ids

# Raise it whenever words, regions, phrases or codes are made in another way. Opening a library then rebuilds its index.
INDEX_VERSION = 2

_CODEBOOK = "codebook."


@dataclass(frozen=True, kw_only=True)
class StoredVocabulary:
    id: int
    photos: int  # in the library at training
    vocabulary: Vocabulary
    codebook: Codebook | None  # None without the model


class VocabularyCache:
    """Asks the database which vocabulary is in use every time, and loads it only when that has changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: tuple[object, StoredVocabulary] | None = None

    def current(self, connection: Connection) -> StoredVocabulary | None:
        """None while the library is empty."""
        # The time tells apart two libraries that a restore has put in the same database.
        row = connection.execute("SELECT id, photos, trained_at FROM placeprint.vocabularies").fetchone()
        if row is None:
            return None
        with self._lock:
            if self._loaded is None or self._loaded[0] != row:
                self._loaded = row, _load(connection, *row[:2])
            return self._loaded[1]


def is_outdated(connection: Connection) -> bool:
    """Whether an earlier placeprint made the index."""
    return bool(connection.execute("SELECT FROM placeprint.vocabularies WHERE version < %s", [INDEX_VERSION]).rowcount)


def drop_vocabulary(connection: Connection) -> None:
    """Also deletes all that was derived from it. The caller indexes again in the same transaction."""
    for table in ("postings", "segments", "terms", "regions", "codes", "vocabularies"):
        connection.execute(f"DELETE FROM placeprint.{table}")


def store_vocabulary(connection: Connection, vocabulary: Vocabulary, codebook: Codebook | None, photos: int) -> None:
    arrays: dict[str, NDArray[Any]] = {
        "projection": vocabulary.projection,
        "groups": vocabulary.groups,
        "words": vocabulary.words.astype(np.float16),
        "idf": vocabulary.idf,
    }
    if codebook:
        arrays |= {_CODEBOOK + name: array.astype(np.float16) for name, array in vars(codebook).items()}
    connection.execute(
        "INSERT INTO placeprint.vocabularies (id, photos, words, arrays, version) VALUES (%s, %s, %s, %b, %s)",
        [*new_ids(connection, 1), photos, len(vocabulary), safetensors.numpy.save(arrays), INDEX_VERSION],
    )


def _load(connection: Connection, vocabulary_id: int, photos: int) -> StoredVocabulary:
    query = "SELECT arrays FROM placeprint.vocabularies WHERE id = %s"
    [(data,)] = connection.execute(query, [vocabulary_id], binary=True)
    arrays = {name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()}
    codebook = {name.removeprefix(_CODEBOOK): arrays.pop(name) for name in list(arrays) if name.startswith(_CODEBOOK)}
    return StoredVocabulary(
        id=vocabulary_id,
        photos=photos,
        vocabulary=Vocabulary(**arrays),
        codebook=Codebook(**codebook) if codebook else None,
    )
