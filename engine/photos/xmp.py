"""Reads an XMP packet's top-level properties, noting where each stands so that it can be edited in place."""

import math
import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import ParseError

from defusedxml.common import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from ..core.earth import Position
from ..core.errors import LimitError, PhotoError
from .claim import Claim, camera_name, first_timed, stated_error, time_claim
from .coordinates import Axis, parse_degrees, parse_number, position_of
from .files import MAX_SIDECAR_BYTES, MB
from .fix import Fix

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
EXIF = "{http://ns.adobe.com/exif/1.0/}"
EXIF_EX = "{http://cipa.jp/exif/1.0/}"
PLACEPRINT = "{urn:placeprint:xmp:1.0/}"
_TIFF = "{http://ns.adobe.com/tiff/1.0/}"
_AUX = "{http://ns.adobe.com/exif/1.0/aux/}"
_DJI = "{http://www.dji.com/drone-dji/1.0/}"
_LOCATION_CREATED = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}LocationCreated"
_XML = "{http://www.w3.org/XML/1998/namespace}"
_TIMES = (
    EXIF + "DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)
_ERRORS = (
    EXIF + "GPSHPositioningError",
    EXIF_EX + "GPSHPositioningError",
    "{http://pix4d.com/camera/1.0/}GPSXYAccuracy",
    "{http://pix4d.com/camera/1.0}GPSXYAccuracy",
)

# Parsed XML takes up to 80 times its size. Real packets are large through a few long values or one long list.
MAX_TAGS = 1_000_000
MAX_ATTRIBUTES = 100_000
MAX_PROPERTIES = 10_000
MAX_DEPTH = 100
# The parser copies a namespace's name into every name that uses it.
_LONG_NAMESPACE = re.compile(rb"""xmlns(?:[^=<>]{300}|[^=<>]{0,299}+=\s*+(?:"[^"]{300}|'[^']{300}))""")
_BLANK = re.compile(rb"(?:\xef\xbb\xbf)?\s*")


@dataclass(kw_only=True)
class Node:
    """An element: the byte offsets of its start tag and of its end tag."""

    start: int
    close: int = 0


@dataclass(frozen=True, kw_only=True)
class Property:
    name: str  # {namespace}Name
    value: str
    node: Node  # its own element, or the rdf:Description that has it as an attribute
    attribute: int | None = None  # its index among that element's attributes


@dataclass(kw_only=True)
class Description:
    node: Node
    about: str
    properties: list[Property] = field(default_factory=list)


@dataclass(kw_only=True)
class Packet:
    root: Node | None = None  # None in a blank file
    rdf: Node | None = None
    descriptions: list[Description] = field(default_factory=list)
    location_created: list[Property] = field(default_factory=list)  # the fields of IPTC's place of the camera

    def created_at(self) -> Packet:
        return Packet(descriptions=[Description(node=Node(start=0), about="", properties=self.location_created)])

    def values(self, *names: str) -> list[str]:
        """The distinct values, other than blank, of the properties of these names, in the order of the names."""
        found = (
            each.value
            for name in names
            for description in self.descriptions
            for each in description.properties
            if each.name == name and each.value
        )
        return list(dict.fromkeys(found))

    def first(self, *names: str) -> str:
        return next(iter(self.values(*names)), "")


def parse_packet(data: bytes) -> Packet:
    if len(data) > MAX_SIDECAR_BYTES:
        raise LimitError(f"the XMP is larger than the limit of {MAX_SIDECAR_BYTES // MB} MB")
    # XML allows nothing before its declaration and no NUL, yet writers leave blank lines and padding.
    skipped = blank.end() if (blank := _BLANK.match(data)) else 0
    body = data[skipped:] if is_wide(data) else data[skipped:].rstrip(b"\0 \t\r\n")
    if not body:
        return Packet()
    _check_size(body.replace(b"\0", b""))
    try:
        return _Builder(skipped).build(body)
    except DefusedXmlException as error:
        raise PhotoError("XMP may not have a document type or entities") from error
    except (ParseError, LookupError, ValueError) as error:
        raise PhotoError(f"not valid XML: {error}") from error


def _check_size(body: bytes) -> None:
    """Before parsing, since the parser reads all of a tag before it reports any of it."""
    _check_limit(body.count(b"<"), MAX_TAGS, "tags")
    _check_limit(body.count(b"="), MAX_ATTRIBUTES, "attributes")
    if _LONG_NAMESPACE.search(body):
        raise LimitError("the XMP has a namespace beyond the limit of 300 characters")


def _check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"the XMP has more than the limit of {limit:,} {what}")


def is_wide(data: bytes) -> bool:
    """Whether the XML is in UTF-16."""
    return data.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<"))


def xmp_claim(packet: Packet) -> Claim:
    position = problem = None
    try:
        position = _position(packet) or _position(packet.created_at()) or _makers_position(packet)
    except ValueError as error:
        problem = str(error)
    serial = packet.first(EXIF_EX + "BodySerialNumber", _AUX + "SerialNumber")
    method = packet.values(EXIF + "GPSProcessingMethod")
    stamp = " ".join(packet.values(EXIF + "GPSDateStamp", EXIF + "GPSTimeStamp", EXIF + "GPSDateTime"))
    return Claim(
        position=position,
        error_m=stated_error(_error(packet), parse_number(packet.first(EXIF + "GPSDOP")), "".join(method)),
        fix=Fix.of(stamp, packet.first(EXIF + "GPSMapDatum"), serial),
        problem=problem,
        marks=(*method, *packet.values(PLACEPRINT + "Estimates")),
        camera=camera_name(packet.first(_TIFF + "Make"), packet.first(_TIFF + "Model"), serial),
    ).with_time(first_timed(map(time_claim, packet.values(*_TIMES))))


def _position(packet: Packet) -> Position | None:
    # A minus on either coordinate shows that the writer gives hemispheres as signs.
    uses_signs = any(text.startswith("-") for text in packet.values(EXIF + "GPSLatitude", EXIF + "GPSLongitude"))

    def degrees(axis: Axis) -> float | None:
        name = f"{EXIF}GPS{axis.title()}"
        return _degrees(packet.values(name), axis, packet.first(name + "Ref"), uses_signs=uses_signs)

    return position_of(degrees("latitude"), degrees("longitude"))


def _makers_position(packet: Packet) -> Position | None:
    """Drones write signed decimals under their maker's namespace, and DJI's misspell the longitude."""
    names = [each.name for description in packet.descriptions for each in description.properties]
    latitudes, longitudes = (
        packet.values(*{name for name in names if not name.startswith(EXIF) and name.lower().endswith(endings)})
        or packet.values(_DJI + plain)
        for endings, plain in (("}gpslatitude", "Latitude"), (("}gpslongitude", "}gpslongtitude"), "Longitude"))
    )
    return position_of(_degrees(latitudes, "latitude"), _degrees(longitudes, "longitude"))


def _degrees(texts: list[str], axis: Axis, hemisphere: str = "", *, uses_signs: bool = True) -> float | None:
    readings = {parse_degrees(text, axis, hemisphere, plain_is_positive=uses_signs) for text in texts}
    if len(readings) > 1:
        raise ValueError(f"there are {len(readings)} different {axis}s")
    return readings.pop() if readings else None


def _error(packet: Packet) -> float | None:
    deviations = (parse_number(packet.first(_DJI + name)) or 0.0 for name in ("RtkStdLat", "RtkStdLon"))
    return parse_number(packet.first(*_ERRORS)) or math.hypot(*deviations)


class _Builder:
    """The XML parser's target. Most nested positions, such as that of a place shown, are not the camera's."""

    def __init__(self, offset: int) -> None:
        self._parser = DefusedXMLParser(target=self, forbid_dtd=True)
        self._offset = offset
        self._packet = Packet()
        self._open: list[Node] = []
        self._rdf_depth: int | None = None
        self._text: list[str] = []
        self._names: set[str] = set()
        self._properties = 0
        self._in_location = False

    def build(self, body: bytes) -> Packet:
        self._parser.feed(body)
        self._parser.close()
        return self._packet

    def start(self, name: str, attributes: dict[str, str]) -> None:
        node = Node(start=self._here())
        if not self._open:
            if name != RDF + "RDF" and not name.endswith(("}xmpmeta", "}xapmeta")):
                raise PhotoError("the XML is not XMP")
            self._packet.root = node
        self._open.append(node)
        self._count(name, attributes)
        if name == RDF + "RDF" and self._rdf_depth is None:
            self._packet.rdf, self._rdf_depth = node, len(self._open)
        elif self._level() == 1:
            properties = [
                Property(name=key, value=value.strip(), node=node, attribute=index)
                for index, (key, value) in enumerate(attributes.items())
                if key.startswith("{") and not key.startswith((RDF, _XML))
            ]
            about = attributes.get(RDF + "about", attributes.get("about", ""))
            self._packet.descriptions.append(Description(node=node, about=about, properties=properties))
        elif self._level() == 2:
            self._text = [attributes.get(RDF + "value", "")]
            self._in_location = name == _LOCATION_CREATED
        if self._in_location:
            self._text = []
            self._packet.location_created += (
                Property(name=key, value=value.strip(), node=node) for key, value in attributes.items()
            )

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, name: str) -> None:
        level = self._level()
        node = self._open.pop()
        node.close = self._here()
        if level == 0:
            self._rdf_depth = None
        elif level == 2:
            value = "".join(self._text).strip()
            self._packet.descriptions[-1].properties.append(Property(name=name, value=value, node=node))
            self._in_location = False
        elif self._in_location:
            self._packet.location_created.append(Property(name=name, value="".join(self._text).strip(), node=node))

    def _count(self, name: str, attributes: dict[str, str]) -> None:
        self._names.update([name], attributes)
        self._properties += 1 + len(attributes) if self._in_location or self._level() in (1, 2) else 0
        _check_limit(max(self._properties, len(self._names)), MAX_PROPERTIES, "properties")
        _check_limit(len(self._open), MAX_DEPTH, "levels")

    def _level(self) -> int | None:
        """0 in rdf:RDF, 1 in a description, 2 in a property."""
        return None if self._rdf_depth is None else len(self._open) - self._rdf_depth

    def _here(self) -> int:
        return self._offset + int(self._parser.parser.CurrentByteIndex)
