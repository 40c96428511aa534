"""A few of the kills that `python -m benchmarks.kills` deals out by the hundred."""

from itertools import product

import pytest

from benchmarks.kills import JOBS, VICTIMS, BrokenPromiseError, Trials
from support.cli import run


def test_kills_lose_nothing(tmp_path):
    trials = Trials(tmp_path, seed=8, photos=4, model="none")
    assert {(kill.job, kill.victim) for kill in trials.run(8)} == set(product(JOBS, VICTIMS))

    run(tmp_path / "db", "remove", tmp_path / "kept" / "0.jpg")
    with pytest.raises(BrokenPromiseError):
        list(trials.run(1))
