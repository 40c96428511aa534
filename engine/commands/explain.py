"""The command that draws the evidence for an answer."""

from pathlib import Path

import click

from ..answers import Search
from ..errors import PhotoError
from .locate import print_answers
from .messages import say
from .options import Target, search_options
from .output import format_option

_SOFTWARE = "placeprint explain"


@click.command()
@click.argument("photo", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--out", metavar="FILE.png", required=True, type=click.Path(path_type=Path, dir_okay=False), help="Where to draw."
)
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
    from ..photos.files import cause

    if out.suffix.lower() != ".png":
        raise click.BadParameter("the name must end in .png", param_hint="--out")
    if _would_lose_a_picture(out, photo):
        raise click.BadParameter(f"{out} is a picture that would be lost. Choose another name.", param_hint="--out")
    try:
        data = read_photo(photo)
        with target.open() as library:
            explained = explanation.explain(library, data, search, name=str(photo))
    except PhotoError as error:
        raise click.ClickException(f"{photo}: {error}") from error
    mark = PngInfo()
    mark.add_text("Software", _SOFTWARE)
    try:
        explained.sheet().save(out, "PNG", pnginfo=mark)
    except OSError as error:
        raise click.ClickException(f"{out}: {cause(error)}") from error
    print_answers([explained.answer], row_format)
    say(f"Drawn in {out}")


def _would_lose_a_picture(out: Path, photo: Path) -> bool:
    """Of all pictures, only an earlier drawing may be replaced, and not if it is the photo in question."""
    from ..photos.files import MAX_PHOTO_BYTES, open_file
    from ..photos.formats import open_picture

    try:
        with open_file(out, MAX_PHOTO_BYTES) as file, open_picture(file) as picture:
            return picture.info.get("Software") != _SOFTWARE or (photo.exists() and out.samefile(photo))
    except PhotoError:
        return False
