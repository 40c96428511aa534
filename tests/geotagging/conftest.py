import pytest

from placeprint.photos import decode
from support.outing import END, START, plain_photo


@pytest.fixture
def folder(tmp_path):
    """Two anchors, and plate.jpg halfway between them."""
    for name, seconds, position in (("a", 0, START), ("plate", 60, None), ("z", 120, END)):
        plain_photo(tmp_path / "photos" / f"{name}.jpg", seconds, position)
    return tmp_path / "photos"


@pytest.fixture
def db(database_url, monkeypatch):
    """An empty library without the model, for the tests in which pictures play no part."""
    monkeypatch.setenv("PLACEPRINT_MODEL", "none")
    return database_url


@pytest.fixture
def decoded(monkeypatch):
    """The bytes of each picture that anything has decoded."""
    calls, original = [], decode._decode
    monkeypatch.setattr(decode, "_decode", lambda data, *rest: calls.append(data) or original(data, *rest))
    return calls
