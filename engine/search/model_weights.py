"""The weights that were fitted for a library's embedding model."""

import json
from functools import cache

from ..vision.appearance import Model
from ..vision.priors import Priors, Probe
from .weights import Weights, fitted_weights


@cache
def weights_for(model: Model | None) -> Weights:
    if model is None or model.fitted is None:
        return fitted_weights(with_model=model is not None)
    stored, probes = (json.loads((model.fitted / name).read_bytes()) for name in ("weights.json", "priors.json"))
    return Weights(
        priors=Priors(**{name: Probe.from_json(each) for name, each in probes.items()}), **stored["with_model"]
    )
