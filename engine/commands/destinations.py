"""The type of an option that names a file to write."""

from pathlib import Path
from typing import Any

import click


class Destination(click.Path):
    """Click takes whatever follows an option as its value, so `--report --write` would make a file named --write."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(path_type=Path, readable=False)
        self._suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value.startswith("-"):
            self.fail(f"it needs a file's name, and {value} looks like an option. For that name, write ./{value}")
        if self._suffixes and Path(value).suffix.lower() not in self._suffixes:
            self.fail(f"the name must end in {' or '.join(self._suffixes)}")
        return super().convert(value, param, ctx)
