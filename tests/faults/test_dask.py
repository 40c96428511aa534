"""`add --dask` on a real cluster on loopback, whose processes die or lack placeprint."""

import json
import os
import signal
import subprocess
import sys

import psycopg
import pytest

from benchmarks.forked import Command
from support.albums import album
from support.cli import rows, run
from support.waiting import wait_until

distributed = pytest.importorskip("distributed")

PLAIN = ("--model", "none")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
CONTENTS = """
    SELECT path, content_hash, latitude, descriptors, geometry, saliency, thumbnail, words, phrases
    FROM placeprint.photos JOIN placeprint.labels ON photo_id = id
    JOIN placeprint.features USING (photo_id) JOIN placeprint.terms USING (photo_id) ORDER BY path
"""
KILL_AT_SECOND_PHOTO = """
import itertools, os
from placeprint.vision import extractor
def decode(data, real=extractor.decode, calls=itertools.count()):
    if next(calls):
        os.kill({pid}, 9)
    return real(data)
extractor.decode = decode
"""
SOUND = "import placeprint.vision.extractor\n"
HIDE_PLACEPRINT = "import sys\nsys.modules['placeprint'] = None"


class Cluster:
    def __init__(self, folder):
        self.processes, self._folder = [], folder
        self.scheduler = self._start("dask_scheduler", "--port", "0")
        wait_until(lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").stat().st_size)
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]

    def start_workers(self, *preloads):
        """One for each piece of Python, which it runs first. Returns when they are the cluster's only workers."""
        names = [f"worker-{len(self.processes) + number}" for number in range(len(preloads))]
        workers = [
            self._start("dask_worker", "--no-nanny", "--nthreads", "1", "--name", name, "--preload", preload)
            for name, preload in zip(names, preloads, strict=True)
        ]
        with distributed.Client(self.address, set_as_default=False) as client:
            wait_until(lambda: {each["name"] for each in client.scheduler_info()["workers"].values()} == set(names))
        return workers

    def _start(self, program, *options):
        command = [sys.executable, "-m", f"distributed.cli.{program}", "--scheduler-file", "scheduler.json"]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        self.processes.append(subprocess.Popen([*command, *LOOPBACK, *options], cwd=self._folder, env=environment))
        return self.processes[-1]


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path)
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


def contents(url):
    with psycopg.connect(url) as connection:
        return connection.execute(CONTENTS).fetchall()


def test_losing_a_worker_gives_the_same_library(cluster, database_url, create_database, tmp_path, monkeypatch):
    photos, local = album(tmp_path / "photos", range(12)), create_database()
    (tmp_path / "photos" / "cut.jpg").write_bytes(photos[0].read_bytes()[:9000])
    doomed, survivor = cluster.start_workers(KILL_AT_SECOND_PHOTO.format(pid="os.getpid()"), SOUND)
    add = (*PLAIN, "add", tmp_path / "photos")
    status, output = Command("--db", database_url, *add, "--dask", cluster.address).finish()
    assert doomed.poll() == -signal.SIGKILL
    assert status == 1
    assert output.endswith(run(local, *add, status=1).stderr)
    assert len(contents(local)) == 12
    assert contents(database_url) == contents(local)

    album(tmp_path / "photos", [12])
    monkeypatch.setattr("placeprint.library.cluster._WITHOUT_WORKERS_SECONDS", 0)
    monkeypatch.setattr("placeprint.library.cluster._check_installed", lambda client: survivor.kill())
    assert "lost all its workers" in run(database_url, *add, "--dask", cluster.address, status=1).stderr


def test_a_cluster_that_cannot_do_the_work(cluster, database_url, tmp_path):
    album(tmp_path / "photos", range(6))
    add = (*PLAIN, "add", tmp_path / "photos")

    def refusal():
        status, output = Command("--db", database_url, *add, "--dask", cluster.address).finish()
        assert (status, "Traceback" in output) == (1, False), output
        return output

    assert "has no workers" in refusal()
    [bare] = cluster.start_workers(HIDE_PLACEPRINT)
    assert "Install this version of placeprint" in refusal()
    bare.kill()
    cluster.start_workers(KILL_AT_SECOND_PHOTO.format(pid=cluster.scheduler.pid))
    assert "with or without --dask" in refusal()
    run(database_url, *add)
    assert len(rows(database_url, "list")) == 6
