"""Stores the vocabulary, and keeps the one in use in memory."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ..index.vlad import Codebook
from ..index.vocabulary import Vocabulary
from .transactions import Connection, integers, new_ids

# Raise it whenever words, regions, phrases or codes are made in another way. Opening a library then rebuilds its index.
INDEX_VERSION = 2

_CODEBOOK = "codebook."
_DERIVED = ("vocabularies", "segments", "postings")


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


def drop_vocabulary(connection: Connection, spared_segments: Collection[int] = ()) -> None:
    """Also deletes the segments, bar those made for the vocabulary that the caller stores in the same transaction."""
    if not any(connection.execute(f"SELECT FROM placeprint.{each} LIMIT 1").rowcount for each in _DERIVED):
        return  # A role that may only read can find that nothing is due.
    spared = [integers(spared_segments)]
    connection.execute("DELETE FROM placeprint.postings WHERE segment_id <> ALL(%s::integer[])", spared)
    connection.execute("DELETE FROM placeprint.segments WHERE id <> ALL(%s::integer[])", spared)
    connection.execute("DELETE FROM placeprint.vocabularies")


def new_vocabulary(
    connection: Connection, vocabulary: Vocabulary, codebook: Codebook | None, photos: int
) -> StoredVocabulary:
    """It gets an id, and is rounded as storing will round it."""
    return _unpack(new_ids(connection, 1)[0], photos, _pack(vocabulary, codebook))


def store_vocabulary(connection: Connection, stored: StoredVocabulary) -> None:
    connection.execute(
        "INSERT INTO placeprint.vocabularies (id, photos, words, arrays, version) VALUES (%s, %s, %s, %b, %s)",
        [stored.id, stored.photos, len(stored.vocabulary), _pack(stored.vocabulary, stored.codebook), INDEX_VERSION],
    )


def _pack(vocabulary: Vocabulary, codebook: Codebook | None) -> bytes:
    arrays: dict[str, NDArray[Any]] = {
        "projection": vocabulary.projection,
        "groups": vocabulary.groups,
        "words": vocabulary.words.astype(np.float16),
        "idf": vocabulary.idf,
    }
    if codebook:
        arrays |= {_CODEBOOK + name: array.astype(np.float16) for name, array in vars(codebook).items()}
    return safetensors.numpy.save(arrays)


def _load(connection: Connection, vocabulary_id: int, photos: int) -> StoredVocabulary:
    query = "SELECT arrays FROM placeprint.vocabularies WHERE id = %s"
    [(data,)] = connection.execute(query, [vocabulary_id], binary=True)
    return _unpack(vocabulary_id, photos, data)


def _unpack(vocabulary_id: int, photos: int, data: bytes) -> StoredVocabulary:
    arrays = {name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()}
    codebook = {name.removeprefix(_CODEBOOK): arrays.pop(name) for name in list(arrays) if name.startswith(_CODEBOOK)}
    return StoredVocabulary(
        id=vocabulary_id,
        photos=photos,
        vocabulary=Vocabulary(**arrays),
        codebook=Codebook(**codebook) if codebook else None,
    )
