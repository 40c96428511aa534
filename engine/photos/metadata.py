"""The metadata inside a photo, raw file or video, read without decoding its pixels."""

import io
from typing import BinaryIO

from ..core.errors import PhotoError
from .claim import Claim, merged
from .exif_claims import exif_claim
from .formats import RAW, VIDEO, format_of, open_with_parts, reading_as
from .raw import raw_metadata
from .video.metadata import video_metadata
from .xmp import parse_packet, xmp_claim


def embedded_claims(file: BinaryIO) -> tuple[Claim, Claim]:
    """What the EXIF, or a video's own tags, say, and what the XMP says. Raises PhotoError if the file is no picture."""
    name = format_of(file)
    if name in (RAW, VIDEO):
        with reading_as(name):
            claims, packets = (raw_metadata if name == RAW else video_metadata)(file)
    else:
        with open_with_parts(file) as opened:
            blocks = [file] if name == "TIFF" else [io.BytesIO(block) for block in opened.parts.exif]
            claims, packets = [*map(exif_claim, blocks)], opened.parts.xmp
    return merged(claims), merged([*map(_xmp_claim, packets)])


def _xmp_claim(packet: bytes) -> Claim:
    try:
        return xmp_claim(parse_packet(packet))
    except PhotoError as error:
        return Claim(problem=str(error) if b"gpsl" in packet.lower() else None)
