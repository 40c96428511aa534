"""The service stores nothing about a query unless it is told to."""

import pytest

from placeprint.client import Client
from placeprint.progressive.client import Progressive
from support.databases import contents, query
from support.server import TOKEN, connected, serve_command


@pytest.mark.parametrize("history", [False, True])
def test_queries_are_kept_only_on_request(library, town, town_url, history):
    before = contents(town_url)
    with connected(library, **({"history": True} if history else {})) as http:
        for route in ("locate", "explain"):
            photo = f"{route}.jpg", (town / "queries/0.jpg").read_bytes()
            assert http.post(f"/v1/{route}", files={"photo": photo}).status_code == 200
        with Client(str(http.base_url), TOKEN) as client:
            assert Progressive(client).locate(town / "queries/0.jpg").status == "located"
    kept = [row["path"] for row in query(town_url, "SELECT path FROM placeprint.estimate_history ORDER BY 1")]
    assert kept == ["explain.jpg", "locate.jpg", "photo"] * history
    changed = {table for table, rows in contents(town_url).items() if rows != before[table]}
    assert changed - {"placeprint.sessions"} == ({"placeprint.estimates"} if history else set())


def test_the_command_has_an_option_for_it(town, town_url):
    with serve_command(town_url, "--history") as service, Client(service.url, service.token) as client:
        client.locate(town / "queries/0.jpg")
    assert query(town_url, "SELECT status FROM placeprint.estimate_history") == [{"status": "located"}]
