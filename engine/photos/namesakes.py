"""Whether `photo.xmp` is this photo's, or that of another file of the same stem."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path, PureWindowsPath

from ..core.errors import PhotoError
from . import names
from .claim import Claim, is_same_position, merged
from .files import MAX_PHOTO_BYTES, open_file
from .metadata import embedded_claims
from .xmp import Packet, xmp_claim

_EXTENSION = "{http://ns.adobe.com/photoshop/1.0/}SidecarForExtension"
# As Camera Raw, darktable and Bridge note the file that a sidecar is for.
_FILE_NAMES = (
    "{http://ns.adobe.com/camera-raw-settings/1.0/}RawFileName",
    "{http://ns.adobe.com/xap/1.0/mm/}DerivedFrom",
    "{http://ns.adobe.com/xap/1.0/mm/}PreservedFileName",
)
_SAME_SHOT = timedelta(seconds=2)


def shared_claim(photo: Path, own: Claim, packet: Packet) -> Claim:
    """What the sidecar says of this photo, whose `own` metadata is given: only its marks, if it is another file's."""
    claim = xmp_claim(packet)
    nothing = Claim(marks=claim.marks)
    # A raw file and its JPEG are one shot, whichever of them the sidecar names.
    if _is_same_shot(claim, own):
        return claim
    if owner := named_kind(packet):
        return claim if owner == names.kind_of(photo.suffix) else nothing
    others = names.namesakes(photo, names.beside(photo))
    if not others:
        # People correct a photo's time in its sidecar, but not its camera as well.
        return nothing if _has_other_time(claim, own) and _has_other_camera(claim, own) else claim
    rivals = [rival for rival in _photo_claims(others) if not _is_same_shot(rival, own) and _fits(claim, rival)]
    if _fits(claim, own) and not rivals:
        return claim
    if not claim.position or claim.is_estimate():
        return nothing
    if is_same_position(claim.position, own.position):
        return claim
    if rivals and (not _fits(claim, own) or any(_is_copied_from(claim, rival) for rival in rivals)):
        return nothing
    return Claim(marks=claim.marks, problem=f"it may belong to {others[0].name}; if not, name it {photo.name}.xmp")


def named_kind(packet: Packet) -> str | None:
    """The kind of file that the sidecar says it is for."""
    suffixes = ["." + packet.first(_EXTENSION).lstrip(".")]
    suffixes += (PureWindowsPath(name).suffix for name in packet.values(*_FILE_NAMES))
    return next((names.kind_of(suffix) for suffix in suffixes if suffix.lower() in names.MEDIA_SUFFIXES), None)


def _photo_claims(paths: list[Path]) -> list[Claim]:
    """A raw file or a video of the same stem is taken for the same shot, unless the sidecar shows otherwise."""
    claims = []
    for path in (path for path in paths if path.suffix.lower() in names.PHOTO_SUFFIXES):
        with suppress(PhotoError), open_file(path, MAX_PHOTO_BYTES) as file:
            claims.append(merged(embedded_claims(file)))
    return claims


def _is_copied_from(sidecar: Claim, photo: Claim) -> bool:
    return _is_same_shot(sidecar, photo) or is_same_position(sidecar.position, photo.position)


def _is_same_shot(one: Claim, other: Claim) -> bool:
    return bool(one.taken_at and other.taken_at) and _fits(one, other)


def _fits(one: Claim, other: Claim) -> bool:
    return not _has_other_time(one, other) and not _has_other_camera(one, other)


def _has_other_time(one: Claim, other: Claim) -> bool:
    return bool(one.taken_at and other.taken_at and abs(one.taken_at - other.taken_at) > _SAME_SHOT)


def _has_other_camera(one: Claim, other: Claim) -> bool:
    """One of the two may lack the make or the serial number."""
    ours, theirs = (set((claim.camera or "").lower().split()) for claim in (one, other))
    return not (ours <= theirs or theirs <= ours)
