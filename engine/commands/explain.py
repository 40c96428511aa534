"""The command that draws the evidence for an answer."""

from pathlib import Path
from typing import BinaryIO

import click

from ..core.answers import Search
from ..core.errors import PhotoError
from ..core.safe_writer import OccupiedError
from .destinations import Destination
from .locate import print_answers
from .messages import say
from .options import Target, search_options
from .output import format_option

_SOFTWARE = "placeprint explain"


@click.command()
@click.argument("photo", type=click.Path(path_type=Path, readable=False))
@click.option("--out", metavar="FILE.png", required=True, type=Destination(".png"), help="Where to draw.")
@search_options()
@format_option
@click.pass_obj
def explain(target: Target, photo: Path, out: Path, search: Search, row_format: str) -> None:
    """Draw a photo's saliency map, its regions, and what it shares with its best matches.

    \b
    Example:
      placeprint explain holiday.jpg --out why.png
    """
    from PIL.PngImagePlugin import PngInfo

    from .. import explanation
    from ..photos.decode import read_photo
    from ..photos.outputs import Output

    drawing = Output(recognise=lambda file: _is_drawing(file) and not _is_open(photo, file), is_picture=True)
    try:
        drawing.check(out)
    except OccupiedError as error:
        raise click.BadParameter(str(error), param_hint="--out") from error
    try:
        data = read_photo(photo)
        with target.open_existing() as library:
            explained = explanation.explain(library, data, search, name=str(photo))
    except PhotoError as error:
        raise click.ClickException(f"{photo}: {error}") from error
    mark = PngInfo()
    mark.add_text("Software", _SOFTWARE)
    with drawing.open(out, photos=[photo, *(match.path for match in explained.answer.matches)]) as file:
        explained.sheet().save(file, "PNG", pnginfo=mark)
    print_answers([explained.answer], row_format)
    say(f"Drawn in {out}")


def _is_drawing(file: BinaryIO) -> bool:
    from ..photos.formats import open_picture

    try:
        with open_picture(file) as picture:
            return picture.info.get("Software") == _SOFTWARE
    except PhotoError:
        return False


def _is_open(path: Path, file: BinaryIO) -> bool:
    return path.exists() and path.samefile(file.name)
