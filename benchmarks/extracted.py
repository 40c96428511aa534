"""Queries' features, extracted once and searched with many times."""

from collections.abc import Sequence
from dataclasses import replace

from placeprint.adding import describe_photo
from placeprint.evaluation.truth import Query
from placeprint.photos.decode import read_photo
from placeprint.vision.features import Features
from placeprint.workers import in_parallel


def query_features(queries: Sequence[Query]) -> list[Features]:
    return list(in_parallel(lambda query: describe_photo(read_photo(query.path), True, None)[0], queries))


def fresh(features: Features) -> Features:
    """A copy to search with. It takes its decoded arrays with it when it goes, which saves gigabytes."""
    appearance = replace(features.appearance) if features.appearance else None
    return replace(features, keypoints=replace(features.keypoints), appearance=appearance)
