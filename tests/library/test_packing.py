"""Packed postings keep every field, through bytes and through the database, and damage is never a crash."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from placeprint.core.errors import DatabaseError
from placeprint.index.packing import KINDS, PHRASES, WORDS, distinct_terms, pack_phrases, pack_words, terms_of
from placeprint.store import segments
from placeprint.store.transactions import writing

PHOTO_IDS = st.integers(0, 2**31 - 1)


def pair(bits):
    return st.tuples(*[st.integers(0, 2**bits - 1)] * 2)


def halves(value, bits):
    return divmod(int(value), 2**bits)


@given(
    st.lists(st.tuples(pair(15), pair(5), pair(16), pair(4), st.integers(0, 255)), min_size=1, max_size=9), PHOTO_IDS
)
def test_phrases_round_trip(rows, photo_id):
    words, codes, signatures, bearings, region = map(np.array, zip(*rows, strict=True))
    regions = SimpleNamespace(weights=np.arange(256) / 256)
    phrases = SimpleNamespace(
        words=words, codes=codes, signatures=signatures, bearings=bearings, region=region, regions=regions
    )
    for row, posting in zip(rows, PHRASES.unpack(pack_phrases(phrases, photo_id).tobytes()), strict=True):
        term, both_codes = halves(posting["head"], 10)
        parts = zip(halves(term, 11), halves(posting["members"], 4), strict=True)
        assert row == (
            tuple(16 * group + member for group, member in parts),
            halves(both_codes, 5),
            halves(posting["signatures"], 16),
            halves(posting["bearings"], 4),
            posting["region"],
        )
        assert (posting["photo"], posting["weight"]) == (photo_id, row[-1] / 256)


@given(st.lists(st.integers(0, WORDS.terms - 1)), PHOTO_IDS)
@example([7] * 1500, 1)
def test_words_round_trip(words, photo_id):
    packed = pack_words(np.array(words, np.int32), np.ones(WORDS.terms, np.float32), photo_id)
    postings = WORDS.unpack(packed.tobytes())
    counts = {word: min(count, 1023) for word, count in Counter(words).items()}
    assert dict(halves(head, 10) for head in postings["head"]) == counts
    assert (postings["photo"] == photo_id).all()
    assert (postings["l1"] == sum(counts.values())).all()


@given(st.sampled_from(KINDS), st.binary(max_size=200))
def test_any_bytes_unpack_or_are_refused(kind, data):
    if len(data) % kind.dtype.itemsize:
        with pytest.raises(DatabaseError, match="db reindex"):
            kind.unpack(data)
    else:
        postings = kind.unpack(data)
        assert kind.join([postings[:1], postings[1:]]).tobytes() == data
        assert distinct_terms(postings).tolist() == sorted(set(terms_of(postings).tolist()))


@pytest.mark.parametrize("sizes", [[], [0], [1], [0, 27, 29], [3000, 1, 500]])
def test_random_postings_round_trip_through_a_segment(plain, monkeypatch, sizes):
    monkeypatch.setattr(segments, "_POSTINGS_AT_ONCE", 280)
    random = np.random.default_rng(0)
    runs = {kind: [kind.unpack(random.bytes(size * kind.dtype.itemsize)) for size in sizes] for kind in KINDS}

    def records(parts):
        return sorted(part[at : at + 1].tobytes() for part in parts for at in range(len(part)))

    written = {kind: records(runs[kind]) for kind in KINDS}
    with writing(plain.database) as connection:
        segments.write_segment(connection, 1, 1, 1, runs)
        [segment] = segments.list_segments(connection)
        assert {kind: records(segments.read_segment(connection, segment, kind)) for kind in KINDS} == written
        segments.drop_segments(connection, [segment])
