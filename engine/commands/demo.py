"""The command that shows placeprint at work without any photos."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click

from ..core.earth import metres_between
from .messages import progress_bar, report_added, say
from .options import Target
from .output import format_option, print_rows

_KNOWN_PLACES = range(8)
_ASKED_PLACES = (1, 3, 4, 6, 11, 19)


@click.command()
@format_option
@click.pass_obj
def demo(target: Target, row_format: str) -> None:
    """Render synthetic scenes and locate them, in a throwaway library.

    \b
    Example:
      placeprint demo
    """
    from ..demo.scenes import scene_name, scene_position, write_scene

    say("These photos are synthetic: rendered views of an imaginary town. The pipeline that locates them is real.")
    say(f"The library gets two views each of {len(_KNOWN_PLACES)} places. Then it is asked about six new views.")
    with tempfile.TemporaryDirectory(prefix="placeprint-demo-") as scratch:
        folder = Path(scratch)
        for place in _KNOWN_PLACES:
            for view in (0, 1):
                write_scene(folder / "known" / scene_name(place) / f"{view}.jpg", place, view, geotagged=True)
        asked = [write_scene(folder / f"{place}.jpg", place, 2, geotagged=False) for place in _ASKED_PLACES]
        temporary = replace(target, db=str(folder / "library"))
        try:
            with temporary.open() as library, progress_bar() as progress:
                summary = library.add(folder / "known", place_from_folder=True, progress=progress)
                answers = list(library.locate_all(asked, progress=progress))
        finally:
            temporary.admin().stop()
    report_added(summary)
    rows = [
        answer.as_row()
        | {
            "shows": scene_name(place),
            "in_library": place in _KNOWN_PLACES,
            "error_m": answer.position and metres_between(answer.position, scene_position(place, 2)),
        }
        for place, answer in zip(_ASKED_PLACES, answers, strict=True)
    ]
    print_rows(rows, row_format, ("shows", "in_library", "status", "place", "confidence", "radius_m", "error_m"))
