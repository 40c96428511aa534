"""Schemathesis, on every operation of the OpenAPI document. PLACEPRINT_FUZZ_EXAMPLES=300 makes a longer run."""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from placeprint.demo.scenes import render_scene
from placeprint.vision.features import make_thumbnail
from support.server import SIGNED, serving

EXAMPLES = int(os.environ.get("PLACEPRINT_FUZZ_EXAMPLES", 8))
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_no_request_gets_a_server_error(library):
    # Random bytes are never a picture, and would leave all behind the decoder untried.
    picture, statuses = make_thumbnail(render_scene(0, 2), 64), set()

    def fuzz(operation):
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]), st.booleans())
        def check(case, keep_noise):
            if not keep_noise and isinstance(case.body, dict) and "photo" in case.body:
                case.body["photo"] = picture
            response = case.call(headers=SIGNED, timeout=60)
            case.validate_response(response, checks=CHECKS)
            statuses.add((operation.label, response.status_code))

        check()

    with serving(library) as url:
        for operation in schemathesis.openapi.from_url(f"{url}/openapi.json").get_all_operations():
            fuzz(operation.ok())
    assert {("POST /v1/locate", 200), ("POST /v1/locate", 422), ("GET /v1/positions", 200)} <= statuses
