"""Compares one segment's postings, terms and regions with those that its photos' stored features give.

One pass over the segment sums a hash of each photo's postings. Only a photo whose sum is off is read on its own.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from ...index.entries import Entry
from ...index.packing import KINDS, PHRASES, WORDS, Kind, Postings, distinct_terms, terms_of
from ...index.vocabulary import Vocabulary
from ..index_building import stored_entries
from ..segments import Segment
from ..transactions import Connection, integers

_BLOCKS_AT_ONCE = 5000
# Another processor rounds otherwise, and may give a descriptor that lies between two words the other one.
# That moves the regions a little, and with them some phrases. Each is a share of the photo's postings.
_ROUNDED_WORDS = 0.02
_ROUNDED_PHRASES = 0.02
_MOVED_PHRASES = 0.2
_ALWAYS_ALLOWED = 4


class Finding(StrEnum):
    VOCABULARY = "Vocabularies that cannot be read"
    BLOCKS = "Segments with blocks that are cut short or hold another block's postings"
    STRANGERS = "Segments with postings of photos that they do not hold"
    TERMS = "Photos whose postings and terms disagree"
    POSTINGS = "Photos whose postings do not match their features"
    REGIONS = "Photos whose regions do not match their features"
    CODES = "Photos whose code is missing or does not match their features"
    ROUNDED = "Photos that differ only by rounding"


@dataclass(frozen=True, kw_only=True)
class _Tally:
    """What a segment holds of one kind, for each of its n photos."""

    counts: NDArray[np.int64]  # (n,)
    digests: NDArray[np.uint64]  # (n,) sums of the postings' hashes
    findings: set[Finding]


def audit_segment(
    connection: Connection,
    segment: Segment,
    photo_ids: Sequence[int],
    skipped: Collection[int],
    vocabulary: Vocabulary,
    advance: Callable[[int], None],
) -> Iterator[tuple[Finding, int]]:
    """Each finding, with the id of its photo or segment. `photo_ids` are all the segment's, in rising order."""
    if min(segment.blocks.values()) < 1:
        yield Finding.BLOCKS, segment.id
        return
    tallies = {kind: _tally(connection, segment, kind, np.array(photo_ids, np.int64)) for kind in KINDS}
    yield from ((finding, segment.id) for finding in sorted(tallies[PHRASES].findings | tallies[WORDS].findings))
    rank = {photo_id: number for number, photo_id in enumerate(photo_ids)}
    for entries in stored_entries(connection, [each for each in photo_ids if each not in skipped], vocabulary):
        terms, regions = _stored_rows(connection, [entry.photo_id for entry in entries])
        for entry in entries:
            photo_id, at = entry.photo_id, rank[entry.photo_id]
            if photo_id not in terms:
                yield Finding.TERMS, photo_id
            elif not _same_regions(regions[photo_id], entry) or not all(
                tallies[kind].digests[at] == _hashes(entry.postings[kind]).sum()
                and terms[photo_id][kind] == distinct_terms(entry.postings[kind]).tolist()
                for kind in KINDS
            ):
                held = {
                    kind: _postings_of(connection, segment, kind, photo_id, terms[photo_id][kind]) for kind in KINDS
                }
                consistent = all(
                    len(held[kind]) == tallies[kind].counts[at]
                    and distinct_terms(held[kind]).tolist() == terms[photo_id][kind]
                    for kind in KINDS
                )
                yield _judge(entry, held, regions[photo_id]) if consistent else Finding.TERMS, photo_id
        advance(len(entries))


def _tally(connection: Connection, segment: Segment, kind: Kind, photo_ids: NDArray[np.int64]) -> _Tally:
    tally = _Tally(
        counts=np.zeros(len(photo_ids), np.int64), digests=np.zeros(len(photo_ids), np.uint64), findings=set()
    )
    with connection.cursor("blocks", binary=True) as cursor:
        query = "SELECT block, data FROM placeprint.postings WHERE segment_id = %s AND kind = %s"
        cursor.execute(query, [segment.id, kind.number])
        while rows := cursor.fetchmany(_BLOCKS_AT_ONCE):
            whole = [(block, data) for block, data in rows if len(data) % kind.dtype.itemsize == 0]
            postings = kind.unpack(b"".join(data for _, data in whole))
            blocks = np.repeat([block for block, _ in whole], [len(data) // kind.dtype.itemsize for _, data in whole])
            if len(whole) < len(rows) or (terms_of(postings) % segment.blocks[kind] != blocks).any():
                tally.findings.add(Finding.BLOCKS)
            known = np.isin(postings["photo"], photo_ids)
            if not known.all():
                tally.findings.add(Finding.STRANGERS)
            owners = np.searchsorted(photo_ids, postings["photo"][known])
            np.add.at(tally.counts, owners, 1)
            np.add.at(tally.digests, owners, _hashes(postings)[known])
    return tally


def _hashes(postings: Postings) -> NDArray[np.uint64]:
    """(n,) a hash of each posting's bytes."""
    hashes = np.zeros(len(postings), np.uint64)
    for name in postings.dtype.names or ():
        field = postings[name]
        hashes = (hashes + field.view(f"<u{field.itemsize}") + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _stored_rows(
    connection: Connection, photo_ids: Sequence[int]
) -> tuple[dict[int, dict[Kind, list[int]]], dict[int, NDArray[np.float64]]]:
    """Each photo's terms, and its (r, 6) regions: number, x, y, saliency, share and weight."""
    chosen, ids = "WHERE photo_id = ANY(%s::integer[])", [integers(photo_ids)]
    terms = connection.execute(f"SELECT photo_id, phrases, words FROM placeprint.terms {chosen}", ids, binary=True)
    query = f"SELECT photo_id, region, x, y, saliency, share, weight FROM placeprint.regions {chosen} ORDER BY 1, 2"
    regions = np.array(connection.execute(query, ids).fetchall(), float).reshape(-1, 7)
    return (
        {photo_id: {PHRASES: phrases, WORDS: words} for photo_id, phrases, words in terms},
        {photo_id: regions[regions[:, 0] == photo_id, 1:] for photo_id in photo_ids},
    )


def _postings_of(connection: Connection, segment: Segment, kind: Kind, photo_id: int, terms: list[int]) -> Postings:
    rows = connection.execute(
        "SELECT data FROM placeprint.postings WHERE segment_id = %s AND kind = %s AND block = ANY(%s::integer[])",
        [segment.id, kind.number, integers({term % segment.blocks[kind] for term in terms})],
        binary=True,
    )
    postings = kind.unpack(b"".join(data for (data,) in rows if len(data) % kind.dtype.itemsize == 0))
    return postings.take(np.flatnonzero(postings["photo"] == photo_id))


def _same_regions(stored: NDArray[np.float64], entry: Entry) -> bool:
    regions = entry.regions
    numbers = np.arange(len(regions.share))
    expected = np.column_stack([numbers, regions.centres, regions.saliency, regions.share, regions.weights])
    return stored.shape == expected.shape and np.allclose(stored, expected, 0, [0, 2, 2, 0.01, 0.01, 0.01])


def _judge(entry: Entry, held: dict[Kind, Postings], regions: NDArray[np.float64]) -> Finding:
    """Whether rounding explains how a photo's postings and regions differ from those worked out here."""
    words, phrases = held[WORDS], held[PHRASES]
    same_words = np.array_equal(np.sort(words["head"]), np.sort(entry.postings[WORDS]["head"]))
    if not _regions_fit(regions, phrases) or (same_words and not _same_regions(regions, entry)):
        return Finding.REGIONS

    def phrase_keys(postings: Postings) -> list[NDArray[np.generic]]:
        fixed = [terms_of(postings), *(postings[name] for name in ("members", "signatures", "bearings"))]
        return [*fixed, postings["head"], postings["region"]] if same_words else fixed

    expected = entry.postings[WORDS]
    rounded = (
        _nearly_equal([words["head"]], [expected["head"]], _ROUNDED_WORDS)
        and all(np.allclose(words[norm], expected[norm].max(initial=0), rtol=0.05) for norm in ("l1", "l2"))
        and _nearly_equal(
            phrase_keys(phrases),
            phrase_keys(entry.postings[PHRASES]),
            _ROUNDED_PHRASES if same_words else _MOVED_PHRASES,
        )
        # No rounding stores a posting twice.
        and all(len(np.unique(_hashes(postings))) == len(postings) for postings in held.values())
    )
    return Finding.ROUNDED if rounded else Finding.POSTINGS


def _regions_fit(regions: NDArray[np.float64], phrases: Postings) -> bool:
    """The regions agree with themselves, and with the weights that their phrases carry."""
    number, _, _, saliency, share, weight = regions.T
    return bool(
        np.array_equal(number, np.arange(len(regions)))
        and (not len(regions) or np.isclose(share.sum(), 1, atol=1e-3))
        and np.allclose(saliency * share, weight, atol=1e-4)
        and (phrases["region"] < len(regions)).all()
        and np.allclose(phrases["weight"], weight[phrases["region"]], atol=1e-3)
    )


def _nearly_equal(ours: Sequence[NDArray[np.generic]], theirs: Sequence[NDArray[np.generic]], share: float) -> bool:
    """Whether two bags of rows, given by column, have at most this share that the other lacks."""
    first, second = (Counter(zip(*(column.tolist() for column in bag), strict=True)) for bag in (ours, theirs))
    return max((first - second).total(), (second - first).total()) <= max(_ALWAYS_ALLOWED, share * second.total())
