"""Sessions, over real HTTP."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint import Answer, Library
from placeprint.progressive import frames
from placeprint.progressive.frames import Frame, Section
from placeprint.vision.features import FEATURE_SETTINGS
from placeprint.vision.model import USUAL_MODEL
from support.databases import query, value
from support.server import connected

# No answer is this confident, so the session goes on to its last level.
UNREACHABLE = {"min_confidence": 1}


def post(http, session, frame, **parameters):
    return http.post(f"/v1/progressive/{session}", content=frame, params=parameters or UNREACHABLE)


def count(url, table):
    return value(url, f"SELECT count(*) FROM placeprint.{table}")


def refusal(response):
    return response.status_code, response.json()["error"]


def test_a_session_moves_between_copies_survives_retries_and_ends_as_the_whole_photo(library, town, town_url, sent):
    session = uuid.uuid4()
    with (
        Library.open(town_url) as other,
        connected(library, history=True) as first,
        connected(other, history=True) as second,
    ):
        for level, frame in enumerate(sent):
            assert count(town_url, "estimates") == 0
            reply = post((first, second)[level % 2], session, frame).json()
            assert post((second, first)[level % 2], session, frame).json() == reply
            assert reply["done"] == (frame is sent[-1])
        assert post(first, session, sent[0]).json()["answer"]["bytes_sent"] == len(sent[0])
        assert count(town_url, "estimates") == 1
        whole = first.post("/v1/locate", files={"photo": (town / "queries/0.jpg").read_bytes()}, params=UNREACHABLE)
    answer = Answer.from_row(reply["answer"])
    assert answer.matches
    assert answer == replace(Answer.from_row(whole.json()), path="", bytes_sent=sum(map(len, sent)))


def test_a_level_that_races_its_retries_counts_once(library, town_url, sent):
    session = uuid.uuid4()
    last = replace(frames.parse_frame(sent[1]), last=True).encode()
    with connected(library, searches=4, history=True) as http, ThreadPoolExecutor(4) as pool:
        for frame in sent[0], last:
            assert [each.status_code for each in pool.map(post, [http] * 4, [session] * 4, [frame] * 4)] == [200] * 4
    assert value(town_url, "SELECT frames FROM placeprint.sessions") == [sent[0], last]
    assert count(town_url, "estimates") == 1


def test_refusals_name_their_cause_and_leave_the_session_usable(library, town_url, sent):
    session = uuid.uuid4()
    with connected(library) as http:
        assert refusal(post(http, session, sent[1]))[0] == 410
        assert refusal(post(http, session, b"")) == (422, "this is not a frame: it lacks the 5-byte header")
        assert "sen" in refusal(post(http, session, sent[0], method="sen"))[1]
        assert "model none" in refusal(post(http, session, sent[0], method="mvss"))[1]
        assert refusal(post(http, "no-uuid", sent[0]))[0] == 422
        assert refusal(post(http, session, iter([sent[0]] * 80)))[0] == 413
        assert count(town_url, "sessions") == 0
        assert post(http, session, sent[0]).is_success
        assert refusal(post(http, session, sent[2])) == (409, "this session waits for level 1, not 2")
        assert refusal(post(http, session, sent[0][:-1] + bytes([sent[0][-1] ^ 1])))[0] == 409
        not_a_number = Frame(level=1, last=False, sections={Section.EMBEDDING: b"\xff" * 768}).encode()
        assert refusal(post(http, session, not_a_number)) == (422, "the embedding holds a number that is not finite")
        assert post(http, session, sent[1], min_confidence=0.6).json()["done"]
        assert refusal(post(http, session, sent[2])) == (409, "this session has had its final answer")


def test_sessions_expire_and_are_limited_in_number(library, town_url, sent):
    only = replace(frames.parse_frame(sent[0]), last=True).encode()
    finished, first, second, third = (uuid.uuid4() for _ in range(4))
    with connected(library, sessions=2) as http:
        assert post(http, finished, only).json()["done"]
        assert post(http, first, sent[0]).is_success
        assert post(http, second, sent[0]).is_success
        busy = post(http, third, sent[0])
        assert (busy.status_code, busy.headers["Retry-After"]) == (503, "1")
        query(town_url, "UPDATE placeprint.sessions SET expires_at = now() WHERE id = %s", first)
        assert "expired" in refusal(post(http, first, sent[1]))[1]
        assert post(http, third, sent[0]).is_success
    assert {row["id"] for row in query(town_url, "SELECT id FROM placeprint.sessions")} == {second, third}


@st.composite
def odd_sections(draw, model):
    """Well-formed, but such as no picture gives: heaps of one point, vast diameters, a frame of one pixel."""
    random = np.random.default_rng(draw(st.integers(0, 99)))
    size = draw(st.tuples(*[st.sampled_from([1, 480, 2048])] * 2))
    count = draw(st.sampled_from([0, 1, 6, 200]))
    bounds = (0, size[0]), (0, size[1]), (1, 2048), (0, 360)
    spreads = [draw(st.sampled_from([(low, low), (high, high), (low, high)])) for low, high in bounds]
    geometry = np.column_stack([random.uniform(*spread, count) for spread in spreads]).astype("<f2")
    descriptors = random.integers(draw(st.sampled_from([1, 256])), size=(count, 32), dtype=np.uint8)
    rows, columns = draw(st.sampled_from([(1, 1), (3, 64), (64, 3)]))
    sections = {
        Section.OPENING: frames.pack_opening(frames.settings_digest(FEATURE_SETTINGS, model), size),
        Section.SALIENCY: frames.pack_grid(np.full((rows, columns), draw(st.sampled_from([0, 255])), np.uint8)),
    }
    if draw(st.booleans()):
        sections[Section.KEYPOINTS] = np.hstack([geometry.view(np.uint8), descriptors]).tobytes()
    else:
        sections[Section.KEYPOINT_SKETCHES] = descriptors[:, :20].tobytes()
    if model:
        sections[Section.EMBEDDING_SKETCH] = random.bytes(192)
        sections[Section.PATCHES] = frames.pack_grid(np.zeros((rows, columns, draw(st.integers(1, 48))), np.uint8))
    return sections


@pytest.mark.parametrize(("method", "model"), [("default", USUAL_MODEL.name), ("mvss", None)], ids=["default", "mvss"])
def test_odd_features_get_an_answer(library, method, model):
    with connected(library) as http:

        @settings(max_examples=30)
        @given(odd_sections(model))
        def check(sections):
            response = post(http, uuid.uuid4(), Frame(level=0, last=True, sections=sections).encode(), method=method)
            assert response.status_code == 200, response.text
            assert response.json()["answer"]["status"] == "unknown"

        check()
