"""Reads a photo's tags in both ways that the product does."""

import pytest

from placeprint.photos.discover import Found, discover
from placeprint.photos.tags import read_tags


def tags_of(path):
    """A writer asks with the path alone, and must find all that discovery finds."""
    (found,) = discover([path])
    tags = read_tags(found)
    assert read_tags(Found(path=path), path.read_bytes()) == tags
    return tags


def degrees(tags):
    return tags.position and pytest.approx((tags.position.latitude, tags.position.longitude), abs=1e-7)
