"""The routes of progressive search. A session's frames are in PostgreSQL, so any copy can take its next level."""

from dataclasses import replace
from uuid import UUID

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..core.answers import METHODS, Search
from ..library.library import Session
from ..progressive.frames import MEDIA_TYPE, check_session_size, parse_frame
from ..progressive.receiving import Offer, Reply, model_for, offer_of, receive, reply_to
from .context import Service, TheSearch, TheService
from .problems import Problem

router = APIRouter(prefix="/v1/progressive", tags=["progressive search"])

_FRAME = {"required": True, "content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
_GONE = "this session has expired, or never had a level 0; start a new one"


@router.get("")
async def offer(service: TheService) -> Offer:
    """What a client must extract: the version of the frames, the feature settings, and the model if there is one."""
    return await service.reads.run(lambda: offer_of(service.library))


@router.post(
    "/{session}",
    response_model=Reply,
    responses={
        409: {"model": Problem, "description": "The level does not fit the session"},
        410: {"model": Problem, "description": "The session has expired"},
    },
    openapi_extra={"requestBody": _FRAME},
)
async def send_level(session: UUID, request: Request, search: TheSearch, service: TheService) -> JSONResponse:
    """Add one frame to a session, whose id the client chooses at random. Sending a level again is harmless."""
    try:
        METHODS[search.method].require_progression()
    except ValueError as error:
        raise HTTPException(422, str(error)) from error
    frame = bytearray()
    async for chunk in request.stream():
        check_session_size(len(frame) + len(chunk))
        frame += chunk
    level = parse_frame(bytes(frame)).level
    reply = await service.searches.run(lambda: _take_level(service, session, level, bytes(frame), search))
    return JSONResponse(reply.as_row())


def _take_level(service: Service, session_id: UUID, level: int, frame: bytes, search: Search) -> Reply:
    library, settings = service.library, service.settings
    session = library.sessions.read(session_id)
    if session is None and level:
        raise HTTPException(410, _GONE)
    held = session.frames if session else []
    if level > len(held):
        raise HTTPException(409, f"this session waits for level {len(held)}, not {level}")
    # Checked before it is kept, so that a bad frame costs the session nothing.
    received = receive([*held[:level], frame], model_for(offer_of(library), search.method))
    if level == len(held):
        if level:
            library.sessions.append(session_id, level, frame, seconds=settings.session_seconds)
        else:
            library.sessions.open(session_id, frame, seconds=settings.session_seconds, most=settings.sessions)
        # Another request may have been first.
        session = library.sessions.read(session_id)
    if session is None:
        raise HTTPException(410, _GONE) if level else HTTPException(503, "the service is busy with other sessions")
    _check_kept(session, level, frame)
    if session.finished and level == len(session.frames) - 1:
        # Its retry is final too, even if the library has changed since.
        received = replace(received, last=True)
    reply = reply_to(received, library, search)
    if reply.done and library.sessions.finish(session_id):
        if settings.history:
            library.record(replace(reply.answer, path="photo"), search)
        service.metrics.answers.labels(reply.answer.status).inc()
    return reply


def _check_kept(session: Session, level: int, frame: bytes) -> None:
    if level >= len(session.frames):
        raise HTTPException(409, "this session has had its final answer")
    if session.frames[level] != frame:
        raise HTTPException(409, f"this session already has another level {level}")
