import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import combinations

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from placeprint.core.earth import Position, metres_between
from placeprint.demo.scenes import render_scene, scene_name, scene_position, write_scene


def sift(place, view):
    keypoints, descriptors = cv2.SIFT_create(1000).detectAndCompute(render_scene(place, view), None)
    return cv2.KeyPoint_convert(keypoints), descriptors


def inliers(first, second):
    pairs = cv2.BFMatcher().knnMatch(first[1], second[1], k=2)
    # One match a keypoint, or a homography that folds the picture onto that keypoint would explain them all.
    matches = {best.trainIdx: best.queryIdx for best, rival in pairs if best.distance < 0.8 * rival.distance}
    if len(matches) < 4:
        return 0
    _, fits = cv2.findHomography(first[0][list(matches.values())], second[0][list(matches)], cv2.RANSAC, 4)
    return int(fits.sum())


def test_views_of_a_place_match_and_places_do_not():
    views = [(sift(place, 0), sift(place, 1)) for place in range(6)]
    assert min(inliers(*pair) for pair in views) >= 48
    assert max(inliers(a[0], b[1]) for a, b in combinations(views, 2)) <= 15


def test_views_differ():
    assert cv2.absdiff(render_scene(0, 0), render_scene(0, 1)).mean() > 10


def test_a_scene_is_the_same_in_another_process():
    script = "import sys, placeprint.demo.scenes as s; sys.stdout.buffer.write(s.render_scene(3, 2).tobytes())"
    render_scene(3, 1)
    assert subprocess.check_output([sys.executable, "-c", script]) == render_scene(3, 2).tobytes()


def test_places_render_in_threads_and_fill_the_frame():
    with ThreadPoolExecutor(2) as pool:
        for picture in pool.map(render_scene, range(100, 130), range(30)):
            assert (picture.shape, picture.dtype) == ((480, 640, 3), np.uint8)
            assert (picture.max(axis=2) < 8).mean() < 0.001


def test_views_are_close_and_places_far_apart():
    for place in (0, 7, 5000):
        positions = [scene_position(place, view) for view in range(30)]
        assert all(0 < metres_between(a, b) <= 15 for a, b in combinations(positions, 2))
    positions = [scene_position(place, place) for place in range(300)]
    assert min(metres_between(a, b) for a, b in combinations(positions, 2)) >= 300


def test_names_are_unique():
    assert len({scene_name(place) for place in range(5000)}) == 5000


def test_a_geotagged_photo_carries_its_position_camera_and_time(tmp_path):
    path = write_scene(tmp_path / "new" / "a.jpg", 4, 1, geotagged=True, taken_at=datetime(2024, 5, 6, 7, 8, 9))
    with Image.open(path) as photo:
        exif = photo.getexif()
        assert cv2.absdiff(np.asarray(photo), render_scene(4, 1)).mean() < 6
    gps = exif.get_ifd(IFD.GPSInfo)
    north, west = (np.array(gps[tag], float) @ [1, 1 / 60, 1 / 3600] for tag in (GPS.GPSLatitude, GPS.GPSLongitude))
    assert (gps[GPS.GPSLatitudeRef], gps[GPS.GPSLongitudeRef]) == ("N", "W")
    assert metres_between(Position(north, -west), scene_position(4, 1)) == pytest.approx(0, abs=0.001)
    assert exif[Base.Model] == "Demo camera"
    assert exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2024:05:06 07:08:09"


def test_a_plain_photo_carries_nothing(tmp_path):
    with Image.open(write_scene(tmp_path / "a.jpg", 4, 1, geotagged=False)) as photo:
        assert (photo.format, dict(photo.getexif())) == ("JPEG", {})
