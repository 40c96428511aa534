"""The options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ..core.answers import MIN_CONFIDENCE, Distance, Method, Search
from ..core.earth import Position
from .messages import progress_bar

if TYPE_CHECKING:
    from ..library.library import Library

Command = Callable[..., Any]

ANSWER_COLUMNS = ("path", "status", "latitude", "longitude", "place", "confidence", "radius_m", "evidence", "reason")


@dataclass(frozen=True, kw_only=True)
class Target:
    """The library that the global options name."""

    db: str | None
    model: str | None

    def open(self) -> "Library":
        """The library, which is set up if it is new. Only for commands that can fill it."""
        from ..library.library import Library

        with progress_bar() as progress:
            return Library.open(self.db, model=self.model, progress=progress)

    def open_existing(self) -> "Library":
        """The library, or a DatabaseError where there is none: a mistyped --db must not look like an empty library."""
        from ..store.connection import Database

        with Database.open(self.db, create=False):
            return self.open()


class _PositionType(click.ParamType[Position]):
    name = "LAT,LON"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Position:
        try:
            return Position.parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


# A path that is missing or unreadable is reported with the batch's other failures, so click must not check it.
paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)

_SEARCH_OPTIONS = {
    "method": click.option(
        "--method",
        type=click.Choice(get_args(Method)),
        default="default",
        help="sen and mvss are the two papers' methods, which are far less accurate.",
    ),
    "min_confidence": click.option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        help=f"Answer unknown below this. Default: {MIN_CONFIDENCE}, or 0 for sen and mvss.",
    ),
    "near": click.option("--near", type=_PositionType(), help="Search only round this position. Needs --within."),
    "within_km": click.option("--within", "within_km", type=float, metavar="KM", help="How far from --near."),
    "k": click.option(
        "--k", type=click.IntRange(1, 1000), default=50, show_default=True, help="sen: matches that vote."
    ),
    "distance": click.option(
        "--distance", type=click.Choice(get_args(Distance)), default="mvss", help="mvss: how histograms are compared."
    ),
}


def search_options(*names: str) -> Callable[[Command], Command]:
    """Add the named search options, or all of them, and pass them to the command as one `search`."""
    names = names or tuple(_SEARCH_OPTIONS)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_search(*arguments: Any, **options: Any) -> Any:
            try:
                search = Search(**{name: options.pop(name) for name in names})
            except ValueError as error:
                raise click.UsageError(str(error)) from error
            return command(*arguments, search=search, **options)

        return functools.reduce(lambda wrapped, name: _SEARCH_OPTIONS[name](wrapped), reversed(names), with_search)

    return decorate
