"""Waits for what another process does."""

import time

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
