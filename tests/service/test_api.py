"""The routes, over real HTTP and a real database."""

import io
from pathlib import Path

import httpx
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from placeprint import Library
from placeprint.demo.scenes import scene_name
from placeprint.service.server import listen
from placeprint.store.connection import Database, stop_embedded
from placeprint.store.transactions import writing
from support.cli import rows, run
from support.server import connected, serve_command


def upload(town, place, name="query.jpg"):
    return {"photo": (name, (town / f"queries/{place}.jpg").read_bytes())}


def test_locate_and_explain_give_the_row_of_the_command_and_are_counted(library, town, town_url):
    [row] = rows(town_url, "locate", town / "queries/5.jpg")
    row["path"] = "query.jpg"
    with connected(library) as http:
        assert http.post("/v1/locate", files=upload(town, 5)).json() == row
        assert http.post("/v1/explain", files=upload(town, 5)).json()["answer"].items() >= row.items()
        http.get("/private-name")
        http.get("/v1/photos/999999/thumbnail")
        text = http.get("/metrics").text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert samples["placeprint_answers_total", "located"] == 2
    assert samples["placeprint_requests_total", "GET", "/v1/photos/{photo_id}/thumbnail", "404"] == 1
    assert "private-name" not in text


def test_two_copies_serve_one_library(library, town, town_url):
    with Library.open(town_url) as second, connected(library) as one, connected(second) as other:

        def places():
            return [match["place"] for match in other.post("/v1/locate", files=upload(town, 11)).json()["matches"]]

        name = "'; drop <b>Tromsø"
        assert name not in places()
        label = {"latitude": "-33.5", "longitude": "151", "place": name}
        added = one.post("/v1/photos", files=upload(town, 11, "../../up/new.jpg"), data=label)
        photo = added.json()
        assert (added.status_code, photo["latitude"], photo["longitude"]) == (201, -33.5, 151)
        assert photo["path"].split("/")[::2] == ["upload", "new.jpg"]
        assert other.post("/v1/photos", files=upload(town, 11, "new.jpg"), data=label).json() == photo
        assert places()[0] == name
        assert Image.open(io.BytesIO(other.get(f"/v1/photos/{photo['id']}/thumbnail").content)).format == "JPEG"
        assert one.delete(f"/v1/photos/{photo['id']}").status_code == 204
        assert name not in places()
        assert other.delete(f"/v1/photos/{photo['id']}").status_code == 404
        assert other.get(f"/v1/photos/{photo['id']}/thumbnail").status_code == 404


def test_posting_known_bytes_changes_neither_label_nor_name(library, town):
    elsewhere = {"latitude": -33.9, "longitude": 151.2, "place": "Sydney"}
    with connected(library) as http:
        http.post("/v1/photos", files=upload(town, 11, "first.jpg"), data={"place": "Paris"}).raise_for_status()
        before = http.get("/v1/photos").json()["photos"]
        added, uploaded = before[0], before[-1]
        for known, data in (added, Path(added["path"]).read_bytes()), (uploaded, upload(town, 11)["photo"][1]):
            for name in ("other.jpg", Path(known["path"]).name):
                assert http.post("/v1/photos", files={"photo": (name, data)}, data=elsewhere).json() == known
        assert http.get("/v1/photos").json()["photos"] == before


def test_pages_hold_every_photo_once(library):
    with connected(library) as http:
        for limit in (1, 5, 6, 12, 1000):
            after, ids = 0, []
            while after is not None:
                page = http.get("/v1/photos", params={"after": after, "limit": limit}).json()
                assert 0 < len(page["photos"]) <= limit
                after, ids = page["next_after"], ids + [photo["id"] for photo in page["photos"]]
            assert ids == [photo.id for photo in library.photos()]


def test_cells_count_the_photos_in_any_window(library):
    spots = [(-80 + 14.5 * n + 0.01, (100 + 17 * n + 0.01 + 180) % 360 - 180) for n in range(12)]
    with writing(library.database) as connection:
        for photo, spot in zip(list(library.photos()), spots, strict=True):
            move = "UPDATE placeprint.labels SET latitude = %s, longitude = %s WHERE photo_id = %s"
            connection.execute(move, [*spot, photo.id])

    with connected(library) as http:

        @settings(max_examples=40, suppress_health_check=list(HealthCheck))
        @given(st.integers(-90, 0), st.integers(0, 90), st.integers(-180, 180), st.integers(-180, 180))
        def check(south, north, west, east):
            def inside(latitude, longitude):
                across = west <= longitude <= east if west <= east else not east < longitude < west
                return across and south <= latitude <= north

            window = {"south": south, "north": north, "west": west, "east": east}
            cells = http.get("/v1/positions", params=window).json()
            assert sum(cell["photos"] for cell in cells) == sum(inside(*spot) for spot in spots)
            assert all(inside(cell["latitude"], cell["longitude"]) for cell in cells)

        check()


def test_errors_are_json_that_names_the_cause(library, town):
    photo = upload(town, 0)
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    cases = [
        ("/v1/locate", {}, 422, "photo: Field required"),
        ("/v1/locate", {"data": {"photo": str(town / "queries/0.jpg")}}, 422, "photo:"),
        ("/v1/locate", {"files": {"photo": b""}}, 422, "the file is empty"),
        ("/v1/locate", {"files": {"photo": photo["photo"][1][:4000]}}, 422, "truncated"),
        ("/v1/locate", {"content": b"nonsense", "headers": broken}, 400, ""),
        ("/v1/locate?near=1,2", {"files": photo}, 422, "near and within_km go together"),
        ("/v1/locate?near=nan,2&within_km=1", {"files": photo}, 422, "latitude nan"),
        ("/v1/locate?method=best", {"files": photo}, 422, "method:"),
        ("/v1/photos", {"files": photo}, 422, "no position"),
        ("/v1/photos", {"files": photo, "data": {"latitude": "5"}}, 422, "go together"),
        ("/v1/photos", {"files": photo, "data": {"latitude": "nan", "longitude": "5"}}, 422, "latitude:"),
        ("/v1/photos", {"files": photo, "data": {"place": "a\0b"}}, 422, "place:"),
        ("/v1/nothing", {}, 404, "Not Found"),
    ]
    with connected(library) as http:
        for path, arguments, status, cause in cases:
            response = http.post(path, **arguments)
            assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
    assert library.status().photos == 12


def test_the_service_outlives_a_restart_of_its_database(town, tmp_path):
    with Database.open(tmp_path / "db") as database:
        database.keep_running()
    # Opened by its URL, so that the service cannot start the server itself.
    with Library.open(database.url) as library, connected(library) as http:
        assert http.post("/v1/locate", files=upload(town, 2)).json()["reason"] == "the library is empty"
        library.add(town / "known" / scene_name(2), place_from_folder=True)
        before = http.post("/v1/locate", files=upload(town, 2)).json()
        assert before["matches"][0]["place"] == scene_name(2)
        assert stop_embedded(tmp_path / "db")
        for response in http.get("/healthz"), http.get("/v1/photos"), http.post("/v1/locate", files=upload(town, 2)):
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
            assert "database" in response.json()["error"].lower()
        with Database.open(tmp_path / "db"):
            assert http.get("/healthz").status_code == 200
            assert http.post("/v1/locate", files=upload(town, 2)).json() == before


def test_the_command_serves_on_loopback_and_stops_cleanly(town_url):
    with serve_command(town_url) as service:
        assert service.url.startswith("http://127.0.0.1:")
        assert httpx.get(f"{service.url}/healthz", trust_env=False, timeout=30).json() == {"status": "ok"}
        service.process.terminate()
        assert (service.process.stderr.read(), service.process.wait()) == ("", 0)


def test_the_command_refuses_in_one_line_before_it_opens_anything(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACEPRINT_TOKEN", " ")
    for host in ("0.0.0.0", "::", ""):
        assert "PLACEPRINT_TOKEN" in run(tmp_path / "db", "serve", "--host", host, status=2).stderr
    with listen("127.0.0.1", 0) as taken:
        [line] = run(tmp_path / "db", "serve", "--port", taken.getsockname()[1], status=1).stderr.splitlines()
    assert "already in use" in line
    assert not (tmp_path / "db").exists()


def test_no_docs_page_loads_scripts_from_elsewhere(library):
    with connected(library) as http:
        assert [http.get(path).status_code for path in ("/docs", "/redoc", "/openapi.json")] == [404, 404, 200]
