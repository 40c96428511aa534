"""Gets the embedding model: downloads or reads its weights once, and keeps the converted graph in the user's cache."""

import contextlib
import hashlib
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
from numpy.typing import NDArray

from ..core.errors import ModelError
from ..core.safe_writer import WriteError, anything, new_file
from .appearance import Embedder

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
MODEL_NAME = f"{REPOSITORY}@{REVISION[:8]}"
NO_MODEL = "none"

_WEIGHTS_FILE = "model.safetensors"
_WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_CONVERTED_FILE = f"dinov2-small-{REVISION[:8]}-graph1.safetensors"
_WAYS_OUT = (
    f"Download https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{_WEIGHTS_FILE} into a folder and pass "
    f"--model FOLDER, or make a new, less accurate library without the model: --model {NO_MODEL}."
)
_HUB_SECONDS = 10
_loading = threading.Lock()


def load_embedder(folder: Path | None = None) -> Embedder:
    """The model, loaded once a process. Its weights come from `folder`, or else from the Hugging Face Hub."""
    with _loading:
        return _load(folder)


def fetch_model(folder: Path | None = None) -> None:
    """Download the model now if it must be. Ctrl-C can stop the calling thread, and could not stop a worker's."""
    if folder is None and not os.path.exists(_converted_path()):  # noqa: PTH110 (Path's raises if access is denied)
        load_embedder()


def _converted_path() -> Path:
    return platformdirs.user_cache_path("placeprint") / _CONVERTED_FILE


@cache
def _load(folder: Path | None) -> Embedder:
    converted = _converted_path()
    # A folder is checked even when the cache would do, so that naming the wrong model never passes unnoticed.
    weights = _read_weights(folder / _WEIGHTS_FILE) if folder else None
    try:
        parts = safetensors.numpy.load_file(converted)
    except (OSError, safetensors.SafetensorError):
        parts = _convert(weights or _weights_from_hub())
        _keep(parts, converted)
    return Embedder(parts["graph"].tobytes(), parts["positions"])


def _weights_from_hub() -> bytes:
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(REPOSITORY, _WEIGHTS_FILE, revision=REVISION)
    if isinstance(cached, str):
        with contextlib.suppress(ModelError):
            return _read_weights(Path(cached))
    try:
        # Asked first, since a download retries for up to six minutes before it admits that nobody answers.
        # The model is public, and the token of a user who is logged in would only tell the Hub who they are.
        url = hub.hf_hub_url(REPOSITORY, _WEIGHTS_FILE, revision=REVISION)
        hub.get_hf_file_metadata(url, timeout=_HUB_SECONDS, token=False)
        path = hub.hf_hub_download(REPOSITORY, _WEIGHTS_FILE, revision=REVISION, force_download=True, token=False)
    except Exception as error:  # The client raises those of its HTTP library, of its cache and of its own.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ModelError(f"The model could not be downloaded ({cause}). Try again. Or: {_WAYS_OUT}") from error
    return _read_weights(Path(path))


def _read_weights(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. {_WAYS_OUT}") from error
    if hashlib.sha256(data).hexdigest() != _WEIGHTS_SHA256:
        raise ModelError(f"{path} is damaged, or is not {MODEL_NAME}. Delete it. {_WAYS_OUT}")
    return data


def _convert(data: bytes) -> dict[str, NDArray[Any]]:
    from . import dinov2

    weights = safetensors.numpy.load(data)
    graph = np.frombuffer(dinov2.build_graph(weights), np.uint8)
    return {"graph": graph, "positions": dinov2.position_grid(weights)}


def _keep(parts: dict[str, NDArray[Any]], path: Path) -> None:
    """A cache that cannot be written only costs the next run a second."""
    with contextlib.suppress(OSError, WriteError):
        path.parent.mkdir(parents=True, exist_ok=True)
        # The weights are public, and a cache that one user fills, as in a container's image, may serve another.
        with new_file(path, replaces=anything, sources=[Path(__file__)]) as file:
            file.write(safetensors.numpy.save(parts))
