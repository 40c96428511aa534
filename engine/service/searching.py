"""The routes that tell where a photo was taken."""

from fastapi import APIRouter, UploadFile
from fastapi.responses import JSONResponse

from ..answers import Answer
from .context import TheSearch, TheService
from .uploads import photo_bytes, photo_name

router = APIRouter(prefix="/v1", tags=["search"])


@router.post("/locate", response_model=Answer)
async def locate(photo: UploadFile, search: TheSearch, service: TheService) -> JSONResponse:
    """Where a photo was taken, by its picture alone. "unknown" is an answer, and so has the status 200."""
    answer = await service.searches.run(
        lambda: service.library.locate(photo_bytes(photo, service.settings), search, name=photo_name(photo))
    )
    service.metrics.answers.labels(answer.status).inc()
    return JSONResponse(answer.as_row())
