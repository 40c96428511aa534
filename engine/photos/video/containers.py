"""Tells a video's container from its first bytes."""

HEAD_BYTES = 512
TS_PACKET = 188

_HEADS = {
    b"\x1a\x45\xdf\xa3": "matroska",
    b"\x30\x26\xb2\x75\x8e\x66\xcf\x11": "asf",
    b"FLV\x01": "flv",
    b"\0\0\x01\xba": "mpeg",
}
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot")


def container_of(head: bytes) -> str | None:
    """By the name of FFmpeg's demuxer. HEIC, AVIF and CR3 start as a movie does, so ask about those first."""
    if head.startswith(_FIRST_BOXES, 4):
        return "mov"
    if head.startswith(b"RIFF") and head.startswith(b"AVI ", 8):
        return "avi"
    if ts_prefix(head) is not None:
        return "mpegts"
    return next((name for start, name in _HEADS.items() if head.startswith(start)), None)


def ts_prefix(head: bytes) -> int | None:
    """How many bytes come before each packet of a transport stream: 4 in AVCHD. None if it is no such stream."""
    return next((prefix for prefix in (0, 4) if head[prefix :: TS_PACKET + prefix][:3] == b"GGG"), None)
