"""What one photo puts in the index. Queries go through this too, so that their terms are made as the library's are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..vision.keypoints import Keypoints
from .packing import PHRASES, WORDS, Kind, Postings, pack_phrases, pack_words
from .phrases import Phrases, find_phrases
from .regions import Regions
from .vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class Entry:
    photo_id: int
    regions: Regions
    postings: dict[Kind, Postings]


def words_and_phrases(
    keypoints: Keypoints, saliency: NDArray[np.uint8], vocabulary: Vocabulary
) -> tuple[NDArray[np.int32], Phrases]:
    """The (n,) keypoints' words, and the phrases that they form."""
    assignment = vocabulary.assign(keypoints.vectors)
    return assignment.words, find_phrases(keypoints, assignment, vocabulary.idf, saliency)


def index_entry(photo_id: int, keypoints: Keypoints, saliency: NDArray[np.uint8], vocabulary: Vocabulary) -> Entry:
    words, phrases = words_and_phrases(keypoints, saliency, vocabulary)
    postings = {PHRASES: pack_phrases(phrases, photo_id), WORDS: pack_words(words, vocabulary.idf, photo_id)}
    return Entry(photo_id=photo_id, regions=phrases.regions, postings=postings)
