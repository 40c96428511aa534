"""Small uploads that would take much memory, against the real process and its peak."""

import io
import re
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from PIL import Image

from placeprint.service.settings import MB
from support.photo_files import png_chunk
from support.server import serve_command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
ROUTES = "/v1/locate", "/v1/explain", "/v1/photos"


@pytest.fixture
def service(town_url):
    with serve_command(town_url) as started:
        yield started


def memory_mb(service, kind="VmHWM"):
    """The peak of resident memory, or with VmRSS its size now."""
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024 / MB


def post(service, route, photo):
    headers = {"Authorization": f"Bearer {service.token}"} if service.token else {}
    form = {"files": {"photo": photo}, "data": {"place": "here"} if route == "/v1/photos" else {}}
    return httpx.post(service.url + route, headers=headers, timeout=120, trust_env=False, **form)


def deflated_zeros(count):
    packer = zlib.compressobj(1)
    return b"".join(packer.compress(bytes(min(MB, count - at))) for at in range(0, count, MB)) + packer.flush()


def clear_png(width, height):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
    pixels = png_chunk(b"IDAT", deflated_zeros(height * (1 + 4 * width)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + png_chunk(b"IEND", b"")


def tiff_with_one_tile(side):
    """16 x 16 grey pixels."""
    tile = deflated_zeros(side * side)
    tags = {256: 16, 257: 16, 258: 8, 259: 8, 262: 1, 322: side, 323: side, 324: 122, 325: len(tile)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + tile


def test_slivers_and_oversized_tiles_are_refused_undecoded(service):
    assert post(service, ROUTES[0], tiff_with_one_tile(32)).status_code == 200
    before = memory_mb(service)
    for photo, limit in [
        (clear_png(1, 60_000_000), "on a side"),
        (clear_png(60_000_000, 1), "on a side"),
        (tiff_with_one_tile(12_000), "65 megapixels"),
    ]:
        for route in ROUTES:
            response = post(service, route, photo)
            assert (response.status_code, limit in response.text) == (413, True), response.text
    assert memory_mb(service) - before < 50


def test_the_largest_pictures_sent_together_share_one_budget(service):
    webp = io.BytesIO()
    Image.new("RGB", (7000, 5000)).save(webp, "WEBP", lossless=True, method=0)
    before = memory_mb(service)
    for photo in (clear_png(8000, 8000), webp.getvalue()):
        with ThreadPoolExecutor(3) as pool:
            responses = [pool.submit(post, service, route, photo) for route in ROUTES]
        assert [each.result().status_code for each in responses] == [200, 200, 201]
        assert memory_mb(service, "VmRSS") - before < 300
    assert memory_mb(service) - before < 1100
