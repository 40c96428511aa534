"""The branches that only large libraries take, reached by lowering their thresholds."""

import numpy as np
import pytest

from placeprint import Library, Search
from placeprint.index import vocabulary
from placeprint.index.packing import KINDS, PHRASES, pack_phrases, terms_of
from placeprint.search import choosing, gathering
from placeprint.store import index_building, indexing, segments
from placeprint.store.admin.health import check_library
from placeprint.store.transactions import reading
from placeprint.store.vocabularies import VocabularyCache
from support.albums import album, scene
from support.columns import column
from support.databases import value


def postings(library):
    """Every posting, whichever segment and block holds it."""
    with reading(library.database) as connection:
        held = segments.list_segments(connection)
        runs = [run for kind in KINDS for each in held for run in segments.read_segment(connection, each, kind)]
    return sorted(posting.tobytes() for run in runs for posting in run)


def rankings(library, features):
    answers = [library.locate_features(features, Search(method=each)) for each in ("default", "sen", "mvss")]
    return [[(match.id, pytest.approx(match.score, abs=1e-4)) for match in each.matches] for each in answers]


def cap_segments(monkeypatch, photos):
    for module in (segments, index_building):
        monkeypatch.setattr(module, "MAX_SEGMENT_PHOTOS", photos)


def finds_every_place(library):
    return all(library.locate(scene(place, 1)).matches[0].latitude == place + 1 for place in range(8))


@pytest.mark.parametrize("limit", ["segment cap", "block ranges", "batches"])
def test_the_postings_and_answers_do_not_depend_on_how_they_are_split(library, monkeypatch, limit):
    features, whole = library.features(1), postings(library)
    expected = rankings(library, features)
    if limit == "segment cap":
        cap_segments(monkeypatch, 5)
    elif limit == "block ranges":
        monkeypatch.setattr(segments, "_POSTINGS_AT_ONCE", 2000)
    else:
        monkeypatch.setattr(index_building, "_PHOTOS_AT_ONCE", 5)
    library.reindex()
    assert column(library, "photos", "segments") == ([2, 5, 5] if limit == "segment cap" else [12])
    assert postings(library) == whole
    assert rankings(library, features) == expected
    library.remove_ids([2, 7, 12])
    assert postings(library) == [each for each in whole if int.from_bytes(each[4:8], "little") not in (2, 7, 12)]
    assert check_library(library.database).healthy


def test_merges_keep_the_postings_and_stay_within_the_cap(library, monkeypatch):
    whole = postings(library)
    cap_segments(monkeypatch, 2)
    library.reindex()
    assert column(library, "photos", "segments") == [2] * 6
    cap_segments(monkeypatch, 5)
    monkeypatch.setattr(segments, "_POSTINGS_AT_ONCE", 2000)
    indexing.maintain_index(library.database, VocabularyCache())
    assert column(library, "photos", "segments") == [4, 4, 4]
    assert postings(library) == whole
    assert check_library(library.database).healthy


def test_only_the_last_new_segment_takes_in_old_ones(plain, tmp_path, monkeypatch):
    photos = album(tmp_path, range(9))
    cap_segments(monkeypatch, 3)
    plain.add(photos[:5])
    plain.add(photos[5:])
    assert column(plain, "photos", "segments") == [3, 3, 3]


def test_a_sample_of_photos_and_descriptors_trains_a_vocabulary_for_all(plain, tmp_path, monkeypatch):
    plain.add(album(tmp_path, range(8)))
    trained_on = []

    def train(descriptors):
        trained_on.append(list(map(len, descriptors)))
        return vocabulary.train_vocabulary(descriptors)

    monkeypatch.setattr(index_building, "train_vocabulary", train)
    monkeypatch.setattr(index_building, "TRAINING_PHOTOS", 6)
    monkeypatch.setattr(vocabulary, "_TRAINING_DESCRIPTORS", 2000)
    plain.reindex()
    [sample] = trained_on
    assert len(sample) == 6 and sum(sample) > 2000
    assert column(plain, "photos", "vocabularies") == column(plain, "photos", "segments") == [8]
    assert finds_every_place(plain)


def test_a_mature_vocabulary_lasts_until_the_library_is_ten_times_as_large(plain, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_MATURE_PHOTOS", 1)
    photos, history = album(tmp_path, range(10)), []
    for count in (1, 9, 10):
        plain.add(photos[:count])
        history += column(plain, "photos", "vocabularies")
    assert history == [1, 1, 10]


@pytest.mark.parametrize("large", [12, 13])
def test_a_large_indexing_tells_the_planner(town_url, library, monkeypatch, large):
    monkeypatch.setattr(indexing, "_MATURE_PHOTOS", large)
    statistics = "SELECT count(*) FROM pg_stats WHERE schemaname = 'placeprint' AND tablename = 'labels'"
    assert value(town_url, statistics) == 0
    library.reindex()
    assert bool(value(town_url, statistics)) == (large == 12)


def test_a_long_add_indexes_as_it_goes_and_ends_as_a_short_one(empty_url, create_database, tmp_path, monkeypatch):
    album(tmp_path, range(8))
    searchable = set()
    with Library.open(empty_url, model="none") as short, Library.open(create_database(), model="none") as long:
        short.add(tmp_path)
        monkeypatch.setattr("placeprint.library.adding._INDEXED_AT_ONCE", 2)
        monkeypatch.setattr("placeprint.library.adding._STORED_AT_ONCE", 2)
        long.add(tmp_path, progress=lambda *_: searchable.add(long.status().photos))
        assert searchable | {long.status().photos} == {0, 2, 4, 6, 8}
        # The photos' ids differ, since segments and vocabularies are numbered among them.
        without_ids = [sorted(each[:4] + each[8:] for each in postings(library)) for library in (short, long)]
        assert without_ids[0] == without_ids[1]


def test_the_stop_list_drops_only_the_longest_blocks(library, monkeypatch):
    features = library.features(1)
    lengths = column(library, "octet_length", "postings, octet_length(data) WHERE kind = 0")
    longest = lengths[len(lengths) * 4 // 5]
    with library.snapshot() as snapshot:
        asked = pack_phrases(gathering.phrases_of(features, snapshot.vocabulary))
        every, kept = snapshot.postings(PHRASES, asked), snapshot.postings(PHRASES, asked, longest_block=longest)
    blocks = terms_of(every) % column(library, "phrase_blocks", "segments")[0]
    short = np.bincount(blocks)[blocks] * PHRASES.dtype.itemsize <= longest
    assert 0 < len(kept) < len(every)
    assert sorted(kept.tolist()) == sorted(every[short].tolist())
    before = library.locate_features(features)

    def phrase_score():
        with library.snapshot() as snapshot:
            shortlist = choosing.Shortlist(
                choosing.Probe(phrases=asked, region_stays=np.ones(256), look=None), snapshot
            )
        return shortlist.pairs_of(shortlist.photos[0])["score"].sum()

    whole = phrase_score()
    monkeypatch.setattr(choosing, "LONGEST_BLOCK", longest)
    assert 0 < phrase_score() < whole
    after = library.locate_features(features)
    assert (after.matches[0].id, after.place) == (before.matches[0].id, before.place)


def test_the_rarest_phrases_still_find_every_place(plain, tmp_path, monkeypatch):
    plain.add(album(tmp_path, range(8)))
    with plain.snapshot() as snapshot:
        phrases = gathering.phrases_of(plain.features(1), snapshot.vocabulary)
        every = choosing.worth_looking_up(pack_phrases(phrases), snapshot)
        assert np.array_equal(every, pack_phrases(phrases))
        monkeypatch.setattr(choosing, "_FEWEST_PHRASES", 1)
        monkeypatch.setattr(choosing, "_PHRASES_TIMES_PHOTOS", 8 * (len(every) // 2))
        rarest = choosing.worth_looking_up(pack_phrases(phrases), snapshot)
        frequencies = snapshot.vocabulary.group_frequencies

    def commonness(some):
        return np.sort(np.prod([frequencies[each] for each in np.divmod(terms_of(some), vocabulary.MAX_GROUPS)], 0))

    assert np.array_equal(commonness(rarest), commonness(every)[: len(every) // 2])
    assert finds_every_place(plain)


def test_a_crowded_library_is_searched_more_widely(library, monkeypatch):
    features = library.features(1)
    for name, count in {"_LOOK_ALIKES": 3, "_PHRASE_CANDIDATES": 1, "FAR_PHOTOS": 0}.items():
        monkeypatch.setattr(choosing, name, count)

    def matches():
        return [match.id for match in library.locate_features(features, Search(matches=12)).matches]

    narrow = matches()
    monkeypatch.setattr(choosing, "_CROWDED_PHOTOS", 11)
    wide = matches()
    assert (len(narrow), len(wide), wide[0]) == (3, 6, narrow[0])
    assert {*narrow} < {*wide}


@pytest.mark.parametrize(("photos", "breadth"), [(12, 200), (25_000, 500), (1_000_000, 1000)])
def test_the_graph_is_searched_more_widely_as_the_library_grows(library, photos, breadth):
    appearance = library.features(1).appearance
    with library.snapshot() as snapshot:
        expected = snapshot.look_alikes(appearance, 5)
        snapshot.photos = photos
        assert snapshot.look_alikes(appearance, 5) == expected
        assert snapshot.connection.execute("SHOW hnsw.ef_search").fetchone() == (str(breadth),)
