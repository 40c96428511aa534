"""Reads chosen tags from an EXIF block or a TIFF file.

Pillow drops tags whose values overlap, as some cameras' do. Here a damaged tag costs no other tag its value.
"""

import io
import struct
from collections.abc import Collection
from typing import BinaryIO

TIFF_HEADS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# Text and undefined bytes, or numbers. 0/0 is NaN, and any other division by zero is infinite.
Value = bytes | tuple[float, ...]

_BYTE_TYPES = {1, 2, 7, 129}
_NUMBER_TYPES = {3: "H", 4: "L", 5: "LL", 6: "b", 8: "h", 9: "l", 10: "ll", 11: "f", 12: "d", 13: "L", 16: "Q", 18: "Q"}
_MOST_ENTRIES = 4096
_MOST_BYTES = 1024
_MOST_NUMBERS = 3


class Exif:
    """Raises ValueError if the header is damaged. A directory that a program has cut off is empty."""

    def __init__(self, file: BinaryIO, header: bytes | None = None) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        head = (header or self._read(0, 16)).ljust(16, b"\0")
        if not head.startswith(TIFF_HEADS):
            raise ValueError("it has no TIFF header")
        self._order = "<" if head.startswith(b"II") else ">"
        big = b"+" in head[:4]
        self._count = struct.Struct(self._order + ("Q" if big else "H"))
        self._pointer = struct.Struct(self._order + ("Q" if big else "L"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if big else "HHL4s"))
        self._first: int = self._pointer.unpack_from(head, self._pointer.size)[0]

    def main(self, tags: Collection[int]) -> dict[int, Value]:
        return self._directory(self._first, tags)

    def below(self, pointer_tag: int, tags: Collection[int]) -> dict[int, Value]:
        """From the directory that a tag of the main one points to, if any does."""
        at = self._start_of(pointer_tag)
        return self._directory(at, tags) if at else {}

    def span(self, tag: int, *, below: int | None = None) -> range:
        """Where a long run of bytes lies in the file. Empty if the tag is absent."""
        at = self._first if below is None else self._start_of(below)
        for found, kind, count, field in self._entries(at) if at else ():
            if found == tag and kind in _BYTE_TYPES and count > len(field):
                return range(self._size)[self._pointer.unpack(field)[0] :][:count]
        return range(0)

    def main_without(self, tags: Collection[int]) -> tuple[int, bytes]:
        """Where the main directory starts, and the bytes to lay over it to leave out these tags and further pages."""
        kept = [self._entry.pack(*entry) for entry in self._entries(self._first) if entry[0] not in tags]
        return self._first, self._count.pack(len(kept)) + b"".join(kept) + self._pointer.pack(0)

    def _start_of(self, pointer_tag: int) -> int:
        pointer = self.main({pointer_tag}).get(pointer_tag)
        return pointer[0] if pointer and isinstance(pointer[0], int) else 0

    def _entries(self, at: int) -> list[tuple[int, int, int, bytes]]:
        """Each one's tag, type, count, and value or offset."""
        head = self._read(at, self._count.size)
        if len(head) < self._count.size:
            return []
        table = self._file.read(min(self._count.unpack(head)[0], _MOST_ENTRIES) * self._entry.size)
        return list(self._entry.iter_unpack(table[: len(table) - len(table) % self._entry.size]))

    def _directory(self, at: int, tags: Collection[int]) -> dict[int, Value]:
        values: dict[int, Value] = {}
        for tag, kind, count, field in self._entries(at):
            if tag in tags and tag not in values and (value := self._value(kind, count, field)):
                values[tag] = value
        return values

    def _value(self, kind: int, count: int, field: bytes) -> Value | None:
        if kind in _BYTE_TYPES:
            return self._data(field, count, _MOST_BYTES)
        if kind not in _NUMBER_TYPES:
            return None
        size = struct.calcsize(self._order + _NUMBER_TYPES[kind])
        return values_of(self._data(field, count * size, _MOST_NUMBERS * size), kind, self._order)

    def _data(self, field: bytes, size: int, most: int) -> bytes:
        """Empty if it is cut short, since degrees without their minutes would be a wrong position."""
        if size <= len(field):
            return field[: min(size, most)]
        data = self._read(self._pointer.unpack(field)[0], min(size, most))
        return data if len(data) == min(size, most) else b""

    def _read(self, at: int, size: int) -> bytes:
        self._file.seek(at if 0 <= at < self._size else self._size)
        return self._file.read(size)


def values_of(data: bytes, kind: int, order: str) -> Value:
    """Data of one of TIFF's types, in the byte order `<` or `>`."""
    if kind not in _NUMBER_TYPES:
        return data
    numbers = struct.iter_unpack(order + _NUMBER_TYPES[kind], data)
    return tuple(_quotient(*parts) if len(parts) == 2 else parts[0] for parts in numbers)


def _quotient(numerator: int, denominator: int) -> float:
    return numerator / denominator if denominator else numerator * float("inf")
