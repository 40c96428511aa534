"""Whose `photo.xmp` it is, when several files have that stem."""

import pytest

from placeprint.photos.discover import discover
from support.photo_files import exif_block, gps_tags, write_photo, xmp_packet
from support.reading import tags_of

NAMESPACES = (
    'xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" '
    'xmlns:xmpMM="http://ns.adobe.com/xap/1.0/mm/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"'
)
SAME_TIME, OTHER_TIME = 'xmp:CreateDate="2020-05-01T10:00:05"', 'xmp:CreateDate="2018-02-03T09:00:00"'


def folder_with(folder, says, namesake):
    """The JPEG was taken in 2020 at latitude 1, and the sidecar gives latitude 3."""
    exif = exif_block(gps=gps_tags(1, 2), main={272: "One"}, shot={36867: "2020:05:01 10:00:05"})
    (folder / "a.xmp").write_bytes(xmp_packet(f'{NAMESPACES} exif:GPSLatitude="3,0N" exif:GPSLongitude="4,0E" {says}'))
    if namesake:
        write_photo(folder / namesake, "PNG")
    return write_photo(folder / "a.JPG", exif=exif)


@pytest.mark.parametrize(
    ("says", "namesake", "source", "reported"),
    [
        ('photoshop:SidecarForExtension="PNG"', "a.PNG", "exif", False),
        ('photoshop:SidecarForExtension="PNG"', None, "exif", False),
        ('crs:RawFileName="a.CR2"', "a.CR2", "exif", False),
        ('xmpMM:DerivedFrom="a.mov"', "a.mov", "exif", False),
        (OTHER_TIME, "a.PNG", "exif", False),
        ('tiff:Model="Two"', "a.PNG", "exif", False),
        (f'{OTHER_TIME} tiff:Model="Two"', None, "exif", False),
        (OTHER_TIME, "a.CR2", "exif", True),
        ("", "a.PNG", "exif", True),
        ('photoshop:SidecarForExtension="jpeg"', "a.PNG", "sidecar", False),
        (
            f'{SAME_TIME} photoshop:SidecarForExtension="CR2" tiff:Make="Acme" tiff:Model="One"',
            "a.CR2",
            "sidecar",
            False,
        ),
        (SAME_TIME, "a.PNG", "sidecar", False),
        ("", "a.CR2", "sidecar", False),
        (OTHER_TIME, None, "sidecar", False),
    ],
)
def test_a_shared_sidecar_wins_only_for_its_own_photo(tmp_path, says, namesake, source, reported):
    tags = tags_of(folder_with(tmp_path, says, namesake))
    assert (tags.source, tags.position.latitude) == (source, {"exif": 1, "sidecar": 3}[source])
    assert f"may belong to {namesake}" in tags.problem if reported else tags.problem is None


@pytest.mark.parametrize(
    ("says", "source", "year"),
    [
        ('photoshop:SidecarForExtension="PNG"', "sidecar", None),
        (OTHER_TIME, "sidecar", 2018),
        (SAME_TIME, None, None),
        ("", None, None),
    ],
)
def test_a_namesake_without_metadata_gets_only_what_cannot_be_the_others(tmp_path, says, source, year):
    folder_with(tmp_path, says, "a.PNG")
    tags = tags_of(tmp_path / "a.PNG")
    assert (tags.source, tags.taken_at and tags.taken_at.year) == (source, year)


def test_two_formats_of_one_shot_share_a_sidecar(tmp_path):
    photo = folder_with(tmp_path, "", None)
    copy = write_photo(tmp_path / "a.heic", "HEIC", exif=exif_block(shot={36867: "2020:05:01 10:00:05"}))
    assert tags_of(photo).source == tags_of(copy).source == "sidecar"


def test_a_new_namesake_changes_the_stamp(tmp_path):
    photo = folder_with(tmp_path, "", None)
    (before,) = discover([photo])
    write_photo(tmp_path / "a.png")
    (after,) = discover([photo])
    assert before.stamp != after.stamp and after in discover([tmp_path])
