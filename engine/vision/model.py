"""The embedding models by name."""

import threading
from functools import cache
from pathlib import Path

from .appearance import Embedder, Model
from .dinov2 import DINOV2
from .hub import NO_MODEL

__all__ = ["MODELS", "NO_MODEL", "USUAL_MODEL", "load_embedder"]

USUAL_MODEL = DINOV2
MODELS = {model.name: model for model in (DINOV2,)}

_loading = threading.Lock()


def load_embedder(folder: Path | None = None, model: Model = USUAL_MODEL) -> Embedder:
    """The model, loaded once a process. Its weights come from `folder`, if there is one."""
    with _loading:
        return _load(folder, model)


@cache
def _load(folder: Path | None, model: Model) -> Embedder:
    return model.load(folder)
