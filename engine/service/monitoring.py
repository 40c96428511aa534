"""The routes that a supervisor asks."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from ..core.errors import DatabaseError
from .context import TheService

router = APIRouter(tags=["monitoring"])


@router.get("/healthz")
async def health(service: TheService) -> dict[str, str]:
    """200 when searches can be answered, and 503 while the database cannot be read. It needs no token."""
    try:
        await service.checks.run(service.library.extractor)
    except DatabaseError as error:
        # Anybody may ask, and the full message names the database's host and user.
        raise HTTPException(503, "the database cannot be reached") from error
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: TheService) -> Response:
    """This copy's metrics, for Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
