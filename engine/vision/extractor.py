"""What turns a picture into features, and which features match each other."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.answers import METHODS, Search
from ..core.errors import ModelError
from ..core.workers import prepare_libraries
from ..photos.decode import decode
from .appearance import Embedder, Model
from .features import EXTRACTOR_VERSION, FEATURE_SETTINGS, Features, extract_features, make_thumbnail
from .model import MODELS, NO_MODEL, USUAL_MODEL, load_embedder


@dataclass(frozen=True, kw_only=True)
class Extractor:
    """Features of one name and one model match each other, whatever their versions."""

    name: str = FEATURE_SETTINGS
    version: int = EXTRACTOR_VERSION
    model: Model | None
    folder: Path | None = None  # of the model's weights

    @property
    def id(self) -> str:
        """What `Features.extractor` holds."""
        return f"{self.name}@{self.version}"

    @property
    def model_name(self) -> str | None:
        return self.model.name if self.model else None

    def matches(self, stored_id: str) -> bool:
        """Whether stored features can be compared with this extractor's."""
        return stored_id.rpartition("@")[0] == self.name

    def supersedes(self, stored_id: str) -> bool:
        """Whether extracting again would upgrade stored features."""
        return self.matches(stored_id) and int(stored_id.rpartition("@")[2]) < self.version

    def narrowed_to(self, *searches: Search) -> Self:
        """Without the model, unless one of the searches needs it."""
        return self if any(METHODS[search.method].needs_model for search in searches) else replace(self, model=None)

    def embedder(self) -> Embedder | None:
        return load_embedder(self.folder, self.model) if self.model else None

    def download(self) -> None:
        """Download the model now if it must be. Ctrl-C can stop the calling thread, and could not stop a worker's."""
        if self.model and self.model.is_downloaded and not self.folder and not self.model.is_downloaded():
            self.embedder()

    def extract(self, picture: NDArray[np.uint8], spare: Executor | None = None) -> Features:
        """The features of an (h, w, 3) RGB picture. With `spare`, the model runs there."""
        return replace(extract_features(picture, self.embedder(), spare), extractor=self.id)


def describe_photo(data: bytes, extractor: Extractor) -> tuple[Features, bytes]:
    """A file's features and thumbnail. This is the function that a cluster's workers run, too."""
    prepare_libraries()
    picture = decode(data)
    return extractor.extract(picture), make_thumbnail(picture)


def new_extractor(choice: str | None) -> Extractor:
    """For a new library. `choice` is as --model: a model's name, "none", or a folder with the usual model's weights."""
    if choice == NO_MODEL:
        return Extractor(model=None)
    if choice in MODELS:
        return Extractor(model=MODELS[choice])
    return Extractor(model=USUAL_MODEL, folder=Path(choice) if choice else None)


def matching_extractor(choice: str | None, features: str, model: str | None) -> Extractor:
    """For a library that was made with these features and this model. Raises ModelError if there can be none."""
    chosen = new_extractor(choice)
    if features != chosen.name:
        raise ModelError(f"This library holds features of another kind ({features}). Upgrade placeprint.")
    if model and model not in MODELS:
        raise ModelError(f"This library's model, {model}, cannot be mixed with any that is here. Upgrade placeprint.")
    if choice and chosen.model_name != model and not (chosen.folder and model):
        raise ModelError(
            f"This library was made with the model {model or NO_MODEL}, and cannot be mixed with "
            f"{chosen.model_name or NO_MODEL}. Leave out --model, or make another library with --db."
        )
    return replace(chosen, model=MODELS[model] if model else None)
