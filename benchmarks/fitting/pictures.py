"""What the albums' pictures alone suggest. `fit_fusion` writes it down, and `fit_trips` weighs it with time."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from placeprint import Answer

FILE = "pictures.jsonl"


@dataclass(frozen=True, kw_only=True)
class Picture:
    embedding: NDArray[np.float32]
    guess: Answer | None  # by weights that were fitted without its album; None if it was never asked


def write_pictures(
    folder: Path, embeddings: Mapping[Path, NDArray[np.float32]], guesses: Mapping[Path, Answer]
) -> None:
    with (folder / FILE).open("w") as file:
        for path, embedding in embeddings.items():
            guess = guesses[path].as_row() if path in guesses else None
            print(json.dumps([path.parts[-4:], embedding.tolist(), guess]), file=file)


def read_pictures(folder: Path) -> dict[tuple[str, str, str], Picture]:
    """By case, album and file name."""
    return {
        (case, album, name): Picture(embedding=np.array(embedding, np.float32), guess=guess and Answer.from_row(guess))
        for (case, album, _, name), embedding, guess in map(json.loads, (folder / FILE).read_text().splitlines())
    }
