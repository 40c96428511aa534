"""The default method's fitted weights, as benchmarks/fit_fusion.py writes them."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

from ..vision.appearance import Model
from ..vision.priors import Priors, Probe

Cues = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Weights:
    """Each but the first maps a cue's name to its weight. A cue without one is not used."""

    priors: Priors
    score: Cues
    position: Cues  # log-odds that a match with a position is right
    name: Cues  # log-odds that a match with only a name is right
    radius: Cues  # log metres


def weights_for(model: Model | None) -> Weights:
    """Those that were fitted for a library's embedding model."""
    return fitted_weights(with_model=model is not None, folder=model.fitted if model else None)


@cache
def fitted_weights(*, with_model: bool, folder: Traversable | None = None) -> Weights:
    folder = folder or resources.files(__package__)
    stored, probes = (json.loads(folder.joinpath(name).read_bytes()) for name in ("weights.json", "priors.json"))
    priors = Priors(**{name: Probe.from_json(probe) for name, probe in probes.items()})
    return Weights(priors=priors, **stored["with_model" if with_model else "without_model"])
