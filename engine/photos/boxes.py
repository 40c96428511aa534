"""Walks the boxes of MP4, MOV, CR3 and JPEG XL files by their headers, reading no more than is asked for."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from .files import MAX_SIDECAR_BYTES

XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")

_MOST_BOXES = 10_000


@dataclass(frozen=True)
class Box:
    file: BinaryIO
    kind: bytes  # four letters, or the 16 bytes of a `uuid` box
    body: range

    @classmethod
    def whole(cls, file: BinaryIO) -> Box:
        return cls(file, b"", range(file.seek(0, io.SEEK_END)))

    def read(self, most: int = MAX_SIDECAR_BYTES + 1) -> bytes:
        self.file.seek(self.body.start)
        return self.file.read(min(len(self.body), most))

    def after(self, size: int) -> Box:
        return Box(self.file, self.kind, self.body[size:])

    def children(self) -> Iterator[Box]:
        """A box that claims more room than its parent has is cut to fit, and a damaged one ends the list."""
        rest = self
        for _ in range(_MOST_BOXES):
            head = rest.read(32)
            size, kind, start = int.from_bytes(head[:4]), head[4:8], 8
            if size == 1:
                size, start = int.from_bytes(head[8:16]), 16
            if kind == b"uuid":
                kind, start = head[start : start + 16], start + 16
            size = size or len(rest.body)
            # The fragments of a movie come after all that describes it.
            if min(size, len(head)) < start or kind == b"moof":
                return
            yield Box(self.file, kind, rest.body[start:size])
            rest = rest.after(size)

    def all(self, *path: bytes) -> Iterator[Box]:
        for child in self.children():
            if child.kind == path[0]:
                yield from child.all(*path[1:]) if path[1:] else [child]

    def first(self, *path: bytes) -> Box:
        """An empty box if there is none."""
        return next(self.all(*path), Box(self.file, path[-1], range(0)))
