"""Stores the photos' codes, and checks them against their features."""

import struct
from collections.abc import Collection, Sequence
from itertools import batched

from ..index.vlad import CODE_BITS, Codebook
from .features import load_appearances
from .transactions import Connection, copy_rows, integers

# PostgreSQL's binary form of a bit string: its length, then its bytes.
_HEADER = struct.pack(">i", CODE_BITS)
# Another processor's rounding flips the few signs that lie at zero.
_ROUNDED_BITS = CODE_BITS // 100
_PHOTOS_AT_ONCE = 500


def store_codes(connection: Connection, photo_ids: Collection[int], codebook: Codebook) -> None:
    rows = [(photo_id, _HEADER + code) for photo_id, code in _encoded(connection, photo_ids, codebook).items()]
    copy_rows(connection, "codes", {"photo_id": "int4", "code": "bytea"}, sorted(rows))


def wrong_codes(connection: Connection, photo_ids: Sequence[int], codebook: Codebook) -> list[int]:
    """The photos whose code is missing, or is not what their features give."""
    wrong = []
    for batch in batched(photo_ids, _PHOTOS_AT_ONCE, strict=False):
        query = "SELECT photo_id, bit_send(code) FROM placeprint.codes WHERE photo_id = ANY(%s::integer[])"
        stored: dict[int, bytes] = dict(connection.execute(query, [integers(batch)], binary=True).fetchall())
        for photo_id, code in _encoded(connection, batch, codebook).items():
            differing = int.from_bytes(stored.get(photo_id, b"")) ^ int.from_bytes(_HEADER + code)
            if differing.bit_count() > _ROUNDED_BITS:
                wrong.append(photo_id)
    return sorted(wrong)


def _encoded(connection: Connection, photo_ids: Collection[int], codebook: Codebook) -> dict[int, bytes]:
    appearances = load_appearances(connection, photo_ids)
    # Popping frees each photo's unpacked patches as soon as it is done.
    return {photo_id: codebook.encode(appearances.pop(photo_id)) for photo_id in list(appearances)}
