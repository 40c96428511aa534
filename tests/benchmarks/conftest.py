import pytest

from placeprint import Library
from support.benchmarking import write_landmarks


@pytest.fixture(scope="session")
def landmarks(tmp_path_factory):
    """A folder laid out as the landmark benchmark's. Tests must not change it."""
    return write_landmarks(tmp_path_factory.mktemp("landmarks"))


@pytest.fixture(scope="session")
def landmarks_template(landmarks, create_database):
    url = create_database()
    with Library.open(url) as library:
        library.add(landmarks / "library.csv")
    return url


@pytest.fixture
def landmarks_url(landmarks_template, create_database):
    """The URL of this test's own library of them."""
    return create_database(landmarks_template)
