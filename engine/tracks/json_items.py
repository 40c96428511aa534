"""Streams the items of a JSON document's outermost lists, each through the standard decoder."""

import json
import re
from collections.abc import Iterable, Iterator

from ..core.errors import LimitError
from .points import CutShortError, DamageError
from .unpacking import MAX_ITEM_BYTES, item_too_large

# Commas too, since people who cut a history down by hand leave one too many.
_BETWEEN = re.compile(r"[\s,:\x00]*")
# Text that stops inside a number, a word or an escape fails this near its end.
_LONGEST_TOKEN = 32


def json_items(texts: Iterable[str]) -> Iterator[object]:
    """The items of a list, or of the lists that are the values of an object."""
    stream = _Stream(iter(texts))
    if not stream.take("{"):
        yield from stream.items()
        return
    while not stream.take("}"):
        stream.value()
        yield from stream.items()


class _Stream:
    def __init__(self, texts: Iterator[str]) -> None:
        self._texts = texts
        self._text = ""
        self._at = 0
        self._lines = 1
        self._decode = json.JSONDecoder(strict=False).raw_decode

    def items(self) -> Iterator[object]:
        """Those of the next value, if it is a list."""
        if not self.take("["):
            self.value()
            return
        while not self.take("]"):
            yield self.value()

    def take(self, mark: str) -> bool:
        """Goes to the next token, and past it if it is this one."""
        while (between := _BETWEEN.match(self._text, self._at)) and between.end() == len(self._text):
            self._at = len(self._text)
            self._read_more()
        self._at = between.end() if between else self._at
        found = self._text[self._at] == mark
        self._at += found
        return found

    def value(self) -> object:
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                rest = self._text[error.pos :].rstrip("\x00")
                if len(rest) > _LONGEST_TOKEN and not error.msg.startswith("Unterminated string"):
                    line = self._lines + error.lineno - 1
                    raise DamageError(f"the JSON is damaged at line {line}: {error.msg.lower()}") from error
            except (RecursionError, ValueError) as error:
                raise LimitError("the JSON is nested too deeply, or has a number of thousands of digits") from error
            else:
                # A number may go on in the next chunk.
                if not isinstance(value, int | float) or self._text[end : end + 1] not in ("", ".", "e", "E"):
                    self._at = end
                    return value
            self._read_more()

    def _read_more(self) -> None:
        """Doubles what is held of an unfinished value, so that decoding it anew costs no more than twice in all."""
        self._lines += self._text.count("\n", 0, self._at)
        held = self._text[self._at :]
        if len(held) > MAX_ITEM_BYTES:
            raise item_too_large()
        pieces, size = [], 0
        try:
            while size <= min(len(held), MAX_ITEM_BYTES - len(held)) and (text := next(self._texts, None)):
                pieces.append(text)
                size += len(text)
        except CutShortError:
            pass  # What was unpacked before the cut is decoded first.
        if not size:
            raise CutShortError
        self._text, self._at = "".join([held, *pieces]), 0
