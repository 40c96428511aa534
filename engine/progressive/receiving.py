"""The server's half: puts a session's frames together, searches, and says whether more would be worth sending."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..core.answers import METHODS, Answer, MethodName, Search
from ..vision.appearance import Appearance
from ..vision.features import EXTRACTOR, FEATURE_SETTINGS, Features
from ..vision.keypoints import MAX_KEYPOINTS, Keypoints
from . import frames
from .frames import PATCH_BYTES, Frame, FrameError, Section

if TYPE_CHECKING:
    from ..library.library import Library

Wanted = Literal["patches", "keypoints"]

# A photo that already looks like its best match is decided by finer patches. Others, such as covers, need keypoints.
_LOOKS_ALIKE = 0.25
_FLAT_SALIENCY = np.full((1, 1), 128, np.uint8)


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What a library searches with, and so what a client must extract."""

    version: int  # of the frames
    features: str
    model: str | None


@dataclass(frozen=True, kw_only=True)
class Reply:
    answer: Answer  # for the levels so far
    done: bool  # the answer is final
    wanted: Wanted | None = None  # what would help most, unless done

    def as_row(self) -> dict[str, Any]:
        return {"answer": self.answer.as_row(), "done": self.done, "wanted": self.wanted}


@dataclass(frozen=True, kw_only=True)
class Received:
    """What a session's frames amount to."""

    features: Features
    last: bool
    size: int  # of the frames, in bytes


def offer_of(library: Library) -> Offer:
    extractor = library.extractor()
    return Offer(version=frames.VERSION, features=extractor.name, model=extractor.model_name)


def model_for(offer: Offer, method: MethodName) -> str | None:
    return offer.model if METHODS[method].needs_model else None


def receive(sent: Sequence[bytes], model: str | None) -> Received:
    """Raises FrameError or LimitError unless the frames are a session's first levels, made with this model."""
    frames.check_session_size(size := sum(map(len, sent)))
    levels = [frames.parse_frame(data) for data in sent]
    for level, frame in enumerate(levels):
        if frame.level != level:
            raise FrameError(f"level {level} was expected, and the frame is of level {frame.level}")
        if level and (levels[level - 1].last or frame.sections.keys() & {Section.OPENING, Section.PLACELESS}):
            raise FrameError("no level may follow the last, and only level 0 may open a session")
    settings, frame_size = frames.unpack_opening(levels[0].sections.get(Section.OPENING, b""))
    if settings != frames.settings_digest(FEATURE_SETTINGS, model):
        raise FrameError(f"this search needs the features {FEATURE_SETTINGS} with the model {model or 'none'}")
    appearance = _appearance(levels)
    if (appearance is None) != (model is None):
        raise FrameError("level 0 needs an embedding" if model else "this search takes no embedding")
    saliency = [frames.unpack_saliency(data) for data in _all(levels, Section.SALIENCY)] or [_FLAT_SALIENCY]
    reasons = [frames.unpack_reason(data) for data in _all(levels, Section.PLACELESS)]
    return Received(
        features=Features(
            keypoints=_keypoints(levels, frame_size),
            saliency=saliency[-1],
            appearance=appearance,
            extractor=EXTRACTOR,
            placeless=reasons[0] if reasons else None,
        ),
        last=levels[-1].last,
        size=size,
    )


def reply_to(received: Received, library: Library, search: Search) -> Reply:
    """Nothing is kept in the history."""
    answer = replace(library.locate_features(received.features, search), bytes_sent=received.size)
    return (
        Reply(answer=answer, done=True) if ends_search(received, answer, search) else unfinished_reply(received, answer)
    )


def ends_search(received: Received, answer: Answer, search: Search) -> bool:
    method = METHODS[search.method]
    confident = answer.status == "located" and answer.confidence >= method.require_progression().early_confidence
    # No confidence is low enough to give up on: some covers and paintings are recognised only at the last level.
    return confident or received.last or bool(method.veto(received.features.placeless))


def unfinished_reply(received: Received, answer: Answer) -> Reply:
    appearance = received.features.appearance
    coarse_patches = appearance is not None and not appearance.is_whole
    looks_alike = coarse_patches and answer.confidence >= _LOOKS_ALIKE
    # The link is thin both ways, so only the final answer lists all its matches.
    answer = replace(answer, matches=answer.matches[:1])
    return Reply(answer=answer, done=False, wanted="patches" if looks_alike else "keypoints")


def _appearance(levels: Sequence[Frame]) -> Appearance | None:
    """The whole embedding takes the place of its sketch. Each section of patches lengthens every patch."""
    embeddings = [
        *map(frames.unpack_embedding_sketch, _all(levels, Section.EMBEDDING_SKETCH)),
        *map(frames.unpack_embedding, _all(levels, Section.EMBEDDING)),
    ]
    parts = [frames.unpack_patches(data) for data in _all(levels, Section.PATCHES)]
    if len({part.shape[:2] for part in parts}) > 1 or sum(part.shape[2] for part in parts) > PATCH_BYTES:
        raise FrameError(f"the patches must keep one grid, and come to at most {PATCH_BYTES} bytes each")
    if not embeddings:
        if parts:
            raise FrameError("patches need an embedding")
        return None
    patches: NDArray[np.uint8] = np.concatenate(parts, axis=2) if parts else np.empty((1, 1, 0), np.uint8)
    return Appearance(embedding=embeddings[-1], patches=patches)


def _keypoints(levels: Sequence[Frame], size: tuple[int, int]) -> Keypoints:
    """Whole keypoints, if there are any, take the place of all sketched ones."""
    sketched = [frames.unpack_keypoint_sketches(data, size) for data in _all(levels, Section.KEYPOINT_SKETCHES)]
    whole = [frames.unpack_keypoints(data, size) for data in _all(levels, Section.KEYPOINTS)]
    parts = whole or sketched or [frames.unpack_keypoints(b"", size)]
    if sum(map(len, parts)) > MAX_KEYPOINTS:
        raise FrameError(f"there may be at most {MAX_KEYPOINTS} keypoints")
    return Keypoints(
        size=size,
        geometry=np.vstack([part.geometry for part in parts]),
        descriptors=np.vstack([part.descriptors for part in parts]),
    )


def _all(levels: Sequence[Frame], kind: Section) -> list[bytes]:
    return [frame.sections[kind] for frame in levels if kind in frame.sections]
