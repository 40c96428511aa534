"""`locate --server`, against the real service."""

import shutil

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse
from PIL import Image

from placeprint import Answer
from placeprint.client import Client
from placeprint.core.errors import ServiceError
from placeprint.demo.scenes import render_scene, scene_name, scene_position
from support.cli import rows, run
from support.server import running, serving


def test_rows_equal_local_ones_and_no_database_is_made(library, town, town_url, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    shutil.copy(town / "queries/3.jpg", folder / 'å "quoted".jpg')
    shutil.copy(town / "queries/11.jpg", folder)
    (folder / "broken.jpg").write_bytes((town / "queries/3.jpg").read_bytes()[:3000])
    paths = folder, tmp_path / "missing.jpg"
    with serving(library) as url:
        remote = rows(tmp_path / "unused", "locate", *paths, "--server", url, status=1)
    assert remote == rows(town_url, "locate", *paths, status=1)
    assert sorted(row["status"] for row in remote) == ["error", "error", "located", "unknown"]
    assert not (tmp_path / "unused").exists()


def test_search_options_reach_the_service(library, town, town_url):
    other = scene_position(0, 0)
    narrow = ["--near", f"{other.latitude},{other.longitude}", "--within", "0.1", "--min-confidence", "0"]
    arguments = "locate", town / "queries/3.jpg", *narrow, "--method", "mvss", "--distance", "l1"
    with serving(library) as url:
        [row] = rows(town_url, *arguments, "--server", url.removeprefix("http://") + "/")
    assert {match["place"] for match in row["matches"]} == {scene_name(0)}
    assert [row] == rows(town_url, *arguments)


def test_a_large_file_is_shrunk_without_changing_the_answer(library, tmp_path):
    path = tmp_path / "large.tiff"
    Image.fromarray(np.repeat(np.repeat(render_scene(2, 2), 3, 0), 3, 1)).save(path)
    with serving(library, max_bytes=1_000_000, max_pixels=1_000_000) as url, Client(url) as client:
        answer = client.locate(path)
    assert answer == library.locate(path)
    assert answer.place == scene_name(2)


def test_the_token_comes_from_the_option_or_the_environment(library, town, tmp_path, monkeypatch):
    with serving(library, token="open sesame") as url:
        arguments = tmp_path, "locate", town / "queries/1.jpg", "--server", url
        assert "needs its token" in run(*arguments, "--token", "wrong", status=1).stderr
        monkeypatch.setenv("PLACEPRINT_TOKEN", "open sesame\n")
        assert rows(*arguments)[0]["place"] == scene_name(1)


def scripted(*responses):
    app, left = FastAPI(), list(responses)
    app.post("/v1/locate")(lambda: left.pop(0))
    return running(app)


def test_a_busy_service_is_asked_again_until_patience_ends():
    busy = JSONResponse({"error": "too busy"}, 503, {"Retry-After": "0"})
    answer = Answer(status="unknown", reason="scripted")
    with scripted(busy, busy, JSONResponse(answer.as_row()), busy) as url:
        with Client(url) as client:
            assert client.locate(b"photo") == answer
        with Client(url, patience_seconds=0) as client, pytest.raises(ServiceError, match="503: too busy"):
            client.locate(b"photo")


def test_what_is_no_service_is_named_in_one_line(town, tmp_path):
    def error_of(url):
        [line] = run(tmp_path, "locate", town / "queries/1.jpg", "--server", url, status=1).stderr.splitlines()
        return line

    with scripted(HTMLResponse("<p>hello")) as url:
        assert "does not answer as" in error_of(url)
    assert "cannot be reached" in error_of(url)
    assert "must be a URL" in error_of("http://")
