"""The trip model's fitted weights, as benchmarks/fit_trips.py writes them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

from .shots import Floats

type Cues = dict[str, Floats]  # each (n,)


@dataclass(frozen=True, kw_only=True)
class TripWeights:
    """Each but the last maps a cue's name to its weight."""

    near: dict[str, float]  # log-odds that a position from time is right within 1 km
    radius: dict[str, float]  # log metres that hold nine in ten of those that are located
    area: dict[str, float]  # log metres that hold nine in ten of the others
    agreement: dict[str, float]  # log-odds that a position is right when time and picture agree on it
    link: dict[str, float]  # log-odds that a photo was taken within 1 km of a located one that it resembles
    likeness: dict[str, float]  # how far companions' photos resemble each other; see sightings.py


@cache
def fitted_trip_weights() -> TripWeights:
    return TripWeights(**json.loads(resources.files(__package__).joinpath("weights.json").read_bytes()))


def weighted(cues: Cues, weights: Mapping[str, float]) -> Floats:
    start = np.full(len(next(iter(cues.values()))), weights["constant"])
    return sum((weight * cues[name] for name, weight in weights.items() if name != "constant"), start)
