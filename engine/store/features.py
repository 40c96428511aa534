"""Stores and loads each photo's features."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from ..vision.appearance import WIDTH, Appearance
from ..vision.features import Features
from ..vision.keypoints import PLANE_BYTES, Keypoints
from .transactions import Connection, copy_rows, integers

_COLUMNS = {
    "photo_id": "int4",
    "width": "int2",
    "height": "int2",
    "geometry": "bytea",
    "descriptors": "bytea",
    "saliency": "bytea",
    "saliency_columns": "int2",
    "patches": "bytea",
    "patch_columns": "int2",
    "thumbnail": "bytea",
    "extractor": "text",
    "placeless": "text",
}


def store_features(connection: Connection, photos: Mapping[int, tuple[Features, bytes]]) -> None:
    """Each photo's features and thumbnail, by its id."""
    copy_rows(connection, "features", _COLUMNS, (_row(photo_id, *photo) for photo_id, photo in photos.items()))
    embeddings = (
        (photo_id, HalfVector(features.appearance.embedding).to_binary())
        for photo_id, (features, _) in photos.items()
        if features.appearance
    )
    copy_rows(connection, "embeddings", {"photo_id": "int4", "embedding": "bytea"}, embeddings)


def delete_features(connection: Connection, photo_ids: Collection[int]) -> None:
    for table in ("features", "embeddings"):
        connection.execute(f"DELETE FROM placeprint.{table} WHERE photo_id = ANY(%s::integer[])", [integers(photo_ids)])


def photos_by_extractor(connection: Connection) -> dict[str, list[int]]:
    """The ids of the photos whose features each NAME@VERSION made."""
    return dict(connection.execute("SELECT extractor, array_agg(photo_id) FROM placeprint.features GROUP BY 1"))


def load_keypoints(connection: Connection, photo_ids: Collection[int]) -> dict[int, Keypoints]:
    return {
        photo_id: Keypoints(
            size=(width, height),
            geometry=np.frombuffer(geometry, "<f2").reshape(-1, 4),
            descriptors=np.frombuffer(descriptors, np.uint8).reshape(-1, 2 * PLANE_BYTES),
        )
        for photo_id, width, height, geometry, descriptors in _select(
            connection, "width, height, geometry, descriptors", photo_ids
        )
    }


def load_saliency(connection: Connection, photo_ids: Collection[int]) -> dict[int, NDArray[np.uint8]]:
    rows = _select(connection, "saliency, saliency_columns", photo_ids)
    return {photo_id: np.frombuffer(data, np.uint8).reshape(-1, columns) for photo_id, data, columns in rows}


def load_appearances(connection: Connection, photo_ids: Collection[int]) -> dict[int, Appearance]:
    """Empty for a library without the model."""
    rows = _select(
        connection, "embedding, patches, patch_columns", photo_ids, "JOIN placeprint.embeddings USING (photo_id)"
    )
    return {
        photo_id: Appearance(
            embedding=unpack_embedding(embedding),
            patches=np.frombuffer(patches, np.uint8).reshape(-1, columns, WIDTH // 8),
        )
        for photo_id, embedding, patches, columns in rows
    }


def load_features(connection: Connection, photo_ids: Collection[int]) -> dict[int, Features]:
    saliency, appearances = load_saliency(connection, photo_ids), load_appearances(connection, photo_ids)
    origins = {row[0]: row[1:] for row in _select(connection, "extractor, placeless", photo_ids)}
    return {
        photo_id: Features(
            keypoints=keypoints,
            saliency=saliency[photo_id],
            appearance=appearances.get(photo_id),
            extractor=origins[photo_id][0],
            placeless=origins[photo_id][1],
        )
        for photo_id, keypoints in load_keypoints(connection, photo_ids).items()
        if photo_id in saliency and photo_id in origins
    }


def load_embeddings(connection: Connection, photo_ids: Collection[int]) -> dict[int, NDArray[np.float32]]:
    query = "SELECT photo_id, embedding FROM placeprint.embeddings WHERE photo_id = ANY(%s::integer[])"
    rows = connection.execute(query, [integers(photo_ids)], binary=True)
    return {photo_id: unpack_embedding(embedding) for photo_id, embedding in rows}


def load_thumbnails(connection: Connection, photo_ids: Collection[int]) -> dict[int, bytes]:
    return dict(_select(connection, "thumbnail", photo_ids))


def unpack_embedding(halfvec: bytes) -> NDArray[np.float32]:
    return np.asarray(HalfVector.from_binary(halfvec).to_numpy(), np.float32)


def _select(connection: Connection, columns: str, photo_ids: Collection[int], join: str = "") -> list[Any]:
    return connection.execute(
        f"SELECT photo_id, {columns} FROM placeprint.features {join} WHERE photo_id = ANY(%s::integer[])",
        [integers(photo_ids)],
        binary=True,
    ).fetchall()


def _row(photo_id: int, features: Features, thumbnail: bytes) -> tuple[Any, ...]:
    keypoints, saliency, appearance = features.keypoints, features.saliency, features.appearance
    return (
        photo_id,
        *keypoints.size,
        keypoints.geometry.astype("<f2").tobytes(),
        keypoints.descriptors.tobytes(),
        saliency.tobytes(),
        saliency.shape[1],
        *((appearance.patches.tobytes(), appearance.patches.shape[1]) if appearance else (None, None)),
        thumbnail,
        features.extractor,
        features.placeless,
    )
