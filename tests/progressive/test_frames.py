"""What is sent, and what the server makes of it."""

import struct
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.core.answers import Order
from placeprint.core.errors import LimitError, PhotoError
from placeprint.progressive import frames
from placeprint.progressive.frames import Frame, FrameError, Section, parse_frame
from placeprint.progressive.receiving import receive
from placeprint.progressive.sending import sending_order
from placeprint.progressive.source import Source
from placeprint.vision.features import extract_features
from placeprint.vision.keypoints import detect_keypoints
from placeprint.vision.model import USUAL_MODEL, load_embedder
from placeprint.vision.saliency import saliency_levels
from support.frames import all_frames

SECTIONS = st.dictionaries(st.sampled_from(Section), st.binary(max_size=120))


def records(keypoints):
    return sorted(map(bytes, np.hstack([keypoints.geometry.view(np.uint8), keypoints.descriptors])))


def test_the_layout_is_the_documented_one():
    opening = frames.pack_opening(0x04030201, (480, 360))
    frame = Frame(level=0, last=True, sections={Section.SALIENCY: b"\1\1\x80", Section.OPENING: opening})
    assert frame.encode() == bytes.fromhex("5050 01 00 01  01 0800 01020304 e001 6801  08 0300 010180")
    sketch = struct.pack("<I", 511 | 255 << 10 | 15 << 20 | 31 << 26) + bytes(range(16))
    keypoints = frames.unpack_keypoint_sketches(sketch, (1024, 512))
    assert keypoints.geometry[0] == pytest.approx([511.5, 127.75, 2 ** (15.5 / 8), 31.5 * 360 / 64], rel=1e-3)
    assert frames.pack_keypoint_sketches(keypoints) == sketch


@given(st.integers(0, 7), st.booleans(), SECTIONS)
def test_a_frame_survives_the_wire(level, last, sections):
    frame = Frame(level=level, last=last, sections=sections)
    assert parse_frame(frame.encode()) == frame


@pytest.mark.parametrize("wanted", ["patches", "keypoints"])
def test_all_levels_together_are_the_whole_features(source, wanted):
    whole = extract_features(source.picture, load_embedder())
    got = receive(all_frames(source, wanted=wanted), USUAL_MODEL.name).features
    for ours, theirs in [
        (got.keypoints.geometry, whole.keypoints.geometry),
        (got.keypoints.descriptors, whole.keypoints.descriptors),
        (got.saliency, whole.saliency),
        (got.appearance.embedding, whole.appearance.embedding),
        (got.appearance.patches, whole.appearance.patches),
    ]:
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("wanted", ["patches", "keypoints"])
def test_the_first_two_levels_fit_in_4_kb_and_carry_what_was_wanted(source, wanted):
    first, second, *_ = all_frames(source, wanted=wanted)
    assert len(first) + len(second) <= 4000
    assert list(parse_frame(second).sections) == [Section.PATCHES if wanted == "patches" else Section.KEYPOINT_SKETCHES]


def test_sketches_are_close(source, sent):
    got = receive(sent[:2], USUAL_MODEL.name).features
    exact = source.describe(np.arange(len(got.keypoints)))
    assert got.appearance.embedding @ source.appearance.embedding > 0.98
    assert np.abs(got.keypoints.points - exact.points).max() < 0.6
    assert np.allclose(got.keypoints.diameters, exact.diameters, rtol=0.05)
    assert np.cos(got.keypoints.angles - exact.angles).min() > np.cos(np.radians(3.2))
    assert np.array_equal(got.keypoints.descriptors, exact.descriptors[:, :16])


@pytest.mark.parametrize("order", ["saliency", "scale"])
def test_describing_level_by_level_gives_the_same_descriptors(source, order):
    # In order of scale, the first level has no keypoint of the finest octave.
    levels = all_frames(Source(source.picture, None), "mvss", order)
    assert records(receive(levels, None).features.keypoints) == records(detect_keypoints(source.picture))


def test_mvss_sends_one_saliency_level_a_frame(source):
    size, found = source.detected.size, []
    for data in all_frames(source, "mvss", "saliency"):
        keypoints = frames.unpack_keypoints(parse_frame(data).sections[Section.KEYPOINTS], size)
        found.append(set(saliency_levels(source.spectral_saliency, keypoints.points, size, 5).tolist()))
    assert found == [{0}, {1}, {2}, {3}, {4}]


def test_each_order_is_its_own_and_sends_every_keypoint_once(source):
    orders = {order: sending_order(source, order) for order in get_args(Order)}
    assert all(sorted(queue) == list(range(len(source.detected))) for queue in orders.values())
    assert len({queue.tobytes() for queue in orders.values()}) == len(orders)
    assert (np.diff(source.detected.diameters[orders["scale"]]) <= 0).all()


def halves(*values):
    return np.array(values, "<f2").tobytes()


@pytest.mark.parametrize(
    ("section", "data", "cause"),
    [
        (Section.OPENING, b"", "opening section"),
        (Section.OPENING, frames.pack_opening(1, (480, 360)), "needs the features"),
        (Section.OPENING, frames.pack_opening(1, (0, 360)), "width and height"),
        (Section.PLACELESS, b"nul\0", "printable"),
        (Section.EMBEDDING_SKETCH, bytes(191), "192 bytes"),
        (Section.EMBEDDING, halves(np.nan) * 384, "not finite"),
        (Section.EMBEDDING, b"\1\x7c" * 384, "not finite"),
        (Section.EMBEDDING, halves(65504) * 384, "unit length"),
        (Section.EMBEDDING, bytes(768), "unit length"),
        (Section.PATCHES, b"\0\4abcd", "rows and columns"),
        (Section.PATCHES, b"\2\2abc", "do not fill"),
        (Section.PATCHES, b"\1\1" + bytes(49), "at most 48 bytes"),
        (Section.PATCHES, b"\x40\x40" + bytes(4096), "at most 224 patches"),
        (Section.KEYPOINT_SKETCHES, bytes(21), "20 bytes"),
        (Section.KEYPOINT_SKETCHES, bytes(20 * 1001), "at most 1000"),
        (Section.KEYPOINTS, halves(1, np.inf, 2, 0) + bytes(32), "not finite"),
        (Section.KEYPOINTS, halves(1, 1, 0, 0) + bytes(32), "diameter"),
        (Section.KEYPOINTS, halves(-1, 1, 2, 0) + bytes(32), "in the picture"),
        (Section.SALIENCY, b"\1\1ab", "one byte a cell"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_section_is_named(sent, section, data, cause):
    first = parse_frame(sent[0])
    with pytest.raises(FrameError, match=cause):
        receive([replace(first, sections=first.sections | {section: data}).encode()], USUAL_MODEL.name)


def test_frames_must_fit_together(sent):
    def following(*sections):
        return [sent[0], *(Frame(level=at, last=False, sections=s).encode() for at, s in enumerate(sections, 1))]

    many = {Section.KEYPOINT_SKETCHES: bytes(20 * 600)}
    for levels, cause in [
        ([b"PP\2\0\0"], "version 2"),
        ([sent[0][:-1]], "ends inside"),
        ([sent[0], sent[2]], "level 1 was expected"),
        ([*sent, Frame(level=len(sent), last=True).encode()], "follow the last"),
        (following(parse_frame(sent[0]).sections), "only level 0"),
        (following({Section.PATCHES: b"\1\1a"}), "one grid"),
        (following(many, many), "at most 1000"),
        (following(*[{}] * 8), "at most 8 levels"),
    ]:
        with pytest.raises(FrameError, match=cause):
            receive(levels, USUAL_MODEL.name)
    with pytest.raises(FrameError, match="model none"):
        receive(sent[:1], None)
    with pytest.raises(LimitError):
        receive(following(*[{Section.KEYPOINTS: bytes(40_000)}] * 2), USUAL_MODEL.name)


@settings(max_examples=200)
@given(data=st.data())
def test_damaged_frames_are_refused_or_hold_sound_numbers(sent, data):
    level = data.draw(st.integers(0, len(sent) - 1))
    damaged = bytearray(sent[level])
    places = st.integers(0, 30) | st.integers(0, len(damaged) - 1)
    for at, value in data.draw(st.lists(st.tuples(places, st.sampled_from([0, 0x7C, 0xFF]) | st.integers(0, 255)))):
        damaged[at] = value
    end = data.draw(st.none() | places)
    try:
        features = receive([*sent[:level], bytes(damaged[:end])], USUAL_MODEL.name).features
    except PhotoError:
        return
    assert np.isfinite(features.keypoints.geometry).all()
    assert (features.keypoints.diameters >= 1).all()
    assert np.linalg.norm(features.appearance.embedding) == pytest.approx(1, abs=0.01)
