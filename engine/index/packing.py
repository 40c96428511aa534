"""The packed form of postings. Words and phrases share it: a head with the term, the photo's id, then a payload."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import DatabaseError
from .phrases import Phrases
from .vocabulary import GROUP_WORDS, MAX_GROUPS

Postings = NDArray[np.void]  # (n,) of one Kind's dtype

# The head's top 22 bits are the term, and the rest belong to the payload.
SPARE_BITS = 10
SPARE_MASK = (1 << SPARE_BITS) - 1


@dataclass(frozen=True, kw_only=True)
class Kind:
    number: int  # postings.kind
    name: str  # names the columns segments.{name}_blocks and terms.{name}s
    dtype: np.dtype[np.void]
    terms: int  # how many there can be

    def unpack(self, data: bytes | memoryview) -> Postings:
        if len(data) % self.dtype.itemsize:
            raise DatabaseError(f"A block of {self.name} postings is damaged. Repair it with: placeprint db reindex")
        return np.frombuffer(data, self.dtype)

    def join(self, parts: list[Postings]) -> Postings:
        # Joining bytes is many times faster than numpy's field-by-field copy.
        return np.frombuffer(b"".join(part.tobytes() for part in parts), self.dtype)


PHRASES = Kind(
    number=0,
    name="phrase",
    terms=MAX_GROUPS**2,
    dtype=np.dtype(
        [
            ("head", "<u4"),  # the two words' groups (11 bits each), then their RA and RD codes (5 bits each)
            ("photo", "<u4"),
            ("signatures", "<u4"),
            ("weight", "<f2"),  # the region's
            ("region", "u1"),
            ("members", "u1"),  # each word's number in its group
            ("bearings", "u1"),
        ]
    ),
)
WORDS = Kind(
    number=1,
    name="word",
    terms=MAX_GROUPS * GROUP_WORDS,
    dtype=np.dtype(
        [
            ("head", "<u4"),  # the word, then how often the photo holds it
            ("photo", "<u4"),
            ("l1", "<f2"),  # norms of the photo's histogram of count times idf
            ("l2", "<f2"),
        ]
    ),
)
KINDS = (PHRASES, WORDS)


def terms_of(postings: Postings) -> NDArray[np.uint32]:
    return np.asarray(postings["head"] >> SPARE_BITS, np.uint32)


def distinct_terms(postings: Postings) -> NDArray[np.uint32]:
    terms = np.sort(terms_of(postings))
    return np.asarray(terms[np.diff(terms, prepend=-1) != 0], np.uint32)


def pack_phrases(phrases: Phrases, photo_id: int = 0) -> Postings:
    postings = np.empty(len(phrases.words), PHRASES.dtype)
    groups, members = np.divmod(phrases.words, GROUP_WORDS)
    postings["head"] = _side_by_side(groups, 11) << SPARE_BITS | _side_by_side(phrases.codes, 5)
    postings["photo"] = photo_id
    postings["signatures"] = _side_by_side(phrases.signatures, 16)
    postings["weight"] = phrases.regions.weights[phrases.region]
    postings["region"] = phrases.region
    postings["members"] = _side_by_side(members, 4)
    postings["bearings"] = _side_by_side(phrases.bearings, 4)
    return postings


def pack_words(words: NDArray[np.int32], idf: NDArray[np.float32], photo_id: int = 0) -> Postings:
    distinct, counts = np.unique(words, return_counts=True)
    counts = np.minimum(counts, SPARE_MASK)
    histogram = counts * idf[distinct]
    postings = np.empty(len(distinct), WORDS.dtype)
    postings["head"] = distinct << SPARE_BITS | counts
    postings["photo"] = photo_id
    postings["l1"] = histogram.sum()
    postings["l2"] = np.linalg.norm(histogram)
    return postings


def _side_by_side(pairs: NDArray[Any], bits: int) -> NDArray[np.uint32]:
    """(m, 2) to (m,), the first column in the higher bits."""
    return np.asarray(pairs[:, 0].astype(np.uint32) << bits | pairs[:, 1].astype(np.uint32), np.uint32)
