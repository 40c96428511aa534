import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.photos.coordinates import parse_degrees, xmp_degrees

quick = settings(derandomize=True, deadline=None, database=None)


@quick
@given(st.floats(-180, 180))
def test_what_is_written_is_read_back(degrees):
    text = xmp_degrees(degrees, "longitude")
    assert parse_degrees(text, "longitude") == pytest.approx(degrees, abs=1e-9)
    assert float(text[:-1].split(",")[1]) < 60


@quick
@given(st.integers(0, 89), st.integers(0, 59), st.integers(0, 59), st.sampled_from("NSEW"))
def test_every_spelling_gives_the_same_degrees(degrees, minutes, seconds, letter):
    axis = "latitude" if letter in "NS" else "longitude"
    size = degrees + minutes / 60 + seconds / 3600
    expected = -size if letter in "SW" else size
    for text, hemisphere in [
        (f"{degrees},{minutes},{seconds}{letter}", ""),
        (f"{degrees},{minutes + seconds / 60:.9f}{letter.lower()}", ""),
        (f"{letter} {degrees}° {minutes}\u2032 {seconds}\u2033", ""),
        (f"{degrees}/1 {minutes}/1 {seconds * 100}/100", letter),
        (f"{size}", letter),
        (f"{expected}", letter),
        (f"{expected:+.12E}", ""),
    ]:
        assert parse_degrees(text, axis, hemisphere) == pytest.approx(expected, abs=1e-9), text


@pytest.mark.parametrize(
    "text", ["48.1", "-48.1N", "48,61N", "48.5,30N", "N48S", "nan", "1,2,3,4N", "48/0,3N", "9" * 500]
)
def test_doubtful_coordinates_are_refused(text):
    with pytest.raises(ValueError, match="latitude"):
        parse_degrees(text, "latitude")
