"""The files that a user names for a command to write: reports, tables and drawings."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO

from ..core import safe_writer
from . import names


@dataclass(frozen=True, kw_only=True)
class Output:
    """One kind of output. It replaces an empty file or an earlier one of its kind, and nothing else."""

    recognise: safe_writer.Recogniser
    is_picture: bool = False

    def check(self, path: Path) -> Path:
        """The file that would be written, with links followed. Raises WriteError if it must not or cannot be."""
        real = Path(os.path.realpath(path))
        if package := names.library_package(real):
            raise safe_writer.WriteError(f"cannot write {path}: {package.name} is another program's library")
        suffixes = {path.suffix.lower(), real.suffix.lower()}
        if not self.is_picture and suffixes & (names.MEDIA_SUFFIXES | names.SIDECAR_SUFFIXES):
            raise safe_writer.WriteError(f"cannot write {path}: that is the name of a photo, video or sidecar")
        return safe_writer.check_destination(path, replaces=self._replaces)

    @contextmanager
    def open(self, path: Path, *, photos: Iterable[str | Path]) -> Iterator[BinaryIO]:
        """`photos` are all that it shows or tells of. Nobody can read it who cannot read each of them."""
        self.check(path)
        with safe_writer.new_file(path, replaces=self._replaces, sources=map(Path, photos)) as file:
            yield file

    @contextmanager
    def open_text(self, path: Path, *, photos: Iterable[str | Path], errors: str) -> Iterator[TextIO]:
        with self.open(path, photos=photos) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", errors=errors, newline="")
            try:
                yield text
            finally:
                text.detach()

    def _replaces(self, file: BinaryIO) -> bool:
        # Scripts make an empty file first, with mktemp.
        return os.fstat(file.fileno()).st_size == 0 or self.recognise(file)
