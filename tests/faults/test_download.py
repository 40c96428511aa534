"""The model's download, from a hub on loopback that is down, stalls, cuts it short or garbles it."""

import os
import signal
import socket

import pytest

from benchmarks.forked import PATIENCE_SECONDS, Command
from support.albums import album
from support.cli import rows
from support.hub import mock_hub


@pytest.fixture
def add(database_url, tmp_path, monkeypatch):
    """Starts an add on a machine that has never seen the model, given the hub's URL."""
    album(tmp_path / "photos", range(2))
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("HOME", "HF_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))

    def start(hub_url):
        monkeypatch.setenv("HF_ENDPOINT", hub_url)
        return Command("--db", database_url, "add", tmp_path / "photos")

    return start


def assert_refused(command, cause):
    status, output = command.finish()
    assert status == 1
    assert all(words in output for words in (cause, "--model FOLDER", "--model none")), output
    assert "Traceback" not in output
    return output


def test_an_unreachable_hub_is_reported_without_retries(add):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        output = assert_refused(add(f"http://127.0.0.1:{deaf.getsockname()[1]}"), "Connection refused")
    assert len(output.splitlines()) == 1


def test_broken_downloads_are_made_good_by_the_next(database_url, add):
    with mock_hub() as hub:
        hub.fault = "stalls"
        for how, status in ((signal.SIGINT, 1), (signal.SIGKILL, -9)):
            hub.stalled.clear()
            command = add(hub.url)
            assert hub.stalled.wait(PATIENCE_SECONDS)
            os.kill(command.pid, how)
            assert command.finish()[0] == status
        hub.fault = "cuts"
        assert_refused(add(hub.url), "could not be downloaded")
        hub.fault = "garbles"
        assert_refused(add(hub.url), "is damaged")
        assert rows(database_url, "list") == []
        hub.fault = None
        status, output = add(hub.url).finish()
    assert status == 0, output
    assert len(rows(database_url, "list")) == 2
