"""Plain `serve` is for the user who started it: their clients need nothing, and nobody else gets in."""

import os
import shutil
import socket
import stat
import subprocess
from contextlib import contextmanager

import httpx
import platformdirs
import psutil
import pytest
from fastapi import FastAPI, Request

from benchmarks.measuring import served
from placeprint.client import Client
from placeprint.core.errors import ServiceError
from placeprint.demo.scenes import scene_name
from placeprint.service import peers
from support.cli import rows
from support.server import running, serve_command

OTHER_USER = {"user": 54321, "group": 54321, "extra_groups": [], "cwd": "/"}
needs_other_user = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("curl"), reason="needs curl, and root to act as a second user"
)


def status_for_other_user(url, *options):
    command = ["curl", "-qs", "--noproxy", "*", "-o", os.devnull, "-w", "%{http_code}", *options, url]
    return int(subprocess.run(command, capture_output=True, check=True, **OTHER_USER).stdout)


def token_files():
    return list(platformdirs.user_state_path("placeprint").glob("tokens/*"))


@contextmanager
def other_server(host, port):
    """Yields the list of the Authorization headers that it is sent."""
    app, seen = FastAPI(), []

    @app.get("/v1/library")
    def note(request: Request):
        seen.append(request.headers.get("authorization"))

    with running(app, host, port):
        yield seen


def require_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")


@needs_other_user
def test_another_user_can_neither_read_nor_delete_even_with_the_link(library, town_url):
    photo = next(library.photos())
    with serve_command(town_url) as service, socket.create_connection(("127.0.0.1", service.port)) as owners:
        for method, path in ("GET", "/v1/photos"), ("DELETE", f"/v1/photos/{photo.id}"):
            request = service.url + path, "-X", method
            assert status_for_other_user(*request) == 401
            request += "-H", f"Authorization: Bearer {service.token}"
            assert status_for_other_user(*request) == 403
            forwarded = f"X-Forwarded-For: 127.0.0.1:{owners.getsockname()[1]}"
            assert status_for_other_user(*request, "-H", forwarded) == 403
    assert library.status().photos == 12


@needs_other_user
def test_a_token_of_the_users_own_is_for_sharing_and_is_neither_printed_nor_saved(town_url, monkeypatch):
    monkeypatch.setenv("PLACEPRINT_TOKEN", "shared")
    with serve_command(town_url) as service:
        assert status_for_other_user(f"{service.url}/v1/photos", "-H", "Authorization: Bearer shared") == 200
        assert (service.link, token_files()) == (service.url, [])


def test_the_owners_clients_need_nothing_with_two_services_and_across_a_restart(town_url, database_url, town):
    with serve_command(town_url) as full, Client(full.url) as client:
        assert httpx.get(f"{full.url}/v1/photos", trust_env=False, timeout=30).status_code == 401
        [file] = token_files()
        assert (stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(file.parent.stat().st_mode)) == (0o600, 0o700)
        assert full.token not in str(psutil.Process(full.process.pid).as_dict(["cmdline", "environ"]))
        with serve_command(database_url) as empty:
            for service, place in (full, scene_name(3)), (empty, None):
                [row] = rows("unused", "locate", town / "queries/3.jpg", "--server", f"localhost:{service.port}")
                assert row["place"] == place
        assert client.locate(town / "queries/3.jpg").place == scene_name(3)

        full.process.kill()
        full.process.wait()
        assert token_files() == [file]
        with other_server("127.0.0.1", full.port) as seen:
            client.request("GET", "/v1/library")
        assert seen == [None]

        with serve_command(town_url, "--port", full.port) as again:
            assert again.token != full.token
            assert client.locate(town / "queries/3.jpg").place == scene_name(3)
    assert token_files() == []


def test_the_token_goes_to_no_other_address_on_the_same_port(town_url):
    require_ipv6()
    with serve_command(town_url) as service, other_server("::1", port := service.port) as seen:
        with Client(f"localhost:{port}") as client:
            assert client.request("GET", "/v1/library").json()["photos"] == 12
        with Client(f"[::1]:{port}") as client:
            client.request("GET", "/v1/library")
    assert seen == [None]


def test_a_home_that_cannot_be_written_leaves_the_link_working(town_url, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with serve_command(town_url) as service:
        with Client(service.url) as client, pytest.raises(ServiceError, match="needs its token"):
            client.request("GET", "/v1/library")
        with Client(service.url, service.token) as client:
            assert client.request("GET", "/v1/library").json()["photos"] == 12


def test_where_users_cannot_be_told_apart_a_log_gets_no_token(town_url, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import socket; socket.AF_NETLINK = 9999")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with serve_command(town_url) as service, Client(service.url) as client:
        assert service.link == service.url
        assert client.request("GET", "/v1/library").json()["photos"] == 12
        assert httpx.get(f"{service.url}/v1/photos", trust_env=False).status_code == 401


@pytest.mark.skipif(not peers.can_tell_users_apart(), reason="needs Linux's sock_diag")
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_connection_counts_as_the_owners_only_while_it_is_open(host):
    if ":" in host:
        require_ipv6()
    with socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        server = listener.getsockname()[:2]
        with socket.create_connection(server) as connection:
            client = connection.getsockname()[:2]
            assert not peers.is_another_user(client, server)
        assert peers.is_another_user(client, server)
        assert peers.is_another_user(server, (host, 1))


def test_the_benchmarks_get_in(town_url):
    with served(town_url) as (client, _):
        assert client.get("/v1/library").json()["photos"] == 12
