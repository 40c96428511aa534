from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.photos.companions import companions
from placeprint.photos.tags import Tags

NOON = datetime(2024, 5, 4, 12, 30, 10)
SHOT = Tags(taken_at=NOON, camera="Acme One 77")


def later(seconds, **changes):
    return replace(SHOT, taken_at=NOON + timedelta(seconds=seconds), **changes)


def grouped(tags_by_name):
    return [[str(path) for path in group] for group in companions({Path(k): v for k, v in tags_by_name.items()})]


@pytest.mark.parametrize(
    ("best", "other", "tags"),
    [
        ("a.JPG", "a.CR2", SHOT),
        ("a.jpg", "A.NEF", later(1, camera="Acme One")),
        ("a.CR2.jpg", "a.CR2", SHOT),
        ("PXL_1.RAW-01.MP.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng", SHOT),
        ("jpeg/a.jpg", "raw/a.arw", SHOT),
        ("a.HEIC", "a.MOV", later(-3)),
        ("a.dng", "a.MOV", SHOT),
        ("a.MP.jpg", "a.MP", later(-7202, utc_offset=timedelta(0), in_utc=True, camera="Android 14 (video)")),
    ],
)
def test_one_shot_is_one_group_with_the_best_picture_first(best, other, tags):
    assert grouped({other: tags, best: SHOT, "b.jpg": SHOT}) == [[best, other], ["b.jpg"]]


@pytest.mark.parametrize(
    ("other", "tags"),
    [
        ("a.CR2", later(3)),
        ("a.CR2", later(3600)),
        ("a.CR2", later(0, camera="Acme One 78")),
        ("a.CR2", Tags(camera=SHOT.camera)),
        ("b.CR2", SHOT),
        ("a.MOV", later(60)),
        ("a.MP4", later(-7100, utc_offset=timedelta(0), in_utc=True)),
        ("copy/a.jpg", SHOT),
        ("scans/a.tif", SHOT),
        ("raw/a.CR2", later(0, camera=None)),
    ],
)
def test_a_name_or_a_time_alone_makes_no_pair(other, tags):
    assert grouped({"a.jpg": SHOT, other: tags}) == [["a.jpg"], [other]]


def test_apples_identifier_outweighs_names_and_times():
    live = later(0, content_id="A")
    files = {"x/clip.mov": Tags(content_id="A"), "IMG_E1.jpg": live, "IMG_1.heic": live}
    files["IMG_1.mov"] = later(0, content_id="B")
    assert grouped(files) == [["IMG_1.heic", "IMG_E1.jpg", "x/clip.mov"], ["IMG_1.mov"]]


def test_a_clock_that_stands_still_does_not_join_folders():
    assert grouped(dict.fromkeys(["1/a.jpg", "1/a.nef", "2/a.jpg", "2/a.nef"], SHOT)) == [
        ["1/a.jpg", "1/a.nef"],
        ["2/a.jpg", "2/a.nef"],
    ]


@settings(derandomize=True, max_examples=100)
@given(
    st.dictionaries(
        st.from_regex(r"[xy]/[ab]\.(jpg|heic|cr2|mov)", fullmatch=True),
        st.builds(later, st.integers(0, 6), content_id=st.sampled_from([None, "A", "B"])),
    )
)
def test_every_file_is_in_one_group_whatever_the_order(files):
    groups = grouped(files)
    assert sorted(name for group in groups for name in group) == sorted(files)
    assert sorted(groups) == sorted(grouped(dict(reversed(files.items()))))
