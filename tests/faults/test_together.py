"""Commands that change one library at the same time, with queries throughout."""

from benchmarks.forked import Command
from placeprint import Search
from placeprint.search.methods import verdict_on
from placeprint.store.admin.health import check_library
from placeprint.store.transactions import writing
from support.albums import album
from support.waiting import wait_for_row


def test_two_adds_a_remove_and_a_retraining(library, town_url, tmp_path):
    photos, (probe, *_, doomed) = album(tmp_path, range(20, 26)), library.photos()
    expected = {photo.path for photo in library.photos()} - {doomed.path} | set(map(str, photos))
    features, answers = library.features(probe.id), []
    # Held until all four want it, so that they do meet.
    with writing(library.database):
        jobs = ("add", *photos[:4]), ("add", *photos[2:]), ("remove", doomed.path), ("db", "reindex")
        commands = [Command("--db", town_url, *job) for job in jobs]
        wait_for_row(
            town_url,
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
            " HAVING count(*) = 4",
        )
    while not answers or any(command.runs_after(0.02) for command in commands):
        # The papers' methods have only the words to go by, which would mean nothing under another vocabulary.
        answers += [library.locate_features(features, Search(method=each)) for each in ("sen", "mvss", "default")]
    assert [command.finish()[0] for command in commands] == [0] * 4
    assert {answer.matches[0].id for answer in answers} == {probe.id}
    assert sorted(photo.path for photo in library.photos()) == sorted(expected)
    health = check_library(library.database)
    assert (health.problems, health.waiting) == ((), 0)


def test_a_query_keeps_its_vocabulary_through_a_retraining(library):
    photos, search = list(library.photos()), Search(method="sen")
    features = library.features(photos[0].id)
    before = library.locate_features(features, search)
    with library.snapshot(search) as snapshot:
        words = library.status().words
        library.remove_ids([photo.id for photo in photos[4:]])
        assert library.status().words < words
        assert library.locate_features(features, search) != before
        assert verdict_on(features, snapshot, search, library.extractor().model).answer(search) == before
