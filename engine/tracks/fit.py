"""Garmin's FIT. Only the few fields that a track needs are unpacked, which a general decoder does far more slowly."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter
from struct import Struct

from .points import UNKNOWN, CutShortError, DamageError, Points

_EPOCH = datetime(1989, 12, 31, tzinfo=UTC).timestamp()
_DEGREES_A_SEMICIRCLE = 180 / 2**31
_HEADER_BYTES = 12
_CHECKSUM_BYTES = 2

# The numbers of the FIT profile. A field is its number and its type in `struct`.
_RECORD, _EVENT, _CORRELATION = 20, 21, 162
_TIMESTAMP = 253, "I"
_FIELDS = {
    _RECORD: (_TIMESTAMP, (0, "i"), (1, "i"), (31, "B")),  # latitude, longitude, accuracy in metres
    _EVENT: (_TIMESTAMP, (0, "B"), (1, "B"), (3, "I")),  # event, its type, its trigger
    _CORRELATION: (_TIMESTAMP, (1, "I")),  # the seconds since power-on at that time
}
_NO_TIME, _NO_ANGLE, _NO_ACCURACY = 0xFFFFFFFF, 0x7FFFFFFF, 0xFF
# A smaller timestamp counts from power-on, as in Garmin's action cameras.
_FIRST_DATE = 0x10000000
_TIMER, _STOPS, _AUTOMATIC = 0, frozenset({1, 4, 8, 9}), 1
_SIZES = {"B": 1, "i": 4, "I": 4}

_COMPRESSED_TIME, _DEFINITION, _DEVELOPER_FIELDS = 0x80, 0x40, 0x20


def is_fit(head: bytes) -> bool:
    return head[8:12] == b".FIT"


def read_fit(chunks: Iterator[bytes], points: Points) -> None:
    source = _Source(chunks)
    # Several files may be chained.
    while source.has(_HEADER_BYTES) and is_fit(header := source.take(_HEADER_BYTES)):
        source.take(max(0, header[0] - _HEADER_BYTES))
        # The size is filled in when recording ends, so it is 0 after a loss of power.
        size = int.from_bytes(header[4:8], "little")
        _read_messages(source, source.taken + size if size else float("inf"), points)
        source.take(_CHECKSUM_BYTES)
        points.interrupt()


class _Source:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._held = b""
        self._at = 0
        self.taken = 0

    def has(self, count: int) -> bool:
        while len(self._held) - self._at < count:
            if not (chunk := next(self._chunks, b"")):
                return False
            self._held, self._at = self._held[self._at :] + chunk, 0
        return True

    def take(self, count: int) -> bytes:
        if self._at + count > len(self._held) and not self.has(count):
            raise CutShortError
        self._at += count
        self.taken += count
        return self._held[self._at - count : self._at]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Layout:
    message: int
    struct: Struct
    # From the unpacked values and a None after them, picks the four fields. One that is absent is that None.
    pick: itemgetter[tuple[int, ...]]


def _read_layout(source: _Source, header: int) -> _Layout:
    _, big_endian, *message, count = source.take(5)
    if big_endian > 1:
        raise _damage(source)
    number = int.from_bytes(message, "big" if big_endian else "little")
    wanted = dict(_FIELDS.get(number, [_TIMESTAMP]))
    codes, found = [">" if big_endian else "<"], []
    fields = source.take(3 * count)
    for field, size in zip(fields[::3], fields[1::3], strict=True):
        if field in wanted and size == _SIZES[wanted[field]]:
            found.append(field)
            codes.append(wanted[field])
        else:
            codes.append(f"{size}x")
    if header & _DEVELOPER_FIELDS:
        codes.append(f"{sum(source.take(3 * source.take(1)[0])[1::3])}x")
    places = [found.index(field) if field in found else -1 for field in wanted]
    return _Layout(message=number, struct=Struct("".join(codes)), pick=itemgetter(*[*places, -1, -1, -1][:4]))


def _read_messages(source: _Source, end: float, points: Points) -> None:
    layouts: dict[int, _Layout] = {}
    clock = power_on = 0
    start = len(points.seconds)
    while source.taken < end:
        header = source.take(1)[0]
        compressed = header & _COMPRESSED_TIME
        if not compressed and header & _DEFINITION:
            layouts[header & 0xF] = _read_layout(source, header)
            continue
        if not (layout := layouts.get(header >> 5 & 3 if compressed else header & 0xF)):
            raise _damage(source)
        stamp, first, second, third = layout.pick((*layout.struct.unpack(source.take(layout.struct.size)), None))
        if compressed:
            # The header holds the time's last five bits.
            stamp = clock + (header - clock) % 32
        if stamp is None or stamp == _NO_TIME:
            continue
        clock = stamp
        if layout.message == _RECORD and first not in (None, _NO_ANGLE) and second not in (None, _NO_ANGLE):
            error_m = UNKNOWN if third in (None, _NO_ACCURACY) else third
            seconds = _EPOCH + stamp + (power_on if stamp < _FIRST_DATE else 0)
            points.add(seconds, first * _DEGREES_A_SEMICIRCLE, second * _DEGREES_A_SEMICIRCLE, error_m)
        elif layout.message == _CORRELATION and not power_on and first is not None and first < _FIRST_DATE <= stamp:
            power_on = stamp - first
            for earlier in range(start, len(points.seconds)):
                if points.seconds[earlier] < _EPOCH + _FIRST_DATE:
                    points.seconds[earlier] += power_on
        # A timer that pauses by itself starts again at the first move, so nothing is missed.
        elif layout.message == _EVENT and first == _TIMER and second in _STOPS and third != _AUTOMATIC:
            points.interrupt()


def _damage(source: _Source) -> DamageError:
    return DamageError(f"the FIT file is damaged at byte {source.taken:,}")
