"""Fits the two probes on patches: what can move, from DETR's boxes, and what far-away photos match anyway."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from placeprint.core.earth import metres_between
from placeprint.core.workers import in_parallel
from placeprint.search.patches import match_patches
from placeprint.search.places import FAR_M
from placeprint.vision.appearance import WIDTH, Appearance
from placeprint.vision.priors import EMBEDDING_GAIN, Priors, Probe

from .splits import Kind, Shot, Split

_PATCHES_A_PHOTO = 100
_FAR_PHOTOS = 8
_HIDDEN = 24
# Photos under different names that look more alike than this may be of one place.
_UNLIKE = 0.7
# A progressive search sends a part of each patch's bits first, so some examples have only so many.
_COARSE_BITS, _COARSE_SHARE = (32, 112), 0.15


@dataclass(frozen=True, kw_only=True)
class Example:
    """n of one photo's patches."""

    split: str
    inputs: NDArray[np.float16]  # (n, 768) the signs, then the embedding
    movable: NDArray[np.bool_]  # (n,)
    usual: NDArray[np.float32]  # (n,) the best similarity in the far photos that look most like it


def examples_of(splits: Sequence[Split], shots: Mapping[Path, Shot], boxes_file: Path) -> list[Example]:
    """One for each real photo that has been labelled. An album's photos are never another split's far photos."""
    boxes = {Path(row["path"]): row["boxes"] for row in map(json.loads, boxes_file.read_text().splitlines())}
    pool = [(split, shots[each.path]) for split in splits for each in split.library if each.path.resolve() in boxes]
    if not pool:
        raise ValueError(f"{boxes_file} names none of the libraries' photos")
    looks = [_appearance(shot) for _, shot in pool]
    embeddings = np.array([each.embedding for each in looks])

    def is_far(at: int, other: int) -> bool:
        (split, ours), (other_split, theirs) = pool[at], pool[other]
        if other_split.kind == Kind.ALBUM and other_split.name != split.name:
            return False
        if ours.query.position and theirs.query.position:
            return metres_between(ours.query.position, theirs.query.position) > FAR_M
        return ours.query.accepted != theirs.query.accepted and embeddings[at] @ embeddings[other] < _UNLIKE

    def example(at: int) -> Example:
        random, ours = np.random.default_rng(at), replace(looks[at])
        nearest = np.argsort(-(embeddings @ ours.embedding)).tolist()
        far = [other for other in nearest[:400] if is_far(at, other)][:_FAR_PHOTOS] or nearest[-1:]
        usual = np.max([match_patches(ours, replace(looks[other])).best for other in far], axis=0)
        chosen = random.permutation(len(usual))[:_PATCHES_A_PHOTO]
        bits = np.where(random.random(len(chosen)) < _COARSE_SHARE, random.choice(_COARSE_BITS, len(chosen)), WIDTH)
        signs = ours.patch_signs[chosen] * (np.arange(WIDTH) < bits[:, None])
        return Example(
            split=pool[at][0].name,
            inputs=np.hstack([signs, np.tile(EMBEDDING_GAIN * ours.embedding, (len(chosen), 1))]).astype(np.float16),
            movable=_inside(boxes[pool[at][1].query.path.resolve()], ours)[chosen],
            usual=usual[chosen],
        )

    return list(in_parallel(example, range(len(pool))))


def fit_priors(examples: Sequence[Example]) -> Priors:
    inputs = np.vstack([each.inputs for each in examples]).astype(np.float32)
    movable, usual = (np.concatenate([getattr(each, name) for each in examples]) for name in ("movable", "usual"))
    settings = {"hidden_layer_sizes": (_HIDDEN,), "batch_size": min(512, len(inputs)), "random_state": 0}
    settings["max_iter"] = min(100, max(3, 600_000 // len(inputs)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early is part of the regularisation.
        moves = MLPClassifier(alpha=1.0, **settings).fit(inputs, movable)
        recurs = MLPRegressor(alpha=1.0, **settings).fit(inputs[:, :WIDTH], (usual - usual.mean()) / usual.std())
    return Priors(movable=_probe(moves), usual=_probe(recurs, float(usual.std()), float(usual.mean())))


def _probe(network: Any, scale: float = 1.0, offset: float = 0.0) -> Probe:
    (first, last), (bias, constant) = network.coefs_, network.intercepts_
    output = np.append(last * scale, constant * scale + offset)
    return Probe.from_json(Probe(patch=first[:WIDTH], embedding=first[WIDTH:], bias=bias, output=output).as_json())


def _inside(boxes: Sequence[Sequence[float]], appearance: Appearance) -> NDArray[np.bool_]:
    """(n,) whether each patch's centre lies in a box."""
    rows, columns = appearance.patches.shape[:2]
    down, across = np.divmod(np.arange(rows * columns), columns)
    x, y, width, height = np.reshape(boxes, (-1, 4)).T[:, :, None]
    inside = (abs((across + 0.5) / columns - x) < width / 2) & (abs((down + 0.5) / rows - y) < height / 2)
    return np.asarray(inside.any(axis=0))


def _appearance(shot: Shot) -> Appearance:
    assert shot.features.appearance
    return shot.features.appearance
