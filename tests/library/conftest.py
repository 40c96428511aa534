"""Most of these tests add the same few files many times, so the features of each content are extracted once."""

import os
from functools import cache

import pytest

from placeprint import Library
from placeprint.store.admin.health import check_library
from placeprint.vision.extractor import describe_photo
from support.databases import query

describe_once = cache(describe_photo)


@pytest.fixture
def described(monkeypatch):
    """The contents that `add` has asked to have decoded."""
    calls = []

    def describe(data, *settings):
        calls.append(data)
        return describe_once(data, *settings)

    monkeypatch.setattr("placeprint.library.library.describe_photo", describe)
    return calls


@pytest.fixture(scope="session")
def empty_template(create_database):
    url = create_database()
    Library.open(url).close()
    return url


@pytest.fixture
def empty_url(create_database, empty_template, described):
    return create_database(empty_template)


@pytest.fixture
def url_on(request):
    """`url_on("one node")` or `url_on("citus")` is the URL of a database without photos."""

    def url_on(server):
        if server == "one node":
            return request.getfixturevalue("empty_url")
        if not (url := os.environ.get("PLACEPRINT_TEST_CITUS")):
            pytest.skip("PLACEPRINT_TEST_CITUS names no cluster")
        query(url, "DROP SCHEMA IF EXISTS placeprint CASCADE")
        return url

    return url_on


@pytest.fixture
def plain(empty_url):
    """An empty library without the model. Whatever a test does to it, it must end healthy."""
    with Library.open(empty_url, model="none") as library:
        yield library
        health = check_library(library.database)
        assert (health.problems, health.waiting) == ((), 0)
