"""Locates the photos among files, folders and manifests, so that one bad file does not stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..core.answers import Answer
from ..core.errors import PhotoError
from ..core.workers import Progress, in_parallel
from ..photos.discover import Failed, Found, Outcome, PassedOver, absolute, discover


def locate_each(
    paths: Iterable[Path], locate: Callable[[Path], Answer], progress: Progress, threads: int | None = None
) -> Iterator[Answer]:
    """A track inside a folder is passed over. One that is asked about by name gets an error."""
    paths = list(paths)
    named = set(map(absolute, paths))
    files = [each for each in discover(paths) if not isinstance(each, PassedOver) or _is_asked_about(each, named)]

    def answer_for(file: Outcome) -> Answer:
        try:
            if isinstance(file, Found):
                return locate(file.path)
            raise PhotoError(file.reason if isinstance(file, Failed) else f"a {file.reason} cannot be located")
        except PhotoError as error:
            return Answer(path=str(file.path), status="error", reason=str(error))

    for done, answer in enumerate(in_parallel(answer_for, files, threads), start=1):
        progress("Locating", done, len(files))
        yield answer


def _is_asked_about(file: PassedOver, named: set[Path]) -> bool:
    return file.path in named and not file.path.is_dir()
