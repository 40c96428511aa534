"""Ctrl-C stops a command that would otherwise not end, and leaves nothing behind."""

import os
import signal
import threading

import faiss
import psutil
import pytest

from benchmarks.forked import Command
from placeprint import Library
from placeprint.store.admin.health import check_library
from placeprint.store.transactions import writing
from support.albums import album, put, scene
from support.waiting import wait_for_row

LOCK_WAITS = (
    "SELECT FROM pg_locks JOIN pg_database ON oid = database"
    " WHERE datname = current_database() AND locktype = 'advisory' AND NOT granted"
)


def interrupt(command):
    assert psutil.Process(command.pid).children() == []
    os.kill(command.pid, signal.SIGINT)
    status, output = command.finish()
    assert (status, output.strip()) == (1, "Aborted!")


def test_while_reading_photos(database_url, tmp_path):
    for number in range(200):
        put(tmp_path / f"{number}.jpg", scene(0, at=(1, 1)) + bytes(number))
    with Library.open(database_url, model="none") as library:
        command = Command("--db", database_url, "--model", "none", "add", tmp_path)
        wait_for_row(database_url, "SELECT FROM placeprint.photos")
        interrupt(command)
        health = check_library(library.database)
    assert (health.problems, health.photos) == ((), 0)
    assert 0 < health.waiting < 200


def test_while_waiting_for_another_writer(library, town_url, town):
    with writing(library.database):
        command = Command("--db", town_url, "remove", town)
        wait_for_row(town_url, LOCK_WAITS)
        interrupt(command)
        wait_for_row(town_url, f"SELECT WHERE NOT EXISTS ({LOCK_WAITS})")
    assert library.status().photos == 12


def test_during_training(database_url, tmp_path, monkeypatch):
    train = faiss.Kmeans.train
    ctrl_c = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])

    def train_for_ever(kmeans, points):
        ctrl_c.start()
        while True:
            train(kmeans, points)

    album(tmp_path, range(2))
    threads = set(threading.enumerate())
    with Library.open(database_url, model="none") as library, monkeypatch.context() as patch:
        patch.setattr(faiss.Kmeans, "train", train_for_ever)
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            library.add(tmp_path)
        signal.signal(signal.SIGINT, handler)
        ctrl_c.join()
        assert set(threading.enumerate()) <= threads
        patch.undo()
        assert library.add(tmp_path).added == 2
        assert check_library(library.database).healthy
