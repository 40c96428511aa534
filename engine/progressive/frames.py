"""The wire format. A frame carries one level; docs/progressive.md gives its layout byte by byte."""

import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ..core.errors import LimitError, PhotoError
from ..vision.appearance import MAX_PATCHES, WIDTH
from ..vision.keypoints import MAX_KEYPOINTS, PLANE_BYTES, Keypoints

VERSION = 1
MEDIA_TYPE = "application/octet-stream"
MAX_LEVELS = 8
MAX_SESSION_BYTES = 80_000
PATCH_BYTES = WIDTH // 8

_MAGIC = b"PP"
_HEADER = struct.Struct("<2sBBB")  # magic, version, level, last
_SECTION = struct.Struct("<BH")  # kind, length
_OPENING = struct.Struct("<IHH")  # settings, width, height
_LONGEST_SIDE = 2048
_LONGEST_GRID_SIDE = 64
_LONGEST_REASON = 200
_WHOLE = np.dtype([("geometry", "<f2", 4), ("descriptor", "u1", 2 * PLANE_BYTES)])
_SKETCHED = np.dtype([("geometry", "<u4"), ("descriptor", "u1", PLANE_BYTES)])
# A sketched keypoint's x, y, diameter and angle take 10, 10, 6 and 6 bits.
_SHIFTS, _STEPS = np.array([0, 10, 20, 26]), np.array([1024, 1024, 64, 64])
_OCTAVES = 8


class FrameError(PhotoError):
    """A frame breaks the format, or does not fit those before it."""


class Section(IntEnum):
    OPENING = 1
    PLACELESS = 2
    EMBEDDING_SKETCH = 3
    EMBEDDING = 4
    PATCHES = 5
    KEYPOINT_SKETCHES = 6
    KEYPOINTS = 7
    SALIENCY = 8


@dataclass(frozen=True, kw_only=True)
class Frame:
    level: int
    last: bool  # no more will follow
    sections: dict[Section, bytes] = field(default_factory=dict)

    def encode(self) -> bytes:
        sections = (_SECTION.pack(kind, len(data)) + data for kind, data in sorted(self.sections.items()))
        return _HEADER.pack(_MAGIC, VERSION, self.level, self.last) + b"".join(sections)


def parse_frame(data: bytes) -> Frame:
    """Checks the framing. The `unpack` functions check what the sections hold."""
    check_session_size(len(data))
    _require(data.startswith(_MAGIC) and len(data) >= _HEADER.size, "this is not a frame: it lacks the 5-byte header")
    _, version, level, last = _HEADER.unpack_from(data)
    _require(version == VERSION, f"the frame is of version {version}, and this placeprint reads version {VERSION}")
    _require(level < MAX_LEVELS, f"a session has at most {MAX_LEVELS} levels")
    _require(last <= 1, "the frame's mark of the last level must be 0 or 1")
    return Frame(level=level, last=bool(last), sections=dict(_sections(data)))


def _sections(data: bytes) -> Iterator[tuple[Section, bytes]]:
    at, previous = _HEADER.size, 0
    while at < len(data):
        _require(at + _SECTION.size <= len(data), "the frame ends inside a section's header")
        kind, length = _SECTION.unpack_from(data, at)
        _require(previous < kind <= max(Section), f"section {kind} is unknown, repeated or out of order")
        at, previous = at + _SECTION.size + length, kind
        _require(at <= len(data), f"the frame ends inside section {kind}")
        yield Section(kind), data[at - length : at]


def check_session_size(size: int) -> None:
    if size > MAX_SESSION_BYTES:
        raise LimitError(f"a session's frames may hold at most {MAX_SESSION_BYTES} bytes")


def settings_digest(features: str, model: str | None) -> int:
    return zlib.crc32(f"{features} {model or ''}".encode())


def pack_opening(settings: int, size: tuple[int, int]) -> bytes:
    return _OPENING.pack(settings, *size)


def unpack_opening(data: bytes) -> tuple[int, tuple[int, int]]:
    _require(len(data) == _OPENING.size, f"level 0 needs an opening section of {_OPENING.size} bytes")
    settings, width, height = _OPENING.unpack(data)
    _require(_within((width, height), _LONGEST_SIDE), f"width and height must be from 1 to {_LONGEST_SIDE}")
    return settings, (width, height)


def unpack_reason(data: bytes) -> str:
    reason = data.decode("latin-1")
    fits = 0 < len(reason) <= _LONGEST_REASON and reason.isascii() and reason.isprintable()
    _require(fits, f"the reason why a picture is placeless must be 1 to {_LONGEST_REASON} printable ASCII characters")
    return reason


def pack_embedding_sketch(embedding: NDArray[np.float32]) -> bytes:
    """Four bits a dimension, in equal steps. Only the direction matters, so the step is not sent."""
    # 16 steps of 0.335 deviations lose the least of a normal distribution.
    codes = np.clip(np.floor(embedding / (0.335 * WIDTH**-0.5)) + 8, 0, 15).astype(np.uint8)
    return bytes(codes[0::2] << 4 | codes[1::2])


def unpack_embedding_sketch(data: bytes) -> NDArray[np.float32]:
    _require(len(data) == WIDTH // 2, f"an embedding's sketch has {WIDTH // 2} bytes, not {len(data)}")
    pairs = np.frombuffer(data, np.uint8)
    values = np.column_stack([pairs >> 4, pairs & 15]).ravel() - 7.5
    return np.asarray(values / np.linalg.norm(values), np.float32)


def pack_embedding(embedding: NDArray[np.float32]) -> bytes:
    return embedding.astype("<f2").tobytes()


def unpack_embedding(data: bytes) -> NDArray[np.float32]:
    _require(len(data) == 2 * WIDTH, f"an embedding has {2 * WIDTH} bytes, not {len(data)}")
    embedding = _finite(np.frombuffer(data, "<f2"), "the embedding")
    _require(math.isclose(np.linalg.norm(embedding), 1, abs_tol=0.01), "the embedding must be of unit length")
    return embedding


def pack_grid(grid: NDArray[np.uint8]) -> bytes:
    """(rows, columns, depth) bytes of the patches, or the (rows, columns) saliency map."""
    return bytes(grid.shape[:2]) + grid.tobytes()


def unpack_patches(data: bytes) -> NDArray[np.uint8]:
    patches = _unpack_grid(data, "the patches")
    _require(math.prod(patches.shape[:2]) <= MAX_PATCHES, f"there may be at most {MAX_PATCHES} patches")
    return patches


def unpack_saliency(data: bytes) -> NDArray[np.uint8]:
    saliency = _unpack_grid(data, "the saliency map")
    _require(saliency.shape[2] == 1, "the saliency map has one byte a cell")
    return saliency[:, :, 0]


def _unpack_grid(data: bytes, name: str) -> NDArray[np.uint8]:
    _require(len(data) > 2 and _within(data[:2], _LONGEST_GRID_SIDE), f"{name} must have 1 to 64 rows and columns")
    _require((len(data) - 2) % (data[0] * data[1]) == 0, f"the bytes of {name} do not fill {data[0]} x {data[1]} cells")
    return np.frombuffer(data, np.uint8, offset=2).reshape(data[0], data[1], -1)


def pack_keypoint_sketches(keypoints: Keypoints) -> bytes:
    """20 bytes a keypoint: rounded geometry, and the descriptor's high bits."""
    turns = keypoints.angles / (2 * np.pi) % 1
    shares = np.column_stack([keypoints.points / keypoints.size, np.log2(keypoints.diameters) / _OCTAVES, turns])
    records = np.empty(len(keypoints), _SKETCHED)
    records["geometry"] = (np.clip(shares * _STEPS, 0, _STEPS - 1).astype(np.int64) << _SHIFTS).sum(axis=1)
    records["descriptor"] = keypoints.descriptors[:, :PLANE_BYTES]
    return records.tobytes()


def unpack_keypoint_sketches(data: bytes, size: tuple[int, int]) -> Keypoints:
    records = _records(data, _SKETCHED)
    shares = ((records["geometry"][:, None] >> _SHIFTS) % _STEPS + 0.5) / _STEPS
    geometry = np.column_stack([shares[:, :2] * size, 2 ** (shares[:, 2] * _OCTAVES), shares[:, 3] * 360])
    return Keypoints(size=size, geometry=geometry.astype(np.float16), descriptors=records["descriptor"].copy())


def pack_keypoints(keypoints: Keypoints) -> bytes:
    """40 bytes a keypoint, exactly as a library stores it."""
    records = np.empty(len(keypoints), _WHOLE)
    records["geometry"], records["descriptor"] = keypoints.geometry, keypoints.descriptors
    return records.tobytes()


def unpack_keypoints(data: bytes, size: tuple[int, int]) -> Keypoints:
    records = _records(data, _WHOLE)
    geometry = _finite(records["geometry"], "a keypoint")
    inside = (geometry >= (0, 0, 1, 0)) & (geometry <= (*size, _LONGEST_SIDE, 360))
    _require(inside.all(), "a keypoint must lie in the picture, with a diameter of 1 to 2048 and an angle of 0 to 360")
    return Keypoints(size=size, geometry=geometry.astype(np.float16), descriptors=records["descriptor"].copy())


def _records(data: bytes, layout: np.dtype[np.void]) -> NDArray[np.void]:
    _require(len(data) % layout.itemsize == 0, f"a section of keypoints does not divide into {layout.itemsize} bytes")
    _require(len(data) <= MAX_KEYPOINTS * layout.itemsize, f"there may be at most {MAX_KEYPOINTS} keypoints")
    return np.frombuffer(data, layout)


def _finite(values: NDArray[np.float16], name: str) -> NDArray[np.float32]:
    # Judged by the exponent's bits, since even converting a signalling NaN raises a warning.
    _require((values.view("<u2") & 0x7C00 != 0x7C00).all(), f"{name} holds a number that is not finite")
    return values.astype(np.float32)


def _within(sides: Sequence[int], longest: int) -> bool:
    return all(1 <= side <= longest for side in sides)


def _require(condition: bool | np.bool_, cause: str) -> None:
    if not condition:
        raise FrameError(cause)
