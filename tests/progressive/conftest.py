import pytest

from placeprint.photos.decode import decode
from placeprint.progressive.source import Source
from placeprint.vision.model import load_embedder
from support.frames import all_frames


@pytest.fixture(scope="session")
def source(town):
    """A view of a place that the town's library holds."""
    return Source(decode((town / "queries" / "0.jpg").read_bytes()), load_embedder())


@pytest.fixture(scope="session")
def sent(source):
    """The frames of all its levels."""
    return all_frames(source)
