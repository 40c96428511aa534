"""Queries' features, extracted once and searched with many times."""

from collections.abc import Sequence
from dataclasses import replace

from placeprint.core.workers import in_parallel
from placeprint.evaluation.truth import Query
from placeprint.photos.decode import read_photo
from placeprint.vision.extractor import describe_photo, new_extractor
from placeprint.vision.features import Features


def query_features(queries: Sequence[Query]) -> list[Features]:
    return list(in_parallel(lambda query: describe_photo(read_photo(query.path), new_extractor(None))[0], queries))


def fresh(features: Features) -> Features:
    """A copy to search with. It takes its decoded arrays with it when it goes, which saves gigabytes."""
    appearance = replace(features.appearance) if features.appearance else None
    return replace(features, keypoints=replace(features.keypoints), appearance=appearance)
