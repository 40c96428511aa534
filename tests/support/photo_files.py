"""Small photos, EXIF blocks and sidecars for tests, and ExifTool as a second reader."""

import io
import json
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD
from PIL.TiffImagePlugin import IFDRational

CAMERA_FILES = Path(__file__).resolve().parents[3] / "shared" / "camera-files"
needs_camera_files = pytest.mark.skipif(not CAMERA_FILES.is_dir(), reason="../shared/camera-files is absent")
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"]
CORNERS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)]

# quadrants() as one HEVC frame and its decoder settings, so that heic() can lay out the boxes as phones do.
_HEVC_SETTINGS = bytes.fromhex(
    "0103700000000000000000001ef000fcfdf8f800000f03200001001840010c01ffff03700000030090000003000003001eba0240210001002b"
    "42010103700000030090000003000003001ea030810596ea4929ae6e04040c08000003000800000300084022000100074401c172b02240"
)
_HEVC_FRAME = bytes.fromhex(
    "0000008d2801af2e81279d3c43fffeaacb7ff59e643fa727a44543f1f19233fdc0cdff9d1c8cb0a2746ee96b395b008b22654dddce2402eb7d"
    "ddfaf4bf1bccb42f6c163fff748ef1f99dc77fce85c420d93c32fd19d84f3dfc19c7fde2ea31d2264c160943db450e7485a64dce115d8755c1"
    "62aeb09f4cdadd653bb13aafed484f293f047f86ad3f4cefc736ae377f3c10"
)
# EXIF orientation as HEIF's boxes: quarter turns anticlockwise, then a mirror (0 top to bottom, 1 left to right).
_HEIF_TURNS = {1: (0, None), 2: (0, 1), 3: (2, None), 4: (0, 0), 5: (3, 1), 6: (3, None), 7: (3, 0), 8: (1, None)}


def quadrants(width=96, height=64):
    """Red, green, blue and white, in reading order."""
    return Image.fromarray(np.array(CORNERS, np.uint8).reshape(2, 2, 3)).resize((width, height), Image.NEAREST)


def noise(width=96, height=64):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def encode(picture=None, format="JPEG", **options):
    if format == "HEIC":
        return heic(**options)
    buffer = io.BytesIO()
    (picture or quadrants()).save(buffer, format, **options)
    return buffer.getvalue()


def write_photo(path, format="JPEG", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(format=format, **options))
    return path


def png_chunk(kind, body):
    return struct.pack(">I4s", len(body), kind) + body + zlib.crc32(kind + body).to_bytes(4)


def with_segments(*bodies):
    """A JPEG that starts with these APP1 segments."""
    return b"\xff\xd8" + b"".join(b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body for body in bodies) + encode()[2:]


def rationals(*parts):
    """Whole numbers, or (numerator, denominator) pairs."""
    return tuple(IFDRational(*part) if isinstance(part, tuple) else IFDRational(part) for part in parts)


def gps_tags(latitude, longitude):
    def parts(degrees):
        minutes, seconds = divmod(round(abs(degrees) * 3600 * 10**5), 60 * 10**5)
        return rationals(minutes // 60, minutes % 60, (seconds, 10**5))

    return {1: "NS"[latitude < 0], 2: parts(latitude), 3: "EW"[longitude < 0], 4: parts(longitude)}


def exif_block(*, gps=None, main=None, shot=None):
    exif = Image.Exif()
    exif.update(main or {})
    exif.update({ifd: tags for ifd, tags in ((IFD.GPSInfo, gps), (IFD.Exif, shot)) if tags})
    return exif.tobytes()


def xmp_packet(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">\n <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n'
        '  <rdf:Description rdf:about="" xmlns:exif="http://ns.adobe.com/exif/1.0/"\n'
        f'    xmlns:xmp="http://ns.adobe.com/xap/1.0/" {attributes}>\n   {elements}\n  </rdf:Description>\n'
        " </rdf:RDF>\n</x:xmpmeta>\n"
    ).encode()


def xmp_at(latitude, longitude):
    return xmp_packet(f'exif:GPSLatitude="{latitude}" exif:GPSLongitude="{longitude}"')


def takeout_json(title, position=(0.0, 0.0), exif_position=(0.0, 0.0)):
    blocks = {"geoData": position, "geoDataExif": exif_position}
    record = {key: {"latitude": at[0], "longitude": at[1], "altitude": 0.0} for key, at in blocks.items()}
    return json.dumps({"title": title, **record}, indent=2).encode()


def exiftool(*arguments):
    return subprocess.run(["exiftool", *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def exiftool_tags(*paths):
    """Each file's XMP tags, as numbers."""
    return json.loads(exiftool("-json", "-n", "-G1", "-struct", "-xmp:all", "-warning", "-error", *paths))


def heic(*, orientation=1, exif=None, xmp=None):
    """quadrants() as stored, with the orientation both in the container and in EXIF, as phones write it."""

    def box(kind, body, version=None):
        body = body if version is None else bytes([version, 0, 0, 0]) + body
        return struct.pack(">I4s", len(body) + 8, kind) + body

    turns, mirror = _HEIF_TURNS[orientation]
    properties = [
        box(b"hvcC", _HEVC_SETTINGS),
        box(b"ispe", struct.pack(">II", 96, 64), 0),
        box(b"irot", bytes([turns])),
    ]
    properties += [] if mirror is None else [box(b"imir", bytes([mirror]))]
    links = struct.pack(">IHB", 1, 1, len(properties)) + bytes(0x81 + at for at in range(len(properties)))
    exif = exif or exif_block(main={274: orientation})
    items = {1: (b"hvc1\0", _HEVC_FRAME), 2: (b"Exif\0", struct.pack(">I", 6) + exif)}
    items |= {3: (b"mime\0application/rdf+xml\0", xmp)} if xmp else {}

    def head(at):
        extents = b""
        for number, (_, body) in items.items():
            extents += struct.pack(">HHHII", number, 0, 1, at, len(body))
            at += len(body)
        infos = b"".join(box(b"infe", struct.pack(">HH", number, 0) + kind, 2) for number, (kind, _) in items.items())
        meta = [
            box(b"hdlr", bytes(4) + b"pict" + bytes(13), 0),
            box(b"pitm", struct.pack(">H", 1), 0),
            box(b"iloc", struct.pack(">BBH", 0x44, 0, len(items)) + extents, 0),
            box(b"iinf", struct.pack(">H", len(items)) + infos, 0),
            box(b"iref", b"".join(box(b"cdsc", struct.pack(">HHH", number, 1, 1)) for number in list(items)[1:]), 0),
            box(b"iprp", box(b"ipco", b"".join(properties)) + box(b"ipma", links, 0)),
        ]
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(b"meta", b"".join(meta), 0)

    return head(len(head(0)) + 8) + box(b"mdat", b"".join(body for _, body in items.values()))
