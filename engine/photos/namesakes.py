"""Whether `photo.xmp` is this photo's, or that of another file of the same stem."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ..core.errors import PhotoError
from . import names
from .claim import Claim, is_same_position, merged
from .formats import open_photo
from .metadata import embedded_claims
from .shots import SAME_CLIP, SAME_SHOT, has_other_camera, has_other_time, is_same_shot, may_be_same_shot
from .xmp import Packet, xmp_claim

_EXTENSION = "{http://ns.adobe.com/photoshop/1.0/}SidecarForExtension"
# As Camera Raw, darktable and Bridge note the file that a sidecar is for.
_FILE_NAMES = (
    "{http://ns.adobe.com/camera-raw-settings/1.0/}RawFileName",
    "{http://ns.adobe.com/xap/1.0/mm/}DerivedFrom",
    "{http://ns.adobe.com/xap/1.0/mm/}PreservedFileName",
)


def shared_claim(photo: Path, own: Claim, packet: Packet) -> Claim:
    """What the sidecar says of this photo, whose `own` metadata is given: only its marks, if it is another file's."""
    claim = xmp_claim(packet)
    nothing = Claim(marks=claim.marks)
    # A raw file and its JPEG are one shot, whichever of them the sidecar names.
    if is_same_shot(claim, own):
        return claim
    if owner := named_kind(packet):
        return claim if owner == names.kind_of(photo.suffix) else nothing
    others = names.namesakes(photo, names.beside(photo))
    if not others:
        # People correct a photo's time in its sidecar, but not its camera as well.
        return nothing if has_other_time(claim, own) and has_other_camera(claim, own) else claim
    rivals = [rival for rival in _other_shots(photo, own, others) if may_be_same_shot(claim, rival)]
    if may_be_same_shot(claim, own) and not rivals:
        return claim
    if not claim.position or claim.is_estimate():
        return nothing
    if is_same_position(claim.position, own.position):
        return claim
    if rivals and (not may_be_same_shot(claim, own) or any(_is_copied_from(claim, rival) for rival in rivals)):
        return nothing
    return Claim(marks=claim.marks, problem=f"it may belong to {others[0].name}; if not, name it {photo.name}.xmp")


def named_kind(packet: Packet) -> str | None:
    """The kind of file that the sidecar says it is for."""
    suffixes = ["." + packet.first(_EXTENSION).lstrip(".")]
    suffixes += (PureWindowsPath(name).suffix for name in packet.values(*_FILE_NAMES))
    return next((names.kind_of(suffix) for suffix in suffixes if suffix.lower() in names.MEDIA_SUFFIXES), None)


def _other_shots(photo: Path, own: Claim, namesakes: list[Path]) -> Iterator[Claim]:
    """A raw file or a video of the same stem is taken for the same shot, unless its metadata shows otherwise."""
    for path in namesakes:
        with suppress(PhotoError), open_photo(path) as file:
            claim, suffixes = merged(embedded_claims(file)), {photo.suffix.lower(), path.suffix.lower()}
            within = SAME_CLIP if suffixes & names.VIDEO_SUFFIXES else SAME_SHOT
            is_told_apart = suffixes <= names.PHOTO_SUFFIXES or not may_be_same_shot(claim, own, within)
            if is_told_apart and not is_same_shot(claim, own, within):
                yield claim


def _is_copied_from(sidecar: Claim, photo: Claim) -> bool:
    return is_same_shot(sidecar, photo) or is_same_position(sidecar.position, photo.position)
