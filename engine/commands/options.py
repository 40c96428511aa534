"""The options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ..core.answers import Search
from ..core.earth import Position
from ..core.options import Declared, options_of
from ..core.workers import Progress, no_progress
from .messages import progress_bar

if TYPE_CHECKING:
    from ..library.admin import Admin
    from ..library.library import Library

Command = Callable[..., Any]

ANSWER_COLUMNS = ("path", "status", "latitude", "longitude", "place", "confidence", "radius_m", "evidence", "reason")


@dataclass(frozen=True, kw_only=True)
class Target:
    """The library that the global options name."""

    db: str | None
    model: str | None

    def open(self, *, create: bool = True) -> Library:
        """The library, which is set up if it is new. Only for commands that can fill it."""
        from ..library.library import Library

        with progress_bar() as progress:
            return Library.open(self.db, model=self.model, create=create, progress=progress)

    def open_existing(self) -> Library:
        """The library, or a DatabaseError where there is none: a mistyped --db must not look like an empty library."""
        return self.open(create=False)

    def admin(self, progress: Progress = no_progress) -> Admin:
        from ..library.admin import Admin

        return Admin(self.db, progress)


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


def _click_option(declared: Declared) -> Callable[[Command], Command]:
    option, kind = declared.option, declared.kind
    if choices := get_args(kind):
        kind = click.Choice(choices)
    elif option.limits:
        kind = {int: click.IntRange, float: click.FloatRange}[kind](*option.limits)
    elif kind is Position:
        kind = _PositionType()
    return click.option(
        str(option.flag),
        declared.name,
        type=kind,
        default=declared.default,
        show_default=not choices,
        metavar=option.unit,
        help=option.help,
    )


_SEARCH_OPTIONS = {each.name: _click_option(each) for each in options_of(Search) if each.option.flag}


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

        decorated: Command = with_search
        for name in reversed(names):
            decorated = _SEARCH_OPTIONS[name](decorated)
        return decorated

    return decorate
