"""Writes, merges and prunes segments: inverted files that are packed in blocks, each over its own photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..index.packing import KINDS, Kind, Postings, terms_of
from .transactions import Connection, copy_rows, integers

# A query probes every segment, so there should be few; building one takes about 55 kB of memory a photo.
MAX_SEGMENT_PHOTOS = 20_000

# Larger blocks waste less on row headers, and make a query read more postings of other terms.
_BLOCK_POSTINGS = 34
_MERGE_RATIO = 3
_POSTINGS_AT_ONCE = 1_000_000
_BLOCK_COLUMNS = {"segment_id": "int4", "kind": "int2", "block": "int4", "data": "bytea"}


@dataclass(frozen=True, kw_only=True)
class Segment:
    id: int
    photos: int
    blocks: dict[Kind, int]


def list_segments(connection: Connection) -> list[Segment]:
    """Smallest first."""
    rows = connection.execute("SELECT id, photos, phrase_blocks, word_blocks FROM placeprint.segments ORDER BY 2, 1")
    return [Segment(id=row[0], photos=row[1], blocks=dict(zip(KINDS, row[2:], strict=True))) for row in rows]


def segments_to_merge(segments: Sequence[Segment], new_photos: int) -> list[Segment]:
    """Those of about the newcomer's size. A photo is thus rewritten a number of times that grows as a logarithm."""
    # Only the last of the segments that the new photos fill has room.
    chosen, total = [], (new_photos - 1) % MAX_SEGMENT_PHOTOS + 1
    for segment in segments:
        if segment.photos > _MERGE_RATIO * total or segment.photos + total > MAX_SEGMENT_PHOTOS:
            break
        chosen.append(segment)
        total += segment.photos
    return chosen


def merge_due(segments: Sequence[Segment]) -> list[Segment]:
    """Segments that should be one, since their merge was put off or they have shrunk. Empty if there are none."""
    for number, segment in enumerate(segments):
        if others := segments_to_merge(segments[number + 1 :], segment.photos):
            return [segment, *others]
    return []


def photos_in(connection: Connection, segments: Sequence[Segment]) -> list[int]:
    query = "SELECT id FROM placeprint.photos WHERE segment_id = ANY(%s::integer[])"
    return [photo_id for (photo_id,) in connection.execute(query, [integers(each.id for each in segments)])]


def write_segment(
    connection: Connection, segment_id: int, vocabulary_id: int, photos: int, runs: dict[Kind, list[Postings]]
) -> None:
    """Store postings that come as any number of arrays in any order. The lists are emptied, to bound the memory."""
    # An odd count mixes both words of a phrase into the block's number.
    blocks = {kind: min(sum(map(len, runs[kind])) // _BLOCK_POSTINGS, kind.terms) | 1 for kind in KINDS}
    connection.execute(
        "INSERT INTO placeprint.segments (id, vocabulary_id, photos, phrase_blocks, word_blocks)"
        " VALUES (%s, %s, %s, %s, %s)",
        [segment_id, vocabulary_id, photos, *blocks.values()],
    )
    for kind in KINDS:
        for postings in _in_block_ranges(kind, runs[kind], blocks[kind]):
            _write_blocks(connection, segment_id, kind, postings, blocks[kind])
        runs[kind].clear()


def read_segment(connection: Connection, segment: Segment, kind: Kind) -> Iterator[Postings]:
    step = _POSTINGS_AT_ONCE // _BLOCK_POSTINGS
    for start in range(0, segment.blocks[kind], step):
        rows = connection.execute(
            "SELECT data FROM placeprint.postings WHERE segment_id = %s AND kind = %s AND block >= %s AND block < %s",
            [segment.id, kind.number, start, start + step],
            binary=True,
        )
        yield kind.unpack(b"".join(data for (data,) in rows))


def drop_segments(connection: Connection, segments: Sequence[Segment]) -> None:
    for segment in segments:
        connection.execute("DELETE FROM placeprint.postings WHERE segment_id = %s", [segment.id])
        connection.execute("DELETE FROM placeprint.segments WHERE id = %s", [segment.id])


def prune_segment(connection: Connection, segment: Segment, photo_ids: Sequence[int]) -> None:
    """Take the photos' postings out, rewriting only the blocks that hold them."""
    if len(photo_ids) >= segment.photos:
        drop_segments(connection, [segment])
        return
    for kind in KINDS:
        touched = np.zeros(segment.blocks[kind], bool)
        for start in range(0, len(photo_ids), 500):
            rows = connection.execute(
                f"SELECT {kind.name}s FROM placeprint.terms WHERE photo_id = ANY(%s::integer[])",
                [integers(photo_ids[start : start + 500])],
                binary=True,
            )
            for (terms,) in rows:
                touched[np.array(terms, int) % len(touched)] = True
        blocks, step = np.flatnonzero(touched).tolist(), _POSTINGS_AT_ONCE // _BLOCK_POSTINGS // 4
        for start in range(0, len(blocks), step):
            rows = connection.execute(
                "DELETE FROM placeprint.postings"
                " WHERE segment_id = %s AND kind = %s AND block = ANY(%s::integer[]) RETURNING data",
                [segment.id, kind.number, integers(blocks[start : start + step])],
                binary=True,
            )
            postings = kind.unpack(b"".join(data for (data,) in rows))
            kept = postings.take(np.flatnonzero(~np.isin(postings["photo"], photo_ids)))
            _write_blocks(connection, segment.id, kind, kept, len(touched))
    connection.execute(
        "UPDATE placeprint.segments SET photos = photos - %s WHERE id = %s", [len(photo_ids), segment.id]
    )


def _in_block_ranges(kind: Kind, runs: list[Postings], blocks: int) -> Iterator[Postings]:
    """Regroup the runs so that each result holds whole blocks, and is small enough to sort."""
    edges = np.linspace(0, blocks, 2 + sum(map(len, runs)) // _POSTINGS_AT_ONCE).astype(int)
    cuts = []
    for number, run in enumerate(runs):
        runs[number], numbers = _sorted_by_block(run, blocks)
        cuts.append(np.searchsorted(numbers, edges))
    for part in range(len(edges) - 1):
        yield kind.join([run[cut[part] : cut[part + 1]] for run, cut in zip(runs, cuts, strict=True)])


def _sorted_by_block(postings: Postings, blocks: int) -> tuple[Postings, NDArray[np.uint32]]:
    numbers = terms_of(postings) % np.uint32(blocks)
    order = np.argsort(numbers)
    return postings.take(order), numbers[order]


def _write_blocks(connection: Connection, segment_id: int, kind: Kind, postings: Postings, blocks: int) -> None:
    postings, numbers = _sorted_by_block(postings, blocks)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    data, spans = postings.tobytes(), pairwise([*(starts * kind.dtype.itemsize).tolist(), postings.nbytes])
    rows = (
        (segment_id, kind.number, block, data[start:end])
        for block, (start, end) in zip(numbers[starts].tolist(), spans, strict=True)
    )
    copy_rows(connection, "postings", _BLOCK_COLUMNS, rows)
