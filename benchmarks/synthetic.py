"""Grows a library with synthetic photos, recombined from the features of its `other-N` photos."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from placeprint import Library
from placeprint.store.features import load_features, load_thumbnails, store_features
from placeprint.store.transactions import copy_rows, new_ids, reading, writing
from placeprint.vision.appearance import Appearance
from placeprint.vision.features import Features
from placeprint.vision.keypoints import PLANE_BYTES, Keypoints

_AT_ONCE = 500


class Mixer:
    """Every descriptor is a real one, slightly changed, so words are about as common as in real photos.

    Half of a photo's keypoints keep their donor's descriptor and half take a stranger's. A quarter of its phrases are
    thus the donor's, as photos of one landmark share some, and the rest are new.
    """

    def __init__(self, donors: Sequence[Features]) -> None:
        self._donors = donors
        self._pool = np.vstack([donor.keypoints.descriptors for donor in donors])
        self._looks = [donor.appearance for donor in donors if donor.appearance]
        embeddings = np.array([look.embedding for look in self._looks])
        self._deviations = embeddings - embeddings.mean(axis=0)
        self._random = np.random.default_rng(0)
        self._flips = np.packbits(self._random.random(2**23) < 0.1)

    def photo(self) -> Features:
        first, second = self._random.choice(len(self._donors), 2, replace=False).tolist()
        donor = self._donors[first]
        descriptors = donor.keypoints.descriptors.copy()
        swapped = np.flatnonzero(self._random.random(len(descriptors)) < 0.5)
        descriptors[swapped] = self._pool[self._random.integers(len(self._pool), size=len(swapped))]
        descriptors[:, PLANE_BYTES:] ^= self._noise((len(descriptors), PLANE_BYTES))
        geometry = donor.keypoints.geometry.copy()
        geometry[:, :2] += self._random.normal(0, 1, (len(geometry), 2)).astype(np.float16)
        return Features(
            keypoints=Keypoints(size=donor.keypoints.size, geometry=geometry, descriptors=descriptors),
            saliency=donor.saliency,
            appearance=self._appearance(self._looks[first], self._looks[second]),
            extractor=donor.extractor,
            placeless=None,
        )

    def _appearance(self, first: Appearance, second: Appearance) -> Appearance:
        # The noise has the real embeddings' covariance, so it spreads the photos along the directions that matter.
        noise = self._random.normal(size=len(self._deviations)) @ self._deviations / len(self._deviations) ** 0.5
        embedding = 0.8 * first.embedding + 0.4 * second.embedding + 0.45 * noise
        patches = first.patches.copy()
        rows, columns = np.minimum(patches.shape[:2], second.patches.shape[:2])
        patches[:rows, : columns // 2] = second.patches[:rows, : columns // 2]
        return Appearance(
            embedding=(embedding / np.linalg.norm(embedding)).astype(np.float32),
            patches=patches ^ self._noise(patches.shape),
        )

    def _noise(self, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        """Bytes in which one bit in ten is set."""
        start = self._random.integers(len(self._flips) // 2)
        return self._flips[start : start + np.prod(shape)].reshape(shape)


def grow(library: Library, photos: int) -> None:
    """Store synthetic photos until there are so many. They wait for `db reindex`."""
    donor_ids = [photo.id for photo in library.photos() if (photo.place or "").startswith("other-")]
    with reading(library.database) as connection:
        donors = list(load_features(connection, donor_ids).values())
        thumbnails = list(load_thumbnails(connection, donor_ids).values())
    mixer, status = Mixer(donors), library.status()
    with writing(library.database) as connection:
        # Building the graph once is several times quicker than growing it.
        [(create_index,)] = connection.execute("SELECT pg_get_indexdef('placeprint.embeddings_nearest'::regclass)")
        connection.execute("DROP INDEX placeprint.embeddings_nearest")
        for stored in range(status.photos + status.waiting, photos, _AT_ONCE):
            names = {each: f"synthetic-{each}" for each in new_ids(connection, min(_AT_ONCE, photos - stored))}
            copy_rows(
                connection,
                "photos",
                {"id": "int4", "content_hash": "bytea", "path": "text", "superseded": "bool"},
                ((each, hashlib.sha256(name.encode()).digest(), name, False) for each, name in names.items()),
            )
            copy_rows(connection, "labels", {"photo_id": "int4", "place": "text"}, names.items())
            files = ((*item, "") for item in names.items())
            copy_rows(connection, "files", {"photo_id": "int4", "path": "text", "stamp": "text"}, files)
            store_features(connection, {each: (mixer.photo(), thumbnails[each % len(thumbnails)]) for each in names})
        connection.execute(create_index)
