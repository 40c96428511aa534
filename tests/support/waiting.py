"""Waits for what another process does."""

import os
import subprocess
import sys
import time
import uuid

import psycopg

from benchmarks.forked import PATIENCE_SECONDS


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def wait_for_row(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        wait_until(lambda: connection.execute(query).rowcount)


def kill_when_it_waits(url, obstacle, *command):
    """The obstacle, a statement, stops the command at a known step, where it is killed."""
    name = uuid.uuid4().hex
    sessions = f"SELECT FROM pg_stat_activity WHERE application_name = '{name}'"
    with psycopg.connect(url) as connection:
        connection.execute(obstacle)
        arguments = [sys.executable, "-m", "placeprint", "--db", url, *command]
        with subprocess.Popen(arguments, env=os.environ | {"PGAPPNAME": name}) as process:
            try:
                wait_for_row(url, f"{sessions} AND wait_event_type = 'Lock'")
            finally:
                process.kill()
    wait_for_row(url, f"{sessions} HAVING count(*) = 0")
