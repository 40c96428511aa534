"""Keeps the vocabulary and the postings in step with the photos. Each public function is one writer's transaction."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.workers import Progress, batched, in_parallel, no_progress
from ..index.entries import Entry, index_entry
from ..index.packing import KINDS, Kind, Postings, distinct_terms
from ..index.regions import Regions
from ..index.vlad import Codebook, sample_patches, train_codebook
from ..index.vocabulary import TRAINING_PHOTOS, Vocabulary, train_vocabulary
from ..vision.keypoints import Keypoints
from .catalogue import count_change
from .codes import store_codes
from .estimates import forget_estimates
from .features import load_appearances, load_keypoints, load_saliency
from .segments import (
    MAX_SEGMENT_PHOTOS,
    drop_segments,
    list_segments,
    prune_segment,
    read_segment,
    segments_to_merge,
    write_segment,
)
from .transactions import Connection, copy_rows, integers, new_ids
from .vocabularies import StoredVocabulary, VocabularyCache, drop_vocabulary, is_outdated, store_vocabulary

LABELLED = "EXISTS (SELECT FROM placeprint.labels WHERE photo_id = id)"

# From about here the vocabulary has its full size, and more photos only move it a little.
_MATURE_PHOTOS = 1000
_PHOTOS_AT_ONCE = 128
_REGION_COLUMNS = {"photo_id": "int4", "region": "int2"} | dict.fromkeys(
    ("x", "y", "saliency", "share", "weight"), "float4"
)


def stored_entries(connection: Connection, photo_ids: Sequence[int], vocabulary: Vocabulary) -> Iterator[list[Entry]]:
    """The photos' entries, worked out from their stored features on every core, a batch at a time."""

    def batches() -> Iterator[list[tuple[int, Keypoints, NDArray[np.uint8]]]]:
        for batch in batched(photo_ids, min(_PHOTOS_AT_ONCE, 1 + len(photo_ids) // 16)):
            keypoints, saliency = load_keypoints(connection, batch), load_saliency(connection, batch)
            yield [(photo_id, keypoints[photo_id], saliency[photo_id]) for photo_id in batch]

    def work(batch: list[tuple[int, Keypoints, NDArray[np.uint8]]]) -> list[Entry]:
        # Popping frees each photo's decoded descriptors as soon as it is done.
        return [index_entry(*batch.pop(0), vocabulary) for _ in range(len(batch))]

    return in_parallel(work, batches(), ahead=2)


def update_index(
    connection: Connection, cache: VocabularyCache, progress: Progress = no_progress, *, retrain: bool = False
) -> float:
    """Remove superseded photos and index waiting ones, retraining if need be. Returns the seconds spent training."""
    _delete(connection, _ids(connection, "superseded"))
    unindex(connection, _ids(connection, f"segment_id IS NOT NULL AND NOT {LABELLED}"))
    waiting = _ids(connection, f"segment_id IS NULL AND {LABELLED}")
    total = len(waiting) + sum(segment.photos for segment in list_segments(connection))
    stored = None if retrain or is_outdated(connection) else cache.current(connection)
    seconds = 0.0
    if stored is None or _is_outgrown(stored.photos, total) or (waiting and _is_starved(stored)):
        waiting = _ids(connection, LABELLED)
        drop_vocabulary(connection)
        if not waiting:
            return seconds
        progress("Training the vocabulary", 0, None)
        started = time.perf_counter()
        vocabulary, codebook = _train(connection, waiting)
        seconds = time.perf_counter() - started
        store_vocabulary(connection, vocabulary, codebook, len(waiting))
        stored = cache.current(connection)
    if waiting and stored:
        _index(connection, waiting, stored, progress)
    return seconds


def remove_photos(connection: Connection, cache: VocabularyCache, photo_ids: Collection[int]) -> int:
    """Returns how many there were."""
    removed = _delete(connection, photo_ids)
    # An interrupted add may have left a file's earlier content, which no path leads to any more.
    _delete(connection, _ids(connection, "superseded"))
    stored = cache.current(connection)
    remaining = sum(segment.photos for segment in list_segments(connection))
    # A vocabulary that is mostly of removed photos fits badly, and is a trace of them.
    if stored and 2 * remaining <= stored.photos:
        update_index(connection, cache, retrain=True)
    return removed


def _is_outgrown(trained_on: int, photos: int) -> bool:
    return not photos or photos >= trained_on * (2 if trained_on < _MATURE_PHOTOS else 10)


def _is_starved(stored: StoredVocabulary) -> bool:
    """Trained on nearly blank photos, so it has no words for those that follow."""
    return len(stored.vocabulary.groups) < min(stored.photos, _MATURE_PHOTOS)


def _train(connection: Connection, photo_ids: Sequence[int]) -> tuple[Vocabulary, Codebook | None]:
    sample = sorted(np.random.default_rng(0).permutation(photo_ids)[:TRAINING_PHOTOS].tolist())
    descriptors, patches = [], []
    for batch in batched(sample, _PHOTOS_AT_ONCE):
        keypoints = load_keypoints(connection, batch)
        descriptors += [keypoints[photo_id].descriptors for photo_id in batch]
        patches += [
            sample_patches(each, len(sample)) for _, each in sorted(load_appearances(connection, batch).items())
        ]
    return train_vocabulary(descriptors), train_codebook(patches) if patches else None


def _index(connection: Connection, photo_ids: Sequence[int], stored: StoredVocabulary, progress: Progress) -> None:
    done = 0
    for members in batched(photo_ids, MAX_SEGMENT_PHOTOS):
        runs: dict[Kind, list[Postings]] = {kind: [] for kind in KINDS}
        for entries in stored_entries(connection, members, stored.vocabulary):
            _store_entries(connection, entries)
            if stored.codebook:
                store_codes(connection, [entry.photo_id for entry in entries], stored.codebook)
            for kind in KINDS:
                runs[kind].append(kind.join([entry.postings[kind] for entry in entries]))
            done += len(entries)
            progress("Indexing", done, len(photo_ids))
        merged = segments_to_merge(list_segments(connection), len(members))
        for segment in merged:
            for kind in KINDS:
                runs[kind] += read_segment(connection, segment, kind)
        drop_segments(connection, merged)
        [segment_id] = new_ids(connection, 1)
        write_segment(connection, segment_id, stored.id, len(members) + sum(each.photos for each in merged), runs)
        connection.execute(
            "UPDATE placeprint.photos SET segment_id = %s"
            " WHERE id = ANY(%s::integer[]) OR segment_id = ANY(%s::integer[])",
            [segment_id, integers(members), integers(segment.id for segment in merged)],
        )
    count_change(connection)
    if len(photo_ids) >= _MATURE_PHOTOS:
        # Autovacuum takes a minute to notice, and until then the planner thinks the tables are small.
        wide = (f"{table} (photo_id)" for table in ("features", "embeddings", "codes"))
        for table in ("photos", "labels", "files", "segments", *wide):
            connection.execute(f"ANALYZE placeprint.{table}")


def _store_entries(connection: Connection, entries: Sequence[Entry]) -> None:
    terms = ((entry.photo_id, *(distinct_terms(entry.postings[kind]).tolist() for kind in KINDS)) for entry in entries)
    copy_rows(connection, "terms", {"photo_id": "int4", "phrases": "int4[]", "words": "int2[]"}, terms)
    regions = (
        (entry.photo_id, number, *row) for entry in entries for number, row in enumerate(_region_rows(entry.regions))
    )
    copy_rows(connection, "regions", _REGION_COLUMNS, regions)


def _region_rows(regions: Regions) -> list[list[float]]:
    return list(np.column_stack([regions.centres, regions.saliency, regions.share, regions.weights]).tolist())


def unindex(connection: Connection, photo_ids: Collection[int]) -> None:
    """Take the photos out of the index. They keep their features, and those with a label wait to be indexed again."""
    if found := _prune(connection, photo_ids):
        for table in ("terms", "regions", "codes"):
            connection.execute(f"DELETE FROM placeprint.{table} WHERE photo_id = ANY(%s::integer[])", [integers(found)])
        connection.execute(
            "UPDATE placeprint.photos SET segment_id = NULL WHERE id = ANY(%s::integer[])", [integers(found)]
        )


def _delete(connection: Connection, photo_ids: Collection[int]) -> int:
    if found := _prune(connection, photo_ids):
        forget_estimates(connection, found)
        connection.execute("DELETE FROM placeprint.photos WHERE id = ANY(%s::integer[])", [integers(found)])
    return len(found)


def _prune(connection: Connection, photo_ids: Collection[int]) -> list[int]:
    if not photo_ids:
        return []
    query = "SELECT id, segment_id FROM placeprint.photos WHERE id = ANY(%s::bigint[])"
    by_segment = defaultdict(list)
    for photo_id, segment_id in connection.execute(query, [integers(photo_ids)]):
        by_segment[segment_id].append(photo_id)
    for segment in list_segments(connection):
        if segment.id in by_segment:
            prune_segment(connection, segment, by_segment[segment.id])
    found = [photo_id for members in by_segment.values() for photo_id in members]
    count_change(connection)
    return found


def _ids(connection: Connection, condition: str) -> list[int]:
    return sorted(photo_id for (photo_id,) in connection.execute(f"SELECT id FROM placeprint.photos WHERE {condition}"))
