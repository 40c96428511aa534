"""Raw files: their own metadata, and the preview that the camera put inside."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, BinaryIO

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import Base

from ..core.errors import PhotoError
from .boxes import CANON_UUID, XMP_UUID, Box
from .claim import Claim, camera_name, time_claim
from .containers import Parts, joined, jpeg_parts
from .deferred import Deferred
from .exif import TIFF_HEADS, Exif
from .exif_claims import canon_claim, exif_claim, text_of

if TYPE_CHECKING:
    from rawpy import RawPy

# Olympus and Panasonic write a TIFF under a header of their own.
_OWN_TIFF_HEADS = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
_FUJI, _MINOLTA, _SIGMA, _CIFF = b"FUJIFILMCCD-RAW", b"\0MRM", b"FOVb", b"II\x1a\0\0\0HEAPCCDR"
_CR3 = b"ftypcrx "
_CR3_PREVIEW_UUID = bytes.fromhex("eaf42b5e1c984b88b9fbb7dc406e4d16")
_PANASONIC_JPEG = 0x2E
_SENSOR_DATA = {32803, 34892}  # as PhotometricInterpretation: a mosaic, or linear samples
_CIFF_NAMES, _CIFF_TIME, _CIFF_FOLDERS = 0x080A, 0x180E, {0x300A, 0x2807}

# A smaller preview is a thumbnail, with too little detail to match.
_LEAST_PREVIEW_SIDE = 480
_MOST_PIXELS_A_BYTE = 100


def is_raw(file: BinaryIO, head: bytes) -> bool:
    if head.startswith((*_OWN_TIFF_HEADS, _FUJI, _MINOLTA, _SIGMA, _CIFF)) or head.startswith(_CR3, 4):
        return True
    if not head.startswith(TIFF_HEADS):
        return False
    if head.startswith((b"CR\x02", b"IIII"), 8):  # Canon's CR2, and Phase One
        return True
    kind, width, colours = Base.NewSubfileType, Base.ImageWidth, Base.PhotometricInterpretation
    main = Exif(file).main({kind, width, colours, Base.SubIFDs, Base.Make, Base.DNGVersion})
    # A TIFF starts with its picture. A raw file starts with a stand-in, and keeps the sensor's data below it.
    stand_in = width not in main or main.get(kind, (0,))[0] == 1
    from_camera = Base.Make in main or Base.DNGVersion in main
    return main.get(colours, (0,))[0] in _SENSOR_DATA or (stand_in and from_camera and Base.SubIFDs in main)


def raw_metadata(file: BinaryIO) -> tuple[list[Claim], list[bytes]]:
    """What its EXIF blocks say, and its XMP packets."""
    whole = Box.whole(file)
    head = whole.read(16)
    if head.startswith(_CR3, 4):
        return [canon_claim(whole.first(b"moov", CANON_UUID))], [box.read() for box in whole.all(XMP_UUID)]
    if head.startswith(_CIFF):
        return [_ciff_claim(whole)], []
    parts = Parts()
    with suppress(ValueError):
        if jpeg := _camera_jpeg(whole):
            parts = jpeg_parts(jpeg)
    claims = [exif_claim(io.BytesIO(block)) for block in parts.exif]
    if tiff := _tiff(whole):
        claims.append(exif_claim(tiff))
        with suppress(ValueError):
            parts.add_xmp(Box(tiff, b"", Exif(tiff).span(Base.XMLPacket)).read())
    return claims, parts.xmp


def open_raw(file: BinaryIO, cleanup: ExitStack) -> tuple[Image.Image, Parts]:
    """The preview, and EXIF blocks that say how to turn it. Without a preview, the sensor's data at half size."""
    whole = Box.whole(file)
    with suppress(ValueError, SyntaxError):
        if (jpeg := _camera_jpeg(whole)) and _is_large(opened := _opened_jpeg(jpeg, whole)):
            return opened
    import rawpy

    raw = cleanup.enter_context(rawpy.RawPy())
    try:
        _open(raw, file)
    except rawpy.LibRawFileUnsupportedError as error:
        raise PhotoError("LibRaw does not know this kind of raw file, or the file is damaged") from error
    preview = None
    with suppress(rawpy.LibRawNonFatalError, NotImplementedError, ValueError, SyntaxError):
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            preview = _opened_jpeg(io.BytesIO(data), whole)
        else:
            preview = Image.fromarray(data.squeeze()), Parts(exif=[*_turning(whole)])
        if _is_large(preview):
            return preview

    def develop() -> Image.Image:
        # LibRaw paints what is missing.
        if len(whole.body) * _MOST_PIXELS_A_BYTE < raw.sizes.raw_width * raw.sizes.raw_height:
            raise ValueError("it is too short for its pixels")
        try:
            return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True).squeeze())
        except rawpy.LibRawFileUnsupportedError as error:
            raise PhotoError("the raw file has no preview, and LibRaw cannot decode its kind of data") from error

    return Deferred((raw.sizes.raw_width, raw.sizes.raw_height), develop), Parts()


def _open(raw: RawPy, file: BinaryIO) -> None:
    """Given a name, LibRaw reads only what it needs. It takes names in UTF-8 alone."""
    with suppress(AttributeError, UnicodeError):
        return raw.open_file(os.fsencode(file.name).decode())
    file.seek(0)
    return raw.open_buffer(file)


def _is_large(preview: tuple[Image.Image, Parts]) -> bool:
    return max(preview[0].size) >= _LEAST_PREVIEW_SIDE


def _opened_jpeg(jpeg: BinaryIO, whole: Box) -> tuple[Image.Image, Parts]:
    parts = jpeg_parts(jpeg)
    parts.exif[:0] = _turning(whole)
    return JpegImagePlugin.JpegImageFile(joined(jpeg, parts.spans)), parts


def _turning(whole: Box) -> Iterator[bytes]:
    """An EXIF block with the raw file's orientation. Previews are stored as the sensor lay, and few say so."""
    tiff = _tiff(whole) or _file_of(whole.first(b"moov", CANON_UUID, b"CMT1"))
    with suppress(ValueError, KeyError, OverflowError):
        exif = Image.Exif()
        exif[Base.Orientation] = int(Exif(tiff).main({Base.Orientation})[Base.Orientation][0]) % 16
        yield exif.tobytes().removeprefix(b"Exif\0\0")


def _tiff(whole: Box) -> BinaryIO | None:
    head = whole.read(8)
    if head.startswith(TIFF_HEADS):
        return whole.file
    if head.startswith(_OWN_TIFF_HEADS):
        return joined(whole.file, [b"II*\0" if head.startswith(b"II") else b"MM\0*", whole.body[4:]])
    if head.startswith(_MINOLTA) and (at := whole.read(4096).find(b"\0TTW")) > 0:
        return _file_of(whole.after(at + 8))
    return None


def _camera_jpeg(whole: Box) -> BinaryIO | None:
    """The JPEG that Fujifilm, Canon's CR3, Panasonic and Sigma keep in a fixed place. All but Canon's hold the EXIF."""
    head, span = whole.read(92), range(0)
    if head.startswith(_FUJI):
        span = whole.body[int.from_bytes(head[84:88]) :][: int.from_bytes(head[88:92])]
    elif head.startswith(_CR3, 4):
        span = whole.first(_CR3_PREVIEW_UUID).after(8).first(b"PRVW").body[16:]
    elif head.startswith(b"IIU\0") and (tiff := _tiff(whole)):
        span = Exif(tiff).span(_PANASONIC_JPEG)
    elif head.startswith(_SIGMA):
        # The last four bytes point to a list of sections, each with a header of 28 bytes.
        listed = whole.after(int.from_bytes(whole.after(len(whole.body) - 4).read(), "little") + 12).read(12 * 64)
        sections = struct.iter_unpack("<LL4x", listed[: len(listed) // 12 * 12])
        spans = (whole.body[start + 28 : start + size] for start, size in sections)
        span = next((each for each in spans if Box(whole.file, b"", each).read(4) == b"\xff\xd8\xff\xe1"), span)
    jpeg = Box(whole.file, b"", span)
    return _file_of(jpeg) if jpeg.read(3) == b"\xff\xd8\xff" else None


def _file_of(box: Box) -> BinaryIO:
    return joined(box.file, [box.body])


def _ciff_claim(whole: Box) -> Claim:
    """Canon's CRW, which has no position."""
    records = dict(_ciff_records(whole.after(0x1A), depth=2))
    make, _, model = records.get(_CIFF_NAMES, b"").partition(b"\0")
    taken_at = datetime(1970, 1, 1) + timedelta(seconds=int.from_bytes(records.get(_CIFF_TIME, b"")[:4], "little"))
    return Claim(camera=camera_name(text_of(make), text_of(model), "")).with_time(time_claim(taken_at.isoformat()))


def _ciff_records(heap: Box, depth: int) -> Iterator[tuple[int, bytes]]:
    table = heap.after(int.from_bytes(heap.after(len(heap.body) - 4).read(4), "little")).read(2 + 10 * 64)
    count = min(int.from_bytes(table[:2], "little"), max(0, len(table) - 2) // 10)
    for tag, size, start in struct.iter_unpack("<HLL", table[2 : 2 + 10 * count]):
        record = Box(heap.file, b"", heap.body[start : start + size])
        if tag in _CIFF_FOLDERS and depth:
            yield from _ciff_records(record, depth - 1)
        elif tag in (_CIFF_NAMES, _CIFF_TIME):
            yield tag, record.read(64)
