"""The routes that show and change the library."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Response, UploadFile
from starlette.exceptions import HTTPException

from ..core.earth import Position
from ..library.library import Cell, Photo
from .context import TheService
from .uploads import photo_bytes, photo_name

router = APIRouter(prefix="/v1", tags=["library"])

_LAST_ID = 2**31 - 1
PhotoId = Annotated[int, Path(ge=1, le=_LAST_ID)]
Latitude = Annotated[float, Query(ge=-90, le=90)]
Longitude = Annotated[float, Query(ge=-180, le=180)]


@dataclass(frozen=True, kw_only=True)
class Page:
    photos: list[Photo]
    next_after: int | None  # the `after` of the next page; None on the last


@dataclass(frozen=True, kw_only=True)
class Overview:
    photos: int
    places: int
    with_position: int
    max_bytes: int
    max_pixels: int
    tiles: str


@router.get("/library")
async def overview(service: TheService) -> Overview:
    """The library's size and the service's limits."""
    status, settings = await service.reads.run(service.library.status), service.settings
    return Overview(
        photos=status.photos,
        places=status.places,
        with_position=status.with_position,
        max_bytes=settings.max_bytes,
        max_pixels=settings.max_pixels,
        tiles=settings.tiles,
    )


@router.get("/photos")
async def list_photos(
    service: TheService,
    after: Annotated[int, Query(ge=0, le=_LAST_ID, description="The last page's `next_after`.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Page:
    """The library's photos in the order of their ids, a page at a time."""
    photos = await service.reads.run(lambda: list(service.library.photos(after_id=after, limit=limit + 1)))
    return Page(photos=photos[:limit], next_after=photos[limit - 1].id if len(photos) > limit else None)


@router.post("/photos", status_code=201)
async def add_photo(
    service: TheService,
    photo: UploadFile,
    latitude: Annotated[float | None, Form(ge=-90, le=90)] = None,
    longitude: Annotated[float | None, Form(ge=-180, le=180)] = None,
    place: Annotated[str | None, Form(max_length=500, pattern=r"^[^\x00]*$")] = None,
) -> Photo:
    """Add a photo. It needs its own GPS, or coordinates, or a place. The same file twice is one photo."""
    if (latitude is None) != (longitude is None):
        raise HTTPException(422, "latitude and longitude go together")
    position = None if latitude is None or longitude is None else Position(latitude, longitude)
    added = await service.changes.run(
        lambda: service.library.add_bytes(
            photo_bytes(photo, service.settings), photo_name(photo), position=position, place=place, defer_upkeep=True
        )
    )
    service.upkeep.request()
    return added


@router.delete("/photos/{photo_id}", status_code=204)
async def remove_photo(service: TheService, photo_id: PhotoId) -> None:
    """Remove a photo from the library. No file is touched."""
    if not await service.changes.run(lambda: service.library.remove_ids([photo_id], defer_upkeep=True)):
        raise _absent(photo_id)
    service.upkeep.request()


@router.get("/photos/{photo_id}/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def thumbnail(service: TheService, photo_id: PhotoId) -> Response:
    """A small JPEG without metadata, from the database."""
    jpeg = await service.reads.run(lambda: service.library.thumbnail(photo_id))
    if jpeg is None:
        raise _absent(photo_id)
    return Response(jpeg, media_type="image/jpeg")


@router.get("/positions")
async def positions(
    service: TheService, south: Latitude = -90, north: Latitude = 90, west: Longitude = -180, east: Longitude = 180
) -> list[Cell]:
    """The photos in a window, gathered on a grid of 64 by 64. With `east` less than `west` it lies across 180°."""
    return await service.reads.run(lambda: service.library.cells(south=south, north=north, west=west, east=east))


def _absent(photo_id: int) -> HTTPException:
    return HTTPException(404, f"the library has no photo {photo_id}")
