from dataclasses import replace

import numpy as np
import pytest

from placeprint.index.vocabulary import Vocabulary
from placeprint.store.admin.health import check_library
from support.cli import rows, run
from support.databases import query

FIRST_BLOCK = "kind = 0 AND block = (SELECT min(block) FROM placeprint.postings WHERE kind = 0)"
HNSW = "indexrelid = 'placeprint.embeddings_nearest'::regclass"
DAMAGE = {
    "lost block": ([f"DELETE FROM placeprint.postings WHERE {FIRST_BLOCK}"], "postings and terms disagree"),
    "short block": ([f"UPDATE placeprint.postings SET data = substring(data FROM 2) WHERE {FIRST_BLOCK}"], "cut short"),
    "moved block": ([f"UPDATE placeprint.postings SET block = -1 WHERE {FIRST_BLOCK}"], "another block's"),
    "doubled posting": (
        [f"UPDATE placeprint.postings SET data = data || substring(data FOR 17) WHERE {FIRST_BLOCK}"],
        "postings do not match",
    ),
    "wrong codes of phrases": (
        ["UPDATE placeprint.postings SET data = set_byte(data, 0, 255) WHERE kind = 0"],
        "postings do not match",
    ),
    "wrong counts of words": (
        ["UPDATE placeprint.postings SET data = set_byte(data, 0, 99) WHERE kind = 1"],
        "postings do not match",
    ),
    "photo gone": (["DELETE FROM placeprint.photos WHERE id = 2"], "photos that they do not hold"),
    "terms": (["UPDATE placeprint.terms SET words = words[2:] WHERE photo_id = 2"], "postings and terms disagree"),
    "no terms": (["DELETE FROM placeprint.terms WHERE photo_id = 2"], "postings and terms disagree"),
    "moved region": (["UPDATE placeprint.regions SET x = x + 50 WHERE photo_id = 2"], "regions do not match"),
    "no regions": (["DELETE FROM placeprint.regions WHERE photo_id = 2"], "regions do not match"),
    "no code": (["DELETE FROM placeprint.codes WHERE photo_id = 2"], "does not match their features: 1 (id 2)"),
    "wrong code": (
        ["UPDATE placeprint.codes SET code = code << 1 WHERE photo_id = 2"],
        "code is missing or does not match their features: 1 (id 2)",
    ),
    "no index of codes": (["DROP INDEX placeprint.codes_nearest"], "codes_nearest is missing"),
    "count": (["UPDATE placeprint.segments SET photos = 5"], "wrong count"),
    "no segment": (["DELETE FROM placeprint.segments"], "segment is missing"),
    "no vocabulary": (["DELETE FROM placeprint.vocabularies"], "vocabulary is missing"),
    "vocabulary": (["UPDATE placeprint.vocabularies SET arrays = substring(arrays FOR 999)"], "cannot be read"),
    "no HNSW index": (["DROP INDEX placeprint.embeddings_nearest"], "embeddings_nearest is missing"),
    "no B-tree": (["DROP INDEX placeprint.photos_superseded"], "photos_superseded is missing"),
    "stale HNSW index": (
        [
            f"UPDATE pg_index SET indisready = false WHERE {HNSW}",
            "WITH old AS (DELETE FROM placeprint.embeddings WHERE photo_id > 6 RETURNING *)"
            " INSERT INTO placeprint.embeddings SELECT * FROM old",
            f"UPDATE pg_index SET indisready = true WHERE {HNSW}",
        ],
        "finds only 6 of 12",
    ),
}


def test_a_sound_library_is_healthy(town_url, database_url):
    run(database_url, "db", "upgrade")
    sound = {"healthy": True, "waiting": 0, "rounded": 0, "problems": []}
    assert rows(town_url, "db", "check") == [sound | {"photos": 12, "segments": 1}]
    assert rows(database_url, "db", "check") == [sound | {"photos": 0, "segments": 0}]


def test_it_stays_healthy_as_photos_come_and_go(library, town):
    library.add_bytes((town / "queries/11.jpg").read_bytes(), "new.jpg", place="New")
    library.remove_ids([1, 5])
    health = check_library(library.database)
    assert (health.problems, health.photos, health.segments, health.rounded) == ((), 11, 2, 0)


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_reported_and_reindex_repairs_it(town_url, name):
    statements, problem = DAMAGE[name]
    for statement in statements:
        query(town_url, statement)
    report = run(town_url, "db", "check", status=1).stderr
    assert problem in report and "db reindex" in report
    run(town_url, "db", "reindex")
    run(town_url, "db", "check")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM placeprint.features",
        "UPDATE placeprint.features SET descriptors = substring(descriptors FROM 3)",
        "DELETE FROM placeprint.embeddings",
    ],
)
def test_what_only_the_file_can_give_back_is_told_apart(library, town_url, statement):
    query(town_url, f"{statement} WHERE photo_id = 2")
    [problem] = check_library(library.database).problems
    assert "1 (id 2). Remove them and add them again" in problem
    library.remove_ids([2])
    assert check_library(library.database).healthy


@pytest.mark.parametrize(("every", "healthy"), [(300, True), (5, False)])
def test_a_few_words_may_be_assigned_otherwise(library, monkeypatch, every, healthy):
    exact = Vocabulary.assign

    def on_another_processor(self, vectors):
        assignment = exact(self, vectors)
        return replace(assignment, words=assignment.words ^ (np.arange(len(vectors)) % every == 0))

    monkeypatch.setattr(Vocabulary, "assign", on_another_processor)
    health = check_library(library.database)
    assert (health.healthy, health.rounded) == (healthy, 12 if healthy else 0)
