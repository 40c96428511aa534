"""Every failure leaves the service as {"error": "its cause"}."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..core.errors import LimitError, PhotoError, PlaceprintError

_log = logging.getLogger("placeprint.service")

_MEANINGS = {
    400: "The body is malformed",
    401: "The token is missing or wrong",
    403: "The request comes from another web site or user, or is addressed to another host",
    404: "There is no such thing",
    408: "The upload stalled",
    413: "The upload is beyond the limit in bytes or pixels",
    422: "A parameter or the photo cannot be used",
    503: "The service is busy, or its database is down. Retry after the seconds in Retry-After",
}


class Problem(BaseModel):
    error: str


# For the OpenAPI document.
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning} for status, meaning in _MEANINGS.items()
}


def problem(status: int, cause: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    usual = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status, {})
    return JSONResponse({"error": cause}, status, usual | dict(headers or {}))


def answer_failures_in_json(app: FastAPI) -> None:
    """Routes raise HTTPException(status, cause), or one of placeprint's own errors."""
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, PlaceprintError):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()))
        case ClientDisconnect():
            return problem(400, "the client left during its upload")
        case LimitError():
            return problem(413, str(error))
        case PhotoError():
            return problem(422, str(error))
    _log.warning("%s", error)
    return problem(503, str(error))
