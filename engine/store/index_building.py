"""Trains a vocabulary on the stored features, and builds segments that no photo belongs to yet.

None of this needs the writers' lock, so a photo's features may go at any moment. Such a photo is left out.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from ..core.workers import Progress, in_parallel
from ..index.entries import Entry, index_entry
from ..index.packing import KINDS, Kind, Postings, distinct_terms
from ..index.regions import Regions
from ..index.vlad import sample_patches, train_codebook
from ..index.vocabulary import TRAINING_PHOTOS, Vocabulary, train_vocabulary
from ..vision.keypoints import Keypoints
from .codes import store_codes
from .features import load_appearances, load_keypoints, load_saliency
from .segments import MAX_SEGMENT_PHOTOS, Segment, photos_in, read_segment, write_segment
from .transactions import Connection, copy_rows, new_ids
from .unindexing import delete_entries
from .vocabularies import StoredVocabulary, new_vocabulary

_PHOTOS_AT_ONCE = 128
_REGION_COLUMNS = {"photo_id": "int4", "region": "int2"} | dict.fromkeys(
    ("x", "y", "saliency", "share", "weight"), "float4"
)


@dataclass(frozen=True, kw_only=True)
class NewSegment:
    id: int
    photos: list[int] = field(default_factory=list)  # indexed from their features
    merged: Sequence[Segment]  # whose postings were copied
    merged_photos: list[int]


def train(connection: Connection, photo_ids: Sequence[int]) -> StoredVocabulary:
    sample = sorted(np.random.default_rng(0).permutation(photo_ids)[:TRAINING_PHOTOS].tolist())
    descriptors, patches = [], []
    for batch in batched(sample, _PHOTOS_AT_ONCE, strict=False):
        descriptors += [each.descriptors for _, each in sorted(load_keypoints(connection, batch).items())]
        patches += [
            sample_patches(each, len(sample)) for _, each in sorted(load_appearances(connection, batch).items())
        ]
    codebook = train_codebook(patches) if patches else None
    return new_vocabulary(connection, train_vocabulary(descriptors), codebook, len(photo_ids))


def stored_entries(connection: Connection, photo_ids: Sequence[int], vocabulary: Vocabulary) -> Iterator[list[Entry]]:
    """The photos' entries, worked out from their stored features on every core, a batch at a time."""

    def batches() -> Iterator[list[tuple[int, Keypoints, NDArray[np.uint8]]]]:
        for batch in batched(photo_ids, min(_PHOTOS_AT_ONCE, 1 + len(photo_ids) // 16), strict=False):
            keypoints, saliency = load_keypoints(connection, batch), load_saliency(connection, batch)
            yield [(each, keypoints[each], saliency[each]) for each in batch if each in keypoints and each in saliency]

    def work(batch: list[tuple[int, Keypoints, NDArray[np.uint8]]]) -> list[Entry]:
        # Popping frees each photo's decoded descriptors as soon as it is done.
        return [index_entry(*batch.pop(0), vocabulary) for _ in range(len(batch))]

    return in_parallel(work, batches(), ahead=2)


def build_segments(
    connection: Connection,
    stored: StoredVocabulary,
    photo_ids: Sequence[int],
    merged: Sequence[Segment],
    progress: Progress,
) -> list[NewSegment]:
    """Segments of these photos. The last also takes the postings of `merged`, for which it must have room."""
    built, done = [], 0
    groups = list(batched(photo_ids, MAX_SEGMENT_PHOTOS, strict=False)) or [()]
    for group in groups:
        taken = merged if group is groups[-1] else []
        segment = NewSegment(id=new_ids(connection, 1)[0], merged=taken, merged_photos=photos_in(connection, taken))
        runs: dict[Kind, list[Postings]] = {kind: [] for kind in KINDS}
        for entries in stored_entries(connection, group, stored.vocabulary):
            _store_entries(connection, entries, stored)
            for kind in KINDS:
                runs[kind].append(kind.join([entry.postings[kind] for entry in entries]))
            segment.photos.extend(entry.photo_id for entry in entries)
            done += len(entries)
            progress("Indexing", done, len(photo_ids))
        for number, old in enumerate(taken):
            progress("Merging segments", number, len(taken))
            for kind in KINDS:
                runs[kind] += read_segment(connection, old, kind)
        if photos := len(segment.photos) + len(segment.merged_photos):
            write_segment(connection, segment.id, stored.id, photos, runs)
        built.append(segment)
    return built


def _store_entries(connection: Connection, entries: Collection[Entry], stored: StoredVocabulary) -> None:
    photo_ids = [entry.photo_id for entry in entries]
    delete_entries(connection, photo_ids)
    terms = ((entry.photo_id, *(distinct_terms(entry.postings[kind]).tolist() for kind in KINDS)) for entry in entries)
    copy_rows(connection, "terms", {"photo_id": "int4", "phrases": "int4[]", "words": "int2[]"}, terms)
    regions = (
        (entry.photo_id, number, *row) for entry in entries for number, row in enumerate(_region_rows(entry.regions))
    )
    copy_rows(connection, "regions", _REGION_COLUMNS, regions)
    if stored.codebook:
        store_codes(connection, photo_ids, stored.codebook)


def _region_rows(regions: Regions) -> list[list[float]]:
    return list(np.column_stack([regions.centres, regions.saliency, regions.share, regions.weights]).tolist())
