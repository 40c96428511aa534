"""Makes queries of the library's own photos, each without the photos that would give its place away."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import cv2

from ..core.answers import Search
from ..library.library import Library, Photo
from ..vision.features import Features
from ..vision.keypoints import Keypoints
from .truth import Query, RightPhotos

BURST_SECONDS = 10

# A copy ranks above other views, so the search for copies ends when this many best matches hold none.
_CHECKED_MATCHES = 3
_COPY_PX = 0.5
_COPY_SHARE = 0.1
_FEWEST_COPY_POINTS = 10


class HeldOut:
    def __init__(self, library: Library, photos: Sequence[Photo], tolerance_m: float) -> None:
        self._library, self._tolerance_m = library, tolerance_m
        self._right_photos = RightPhotos(photos)
        self._by_camera: dict[str | None, list[tuple[float, int]]] = defaultdict(list)  # seconds and ids, in order
        for photo in photos:
            if photo.taken_at:
                self._by_camera[photo.camera].append((_seconds(photo.taken_at), photo.id))
        for shots in self._by_camera.values():
            shots.sort()

    def left_out(self, photo: Photo, features: Features) -> frozenset[int]:
        """The ids of the photo, its burst and its near-duplicates."""
        excluded = self.burst(photo)
        while True:
            answer = self._library.locate_features(features, Search(excluded=excluded, matches=_CHECKED_MATCHES))
            others = {match.id: self._library.features(match.id) for match in answer.matches}
            copies = {at for at, other in others.items() if other and is_copy(features.keypoints, other.keypoints)}
            if copies <= excluded:
                return excluded
            excluded |= copies

    def burst(self, photo: Photo) -> frozenset[int]:
        """The photo, and what its camera took just before and after. Bursts do not chain, or a walk would be one."""
        if not photo.taken_at:
            return frozenset({photo.id})
        shots, moment = self._by_camera[photo.camera], _seconds(photo.taken_at)
        first = bisect_left(shots, moment - BURST_SECONDS, key=lambda shot: shot[0])
        last = bisect_right(shots, moment + BURST_SECONDS, key=lambda shot: shot[0])
        return frozenset(photo_id for _, photo_id in shots[first:last])

    def query(self, photo: Photo, excluded: frozenset[int]) -> Query:
        """It is known if some photo that stays would be a right answer."""
        accepted = frozenset(filter(None, [photo.place]))
        query = Query(path=Path(photo.path), accepted=accepted, position=photo.position, tolerance_m=self._tolerance_m)
        return replace(query, known=any(other.id not in excluded for other in self._right_photos.of(query)))


def is_copy(ours: Keypoints, theirs: Keypoints) -> bool:
    """Whether one picture is the other, resized, cropped, turned or edited: a shift, turn and zoom lays it on top.

    Another view of the scene needs perspective for that, and few of its keypoints come back at the very same spots.
    """
    fewer = min(len(ours), len(theirs))
    if fewer < _FEWEST_COPY_POINTS:
        return False
    cosines = ours.vectors @ theirs.vectors.T
    nearest = cosines.argmax(axis=1)
    mutual = cosines.max(axis=1) >= cosines.max(axis=0)[nearest]
    needed = max(_FEWEST_COPY_POINTS, _COPY_SHARE * fewer)
    if mutual.sum() < needed:
        return False
    _, inside = cv2.estimateAffinePartial2D(
        ours.points[mutual], theirs.points[nearest[mutual]], ransacReprojThreshold=_COPY_PX, maxIters=500
    )
    return bool(inside.sum() >= needed)


def _seconds(moment: datetime) -> float:
    """A camera's clock has no time zone, and may be set to any year."""
    return (moment - datetime.min).total_seconds()
