"""`locate --progressive`, with and without a service."""

from dataclasses import replace

import pytest
from PIL import Image

from placeprint import Library, ModelError, Search
from placeprint.client import Client
from placeprint.core.errors import ServiceError
from placeprint.demo.scenes import scene_name
from placeprint.progressive import client as progressive_client
from placeprint.progressive.client import Progressive
from support.cli import rows, run
from support.databases import query, value
from support.server import serving


def test_a_service_gets_the_bytes_reported_and_answers_as_the_library_does(library, town, town_url, tmp_path):
    Image.new("RGB", (320, 240), "skyblue").save(tmp_path / "sky.png")
    (tmp_path / "broken.jpg").write_bytes(b"not a photo")
    photos = [town / "queries/0.jpg", town / "queries/11.jpg", tmp_path / "sky.png", tmp_path / "broken.jpg"]
    with serving(library, history=True) as url:
        remote = rows(tmp_path / "unused", "locate", *photos, "--progressive", "--server", url, status=1)
    assert not (tmp_path / "unused").exists()
    known, absent, sky, broken = remote
    assert (known["status"], known["place"]) == ("located", scene_name(0))
    assert known["bytes_sent"] <= 4000
    assert absent["status"] == "unknown"
    assert (sky["status"], sky["reason"]) == ("unknown", "the picture has too little detail to recognise")
    assert sky["bytes_sent"] < 1300
    assert broken["status"] == "error"
    kept = [sum(map(len, row["frames"])) for row in query(town_url, "SELECT frames FROM placeprint.sessions")]
    assert sorted(kept) == sorted(row["bytes_sent"] for row in remote[:3])

    assert rows(town_url, "locate", *photos, "--progressive", status=1) == remote
    history = query(town_url, "SELECT status, confidence FROM placeprint.estimates")
    assert sorted(tuple(row.values()) for row in history) == sorted(
        (r["status"], r["confidence"]) for r in 2 * remote[:3]
    )


def test_mvss_stops_early_and_ends_as_the_whole_photo(library, town, town_url):
    photo = town / "queries/0.jpg"
    [early] = rows(town_url, "locate", photo, "--progressive", "--method", "mvss", "--order", "scale")
    search = Search(method="mvss", min_confidence=1)
    complete, whole = Progressive(library).locate(photo, search), library.locate(photo, search)
    assert early["place"] == scene_name(0)
    assert early["bytes_sent"] < complete.bytes_sent / 2
    assert complete.matches[0] == whole.matches[0]


def test_a_client_follows_a_library_without_the_model(database_url, town, monkeypatch):
    monkeypatch.setattr("placeprint.vision.extractor.load_embedder", lambda *_: pytest.fail("the model was loaded"))
    photo, search = town / "queries/0.jpg", Search(min_confidence=1)
    with Library.open(database_url, model="none") as library:
        library.add([town / "known" / scene_name(place) for place in (0, 1)])
        with serving(library) as url, Client(url) as client:
            assert Progressive(client).locate(photo).status == "located"
            assert replace(Progressive(client).locate(photo, search), bytes_sent=None) == library.locate(photo, search)


def test_other_features_are_refused_before_anything_is_sent(library, town, town_url, monkeypatch):
    with serving(library) as url, Client(url) as client:
        with pytest.raises(ModelError, match="needs the model"):
            Progressive(client, model="none").locate(town / "queries/0.jpg")
        monkeypatch.setattr(progressive_client, "FEATURE_SETTINGS", "other-features")
        with pytest.raises(ModelError, match="this placeprint sends other-features"):
            Progressive(client)
    assert value(town_url, "SELECT count(*) FROM placeprint.sessions") == 0


@pytest.mark.parametrize("expiries", [1, 2])
def test_an_expired_session_is_started_again_once(library, town, town_url, sent, expiries):
    uploads = []

    class Slow(Client):
        def request(self, method, path, **arguments):
            response = super().request(method, path, **arguments)
            if method == "POST":
                uploads.append(arguments["content"])
                if uploads[-1] == sent[0] and uploads.count(sent[0]) <= expiries:
                    query(town_url, "UPDATE placeprint.sessions SET expires_at = now()")
            return response

    photo, search = town / "queries/0.jpg", Search(min_confidence=1)
    with serving(library) as url, Slow(url) as client:
        if expiries == 1:
            assert Progressive(client).locate(photo, search).bytes_sent == sum(map(len, uploads))
        else:
            with pytest.raises(ServiceError, match="expire"):
                Progressive(client).locate(photo, search)
    assert uploads.count(sent[0]) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--progressive", "--method", "sen"], "cannot search progressively"), (["--order", "scale"], "needs --prog")],
)
def test_wrong_usage(tmp_path, options, cause):
    assert cause in run(tmp_path / "unused", "locate", "photo.jpg", *options, status=2).stderr
