"""Edits XMP as bytes. Serialising a parsed tree would reformat the user's file, and undo could not restore it."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from ..photos.xmp import RDF, Node, Packet, Property

_RDF_ELEMENT = f'<rdf:RDF xmlns:rdf="{RDF[1:-1]}">\n</rdf:RDF>\n'.encode()
EMPTY_PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n<x:xmpmeta xmlns:x="adobe:ns:meta/">\n'.encode()
    + _RDF_ELEMENT
    + b'</x:xmpmeta>\n<?xpacket end="w"?>\n'
)

# These run only on XML that the parser has accepted.
_TAG = re.compile(rb"""<([^\s>/]*)(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_LINE_END = re.compile(rb"(?:\r?\n)?")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes = b""


def apply(data: bytes, edits: Iterable[Edit]) -> tuple[bytes, list[Edit]]:
    """The edited bytes, and the edits that turn them back."""
    edited, back, done = bytearray(), [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        edited += data[done:start]
        back.append(Edit(len(edited), len(edited) + len(text), data[start:end]))
        edited += text
        done = end
    return bytes(edited) + data[done:], back


def removals(data: bytes, packet: Packet, unwanted: Callable[[Property], bool]) -> list[Edit]:
    """Edits that take out properties, and each description that held nothing else."""
    edits = []
    for description in packet.descriptions:
        leaving = [each for each in description.properties if unwanted(each)]
        node = description.node
        if leaving and len(leaving) == len(description.properties) and b"<!--" not in data[node.start : node.close]:
            edits.append(Edit(node.start, _match(_LINE_END, data, _end(data, node)).end()))
        elif leaving:
            attributes = _attributes(data, node)
            edits += [
                _element(data, each) if each.attribute is None else attributes[each.attribute] for each in leaving
            ]
    return edits


def scaffolding(data: bytes, packet: Packet) -> list[Edit]:
    """Edits that give a blank or hollow file an `</rdf:RDF>` to write before."""
    if packet.root is None:
        return [Edit(0, len(data), EMPTY_PACKET)]
    node, content = (packet.rdf, b"") if packet.rdf else (packet.root, _RDF_ELEMENT)
    tag = _match(_TAG, data, node.start)
    if tag[0].endswith(b"/>"):
        return [Edit(tag.end() - 2, tag.end(), b">\n" + content + b"</" + tag[1] + b">")]
    return [Edit(node.close, node.close, content)] if content else []


def with_description(data: bytes, packet: Packet, namespaces: dict[str, str], properties: dict[str, str]) -> bytes:
    """Add one description. It declares its own prefixes and is ASCII, so it suits any file that it lands in."""
    if packet.rdf is None:
        raise ValueError("the packet needs scaffolding first")
    # XMP requires that all descriptions are about the same thing.
    about = next((each.about for each in packet.descriptions if each.about), "")
    declarations = {f"xmlns:{prefix}": name[1:-1] for prefix, name in {"rdf": RDF, **namespaces}.items()}
    attributes = {"rdf:about": about, **declarations, **properties}
    lines = "".join(f"\n  {name}={quoteattr(_NOT_XML.sub('?', value))}" for name, value in attributes.items())
    description = f"<rdf:Description{lines}/>\n".encode("ascii", "xmlcharrefreplace")
    return data[: packet.rdf.close] + description + data[packet.rdf.close :]


def _attributes(data: bytes, node: Node) -> list[Edit]:
    """The attributes as the parser counts them, without the namespace declarations."""
    edits, at = [], _match(_TAG, data, node.start).end(1)
    while attribute := _ATTRIBUTE.match(data, at):
        if attribute[1].partition(b":")[0] != b"xmlns":
            edits.append(Edit(*attribute.span()))
        at = attribute.end()
    return edits


def _element(data: bytes, element: Property) -> Edit:
    start = element.node.start
    while data[start - 1] in b" \t\r\n":
        start -= 1
    return Edit(start, _end(data, element.node))


def _end(data: bytes, node: Node) -> int:
    tag = _match(_TAG, data, node.start)
    return tag.end() if tag[0].endswith(b"/>") else data.index(b">", node.close) + 1


def _match(pattern: re.Pattern[bytes], data: bytes, at: int) -> re.Match[bytes]:
    match = pattern.match(data, at)
    if match is None:
        raise ValueError(f"no tag at byte {at}")
    return match
