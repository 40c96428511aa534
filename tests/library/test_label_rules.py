"""Properties of the pure rules on labels."""

from hypothesis import given
from hypothesis import strategies as st

from placeprint.library.labels import Role, given_part, relabelled
from placeprint.photos.tags import SOURCES
from placeprint.store.labels import Label

PLACES = st.sampled_from([None, "Quay", "Lane"])
LABELS = st.builds(Label, place=PLACES) | st.builds(
    Label,
    latitude=st.sampled_from([1.0, 2.0, 3.0]),
    longitude=st.just(20.0),
    place=PLACES,
    source=st.sampled_from(SOURCES),
    error_m=st.sampled_from([None, 5.0, 3000.0]),
)
ROLES = st.sampled_from(Role)


@given(LABELS, LABELS, ROLES)
def test_nothing_is_made_up_and_a_position_keeps_its_source_and_error(held, read, role):
    label = relabelled(held, read, role)
    assert label.place in (held.place, read.place)
    origins = [each for each in (held, read) if (each.position, each.source) == (label.position, label.source)]
    assert label.error_m in [each.error_m for each in (held, read) if each.position == label.position]
    assert any(each.error_m in (None, label.error_m) for each in origins)


@given(LABELS, LABELS, ROLES)
def test_reading_a_file_again_changes_nothing(held, read, role):
    once = relabelled(held, read, role)
    assert relabelled(once, read, role) == once


@given(LABELS, st.lists(st.tuples(LABELS.filter(lambda label: label.source != "manifest"), ROLES)))
def test_what_was_given_outlasts_whatever_the_files_say(first, readings):
    label = first
    for read, role in readings:
        label = relabelled(label, read, role)
    assert given_part(first).position in (None, label.position)
    assert first.place is None or label.place is not None


@given(LABELS, LABELS.filter(lambda label: label.position is None), ROLES)
def test_a_position_in_the_bytes_goes_when_any_copy_no_longer_gives_it(held, read, role):
    assert held.source not in ("exif", "xmp") or relabelled(held, read, role).position is None


@given(LABELS.filter(lambda label: label.position), LABELS.filter(lambda label: label.position))
def test_between_copies_the_higher_source_wins_in_either_order(one, other):
    best = min(one, other, key=lambda label: SOURCES.index(label.source))
    assert relabelled(one, other, Role.COPY).position == best.position
