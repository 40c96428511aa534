"""Who may ask, how much they may send, and what happens when too many do."""

import io
import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import pytest
from PIL import Image

from placeprint.store.transactions import transaction, writing
from support.server import TOKEN, connected

PART = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="a.jpg"\r\n\r\n'


@pytest.fixture
def photo(town):
    return {"photo": (town / "queries/0.jpg").read_bytes()}


@contextmanager
def begun_upload(http, framing, body=PART):
    """A connection to the test's service that has sent only the start of an upload."""
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=30) as connection:
        head = "POST /v1/locate HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x\r\n"
        head += f"Authorization: Bearer {TOKEN}\r\n"
        connection.sendall(f"{head}{framing}\r\n\r\n".encode() + body)
        yield connection


def reply_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())["error"]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_only_loopback_names_and_the_own_origin_are_served(library, photo):
    with connected(library) as http:

        def status(path="/v1/photos", **headers):
            return http.get(path, headers={name.replace("_", "-"): text for name, text in headers.items()}).status_code

        for host in ("localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8000"):
            assert status(host=host) == status(host=host, origin=f"http://{host}") == 200
        for host in ("rebound.test", "localhost.test", "127.0.0.1.test", "[", "", "0.0.0.0"):
            assert status(host=host) == 403
        for origin in ("http://other.test", "null", "http://127.0.0.1:1", "http://127.0.0.1"):
            assert status(origin=origin) == 403
            added = http.post("/v1/photos", files=photo, data={"place": "a"}, headers={"origin": origin})
            assert added.status_code == 403
        for site in ("cross-site", "same-site"):
            assert status(sec_fetch_site=site, sec_fetch_dest="document") == 403
            assert status("/", sec_fetch_site=site, sec_fetch_dest="iframe") == 403
            assert status("/", sec_fetch_site=site, sec_fetch_dest="document") == 200
        assert status("/page/%2e%2e/app.py") == status("/page/%00") == 404
        headers = http.get("/").headers
        assert headers["cross-origin-resource-policy"] == "same-origin"
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert library.status().photos == 12


def test_every_route_but_health_needs_the_token(library):
    with connected(library, token="secret") as http:
        paths = http.get("/openapi.json").json()["paths"]
        del paths["/healthz"]
        assert len(paths) >= 8
        for path, methods in paths.items():
            for method in methods:
                for given in (b"", b"Bearer", b"Bearer secre", b"Basic secret", b"Bearer s\xe9cret"):
                    response = http.request(method, re.sub(r"\{\w+\}", "1", path), headers={"Authorization": given})
                    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert http.get("/healthz").status_code == http.get("/").status_code == 200
        known = {"Authorization": "Bearer secret", "Host": "photos.test"}
        assert http.get("/v1/photos", headers=known).status_code == 200
        assert http.get("/v1/photos", headers=known | {"Origin": "https://other.test"}).status_code == 403


def test_too_many_bytes_are_refused_before_the_body_ends(library):
    refusal = 413, "the upload is beyond the limit of 2 MB"
    with connected(library, max_bytes=2_000_000) as http:
        with begun_upload(http, "Content-Length: 2000001", b"") as connection:
            assert reply_on(connection) == refusal
        with begun_upload(http, "Transfer-Encoding: chunked", b"ffffff\r\n" + PART + bytes(2_100_000)) as connection:
            assert reply_on(connection) == refusal
        assert http.post("/v1/locate", files={"photo": bytes(5_000_000)}).status_code == 413


def test_too_many_pixels_are_refused_before_decoding(library):
    png = io.BytesIO()
    Image.new("1", (9000, 8000)).save(png, "PNG")
    with connected(library) as http:
        for path in ("/v1/locate", "/v1/explain", "/v1/photos"):
            # Decoding would find that the pixels are missing.
            response = http.post(path, files={"photo": png.getvalue()[:100]})
            assert (response.status_code, "65 megapixels" in response.text) == (413, True)


def test_slow_uploads_keep_nobody_out(library, photo):
    with connected(library, searches=1, waiting_per_search=0, stall_seconds=600) as http, ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(begun_upload(http, "Content-Length: 30000000"))
        assert http.post("/v1/locate", files=photo).json()["status"] == "located"


def test_a_trickle_is_cut_off_however_much_came_before_it(library):
    with (
        connected(library, stall_seconds=0.3) as http,
        begun_upload(http, "Content-Length: 30000000", PART + bytes(2_000_000)) as connection,
    ):

        def is_cut_off():
            try:
                connection.sendall(b"x")
            except OSError:
                return True
            return False

        wait_until(is_cut_off)
        assert 'status="408"} 1.0' in http.get("/metrics").text


def test_bodies_share_a_budget_and_give_it_back(library):
    with connected(library, max_bytes=50_000, bodies_held=1, stall_seconds=600) as http:

        def status():
            return http.post("/v1/locate", files={"photo": bytes(30_000)}).status_code

        assert [status() for _ in range(3)] == [422] * 3
        with begun_upload(http, "Content-Length: 50000", PART + bytes(30_000)):
            http.get("/healthz")
            assert status() == 503
        wait_until(lambda: status() == 422)


def test_searches_beyond_the_queue_are_refused_while_the_others_still_wait(library, photo):
    with connected(library, searches=1, waiting_per_search=1, wait_seconds=600) as http, ThreadPoolExecutor(5) as pool:
        with transaction(library.database) as connection:
            connection.execute("LOCK placeprint.segments")
            responses = as_completed([pool.submit(http.post, "/v1/locate", files=photo) for _ in range(5)])
            for _ in range(3):
                refused = next(responses).result()
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            with begun_upload(http, "Content-Length: 30000000") as unfinished:
                assert reply_on(unfinished) == (503, "the service is busy with other searches")
            assert http.get("/healthz").status_code == 200
        assert [each.result().json()["status"] for each in responses] == ["located"] * 2


def test_changes_that_wait_for_another_writer_hold_up_no_search(library, photo):
    first, second, *_ = library.photos()
    with connected(library, wait_seconds=1) as http, ThreadPoolExecutor(1) as pool:
        with writing(library.database):
            waiting = pool.submit(http.delete, f"/v1/photos/{first.id}")
            wait_until(lambda: 'lane="changes"} 1.0' in http.get("/metrics").text)
            assert http.delete(f"/v1/photos/{second.id}").status_code == 503
            assert http.post("/v1/locate", files=photo).json()["status"] == "located"
        assert waiting.result().status_code == 204
    assert next(library.photos()) == second
