"""Stores the vocabulary, and keeps the one in use in memory."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ..vision.vocabulary import Vocabulary
from .transactions import Connection, new_ids


@dataclass(frozen=True, kw_only=True)
class StoredVocabulary:
    id: int
    photos: int  # in the library at training
    vocabulary: Vocabulary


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
                self._loaded = row, StoredVocabulary(id=row[0], photos=row[1], vocabulary=_load(connection, row[0]))
            return self._loaded[1]


def replace_vocabulary(connection: Connection, vocabulary: Vocabulary | None, photos: int = 0) -> None:
    """Also deletes all that was derived from the old one. The caller indexes again in the same transaction."""
    for table in ("postings", "segments", "terms", "regions", "vocabularies"):
        connection.execute(f"DELETE FROM placeprint.{table}")
    if vocabulary is not None:
        arrays: dict[str, NDArray[Any]] = {
            "projection": vocabulary.projection,
            "groups": vocabulary.groups,
            "words": vocabulary.words.astype(np.float16),
            "idf": vocabulary.idf,
        }
        connection.execute(
            "INSERT INTO placeprint.vocabularies (id, photos, words, arrays) VALUES (%s, %s, %s, %b)",
            [*new_ids(connection, 1), photos, len(vocabulary), safetensors.numpy.save(arrays)],
        )


def _load(connection: Connection, vocabulary_id: int) -> Vocabulary:
    query = "SELECT arrays FROM placeprint.vocabularies WHERE id = %s"
    [(data,)] = connection.execute(query, [vocabulary_id], binary=True)
    return Vocabulary(**{name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()})
