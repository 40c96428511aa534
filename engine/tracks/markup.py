"""Streams XML to a format's handlers, and keeps none of it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile
from xml.parsers import expat

from ..core.errors import LimitError, PhotoError
from .points import CutShortError, DamageError
from .unpacking import MAX_ITEM_BYTES, item_too_large

MAX_DEPTH = 100
MAX_NAMES = 10_000

# Loggers leave a name's & unescaped, and a card that lost power is padded with zeros.
_BARE_AMPERSAND = re.compile(r"&(?!#)")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")

type Attributes = dict[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Element:
    """What to do at an element's start, with its text, and at its end."""

    start: Callable[[Attributes], None] | None = None
    text: Callable[[str], None] | None = None
    end: Callable[[], None] | None = None
    # It counts only directly inside one of these, if any are given.
    within: frozenset[str] = field(default=frozenset())


# By name in lower case and without a prefix, since real files get their namespaces wrong in every way.
type Elements = Mapping[str, Element]


def read_markup(texts: Iterable[str], elements_of: Callable[[str], Elements]) -> None:
    """`elements_of` is given the root's name."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    elements: Elements = {}
    known: dict[str, tuple[str, Element | None]] = {}
    other = ("", None)
    opened: list[tuple[str, Element | None]] = [other]
    pieces: list[str] = []

    def learn(name: str) -> tuple[str, Element | None]:
        nonlocal elements
        local = name.rpartition(":")[2].lower()
        if not known:
            elements = elements_of(local)
        known[name] = local, elements.get(local)
        return known[name]

    def start(name: str, attributes: Attributes) -> None:
        entry = known.get(name) or learn(name)
        if element := entry[1]:
            if element.within and opened[-1][0] not in element.within:
                entry = other
            elif element.text:
                pieces.clear()
                parser.CharacterDataHandler = pieces.append
            elif element.start:
                element.start(attributes)
        opened.append(entry)

    def end(_: str) -> None:
        if element := opened.pop()[1]:
            if element.text:
                parser.CharacterDataHandler = None
                element.text("".join(pieces))
                pieces.clear()
            elif element.end:
                element.end()

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, _refuse_entity
    fed = 0
    try:
        for text in dropwhile(str.isspace, texts):
            # Strava puts spaces before the declaration.
            chunk = _CONTROL.sub("", _BARE_AMPERSAND.sub(" ", text if fed else text.lstrip())).encode()
            parser.Parse(chunk)
            fed += len(chunk)
            if max(fed - parser.CurrentByteIndex, sum(map(len, pieces))) > MAX_ITEM_BYTES:
                raise item_too_large()
            if len(opened) > MAX_DEPTH or len(parser.intern or ()) > MAX_NAMES:
                raise LimitError(f"the XML is beyond the limit of {MAX_DEPTH} levels or {MAX_NAMES:,} different names")
    except expat.ExpatError as error:
        raise DamageError(f"the XML is damaged at line {error.lineno}: {expat.ErrorString(error.code)}") from error
    try:
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise CutShortError from error


def _refuse_entity(*_: object) -> None:
    raise PhotoError("the XML declares entities, which no track needs")
