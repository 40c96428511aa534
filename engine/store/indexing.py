"""Keeps the vocabulary and the postings in step with the labelled photos.

Long work is done without the writers' lock, in rows that nobody sees before the commit. The lock is taken at the end,
to put those rows in the place of the old ones and to catch up with what the writers did meanwhile.
"""

import time
from collections.abc import Collection, Sequence

from ..core.errors import DatabaseError
from ..core.workers import Progress, no_progress
from .catalogue import count_change
from .connection import Database
from .index_building import NewSegment, build_segments, train
from .segments import Segment, drop_segments, list_segments, merge_due, photos_in, segments_to_merge
from .space import reclaim_space
from .table_indexes import repair_indexes
from .transactions import Connection, integers, lock_writers, maintaining, reading, try_upkeep_lock
from .unindexing import has_row, photo_ids_where, prune_postings, sweep, unindex
from .vocabularies import StoredVocabulary, VocabularyCache, drop_vocabulary, is_outdated, store_vocabulary

# From about here the vocabulary has its full size, and more photos only move it a little.
_MATURE_PHOTOS = 1000
# A caller who waits for one photo merges no segment larger than this.
_PROMPT_MERGE_PHOTOS = 64

_WANTED = f"NOT superseded AND {has_row('labels')} AND {has_row('features')}"
_WAITING = f"segment_id IS NULL AND {_WANTED}"


def maintain_index(
    database: Database, cache: VocabularyCache, progress: Progress = no_progress, *, reclaim: bool = False
) -> float:
    """Do all the indexing, training and merging that is due, and return the seconds spent training.

    Disk space is given back after a training, or with `reclaim`, which is for after a removal.
    """
    seconds, merging = 0.0, True
    while merging:
        with maintaining(database) as connection:
            seconds += update_index(connection, cache, progress)
        with reading(database) as connection:
            merging = bool(merge_due(list_segments(connection)))
    if seconds or reclaim:
        reclaim_space(database, progress, any_size=reclaim)
    return seconds


def rebuild_index(database: Database, cache: VocabularyCache, progress: Progress = no_progress) -> None:
    """Make everything anew that the stored features give, and give disk space back."""
    with maintaining(database) as connection:
        update_index(connection, cache, progress, retrain=True)
    repair_indexes(database)
    reclaim_space(database, progress, any_size=True, new_graphs=True)


def index_promptly(
    connection: Connection, cache: VocabularyCache, photo_ids: Collection[int], *, just_labelled: bool = False
) -> None:
    """Make a few photos searchable in a writer's transaction, and leave what then is due to `maintain_index`.

    While upkeep is under way they stay waiting, since it may have them, unless this transaction gave them their label.
    """
    if not ((alone := try_upkeep_lock(connection)) or just_labelled):
        return
    waiting = photo_ids_where(connection, f"id = ANY(%s::integer[]) AND {_WAITING}", integers(photo_ids))
    small = [each for each in list_segments(connection) if alone and each.photos <= _PROMPT_MERGE_PHOTOS]
    _index_now(connection, cache, waiting, small)


def update_index(
    connection: Connection, cache: VocabularyCache, progress: Progress = no_progress, *, retrain: bool = False
) -> float:
    """One round of upkeep, in a `maintaining` transaction. Returns the seconds spent training."""
    if not try_upkeep_lock(connection):
        raise DatabaseError("Another command is rebuilding the index. Run this one again when it has finished.")
    wanted, waiting = photo_ids_where(connection, _WANTED), photo_ids_where(connection, _WAITING)
    stored = None if retrain or is_outdated(connection) else cache.current(connection)
    seconds = 0.0
    if stored is None or _is_misfit(stored, wanted, waiting):
        seconds, waiting = _retrain(connection, cache, wanted, progress), wanted
    else:
        segments = list_segments(connection)
        merged = segments_to_merge(segments, len(waiting)) if waiting else merge_due(segments)
        built = build_segments(connection, stored, waiting, merged, progress) if waiting or merged else []
        lock_writers(connection)
        # One that lost its label and was given another meanwhile has been indexed by that writer too.
        indexed = "id = ANY(%s::integer[]) AND segment_id IS NOT NULL"
        if twice := photo_ids_where(connection, indexed, integers(waiting)):
            prune_postings(connection, twice)
        _adopt(connection, built)
    sweep(connection)
    if len(waiting) >= _MATURE_PHOTOS:
        # Autovacuum takes a minute to notice, and until then the planner thinks the tables are small.
        wide = (f"{table} (photo_id)" for table in ("features", "embeddings", "codes"))
        for table in ("photos", "labels", "files", "segments", *wide):
            connection.execute(f"ANALYZE placeprint.{table}")
    return seconds


def _is_misfit(stored: StoredVocabulary, photo_ids: Sequence[int], waiting: Sequence[int]) -> bool:
    outgrown = len(photo_ids) >= stored.photos * (2 if stored.photos < _MATURE_PHOTOS else 10)
    # A vocabulary that is mostly of removed photos fits badly, and is a trace of them.
    shrunk = 2 * len(photo_ids) <= stored.photos
    # Trained on nearly blank photos, it has no words for those that follow. One sequence numbers both.
    starved = len(stored.vocabulary.groups) < min(stored.photos, _MATURE_PHOTOS)
    return outgrown or shrunk or (starved and (bool(waiting) or photo_ids[-1] > stored.id))


def _retrain(connection: Connection, cache: VocabularyCache, photo_ids: Sequence[int], progress: Progress) -> float:
    stored, built, seconds = None, [], 0.0
    if photo_ids:
        progress("Training the vocabulary", 0, None)
        started = time.perf_counter()
        stored = train(connection, photo_ids)
        seconds = time.perf_counter() - started
        built = build_segments(connection, stored, photo_ids, [], progress)
    lock_writers(connection)
    drop_vocabulary(connection, spared_segments=[segment.id for segment in built])
    if stored:
        store_vocabulary(connection, stored)
    done = {photo_id for segment in built for photo_id in segment.photos}
    late = [each for each in photo_ids_where(connection, "segment_id IS NOT NULL") if each not in done]
    _move(connection, late, None)
    _adopt(connection, built)
    _index_now(
        connection, cache, photo_ids_where(connection, f"id = ANY(%s::integer[]) AND {_WANTED}", integers(late)), []
    )
    return seconds


def _index_now(
    connection: Connection, cache: VocabularyCache, photo_ids: Sequence[int], mergeable: Sequence[Segment]
) -> None:
    """Index photos under the writers' lock."""
    if not photo_ids:
        return
    if (stored := cache.current(connection)) is None:
        store_vocabulary(connection, stored := train(connection, photo_ids))
    merged = segments_to_merge(mergeable, len(photo_ids))
    _adopt(connection, build_segments(connection, stored, photo_ids, merged, no_progress))


def _adopt(connection: Connection, built: Sequence[NewSegment]) -> None:
    """Move the photos to their new segments, under the writers' lock."""
    for segment in built:
        # Some or all of their postings were copied before they left.
        left = {*segment.merged_photos} - {*photos_in(connection, segment.merged)}
        drop_segments(connection, segment.merged)
        _move(connection, [*segment.photos, *segment.merged_photos], segment.id)
        unindex(connection, left)


def _move(connection: Connection, photo_ids: Collection[int], segment_id: int | None) -> None:
    if photo_ids:
        query = "UPDATE placeprint.photos SET segment_id = %s WHERE id = ANY(%s::integer[])"
        connection.execute(query, [segment_id, integers(photo_ids)])
        count_change(connection)
