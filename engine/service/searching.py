"""The routes that tell where a photo was taken."""

import base64
import io
from dataclasses import dataclass

from fastapi import APIRouter, UploadFile
from fastapi.responses import JSONResponse
from PIL import Image

from ..core.answers import Answer
from ..explanation import Picture, explain
from ..search.explaining import RegionNote, RegionPair
from .context import TheSearch, TheService
from .uploads import photo_bytes, photo_name

router = APIRouter(prefix="/v1", tags=["search"])


@dataclass(frozen=True, kw_only=True)
class DrawnComparison:
    id: int  # of the match
    correspondences: int
    region_pairs: list[RegionPair]  # that carry the match, the strongest first
    drawing: str


@dataclass(frozen=True, kw_only=True)
class DrawnAnswer:
    """Each picture is a JPEG in a data: URL."""

    answer: Answer
    query: str
    saliency: str
    regions: int
    region_notes: list[RegionNote]
    comparisons: list[DrawnComparison]


@router.post("/locate", response_model=Answer)
async def locate(photo: UploadFile, search: TheSearch, service: TheService) -> JSONResponse:
    """Where a photo was taken, by its picture alone. "unknown" is an answer, and so has the status 200."""
    name, history = photo_name(photo), service.settings.history
    answer = await service.searches.run(
        lambda: service.library.locate(photo_bytes(photo, service.settings), search, name=name, history=history)
    )
    service.metrics.answers.labels(answer.status).inc()
    return JSONResponse(answer.as_row())


@router.post("/explain")
async def explain_answer(photo: UploadFile, search: TheSearch, service: TheService) -> DrawnAnswer:
    """The answer with its evidence drawn, as the web page shows it."""

    def draw() -> DrawnAnswer:
        data = photo_bytes(photo, service.settings)
        explained = explain(service.library, data, search, name=photo_name(photo), history=service.settings.history)
        return DrawnAnswer(
            answer=explained.answer,
            query=_data_url(explained.query),
            saliency=_data_url(explained.saliency),
            regions=explained.regions,
            region_notes=list(explained.region_notes),
            comparisons=[
                DrawnComparison(
                    id=each.match.id,
                    correspondences=each.correspondences,
                    region_pairs=list(each.region_pairs),
                    drawing=_data_url(each.drawing),
                )
                for each in explained.comparisons
            ],
        )

    drawn = await service.searches.run(draw)
    service.metrics.answers.labels(drawn.answer.status).inc()
    return drawn


def _data_url(picture: Picture) -> str:
    jpeg = io.BytesIO()
    # Halving the colour's resolution would smear lines that are one pixel wide.
    Image.fromarray(picture).save(jpeg, "JPEG", quality=80, subsampling="4:4:4")
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
