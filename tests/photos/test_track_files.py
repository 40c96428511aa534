import json

from placeprint.photos.discover import FoundTrack, discover

HISTORIES = {
    "Records.json": {"locations": [{"latitudeE7": 557000000, "longitudeE7": 132000000}]},
    "2019_MAY.json": {"timelineObjects": []},
    "Zeitachse.json": {"semanticSegments": []},
    "location-history.json": [{"endTime": "", "startTime": "", "visit": {"topCandidate": {}}}],
}


def test_tracks_are_found_in_folders_and_by_name(tmp_path):
    names = ["a.gpx", "b.KML", "c.kmz", "d.tcx.gz", "e.FIT", "f.fit.gz"]
    for name in names:
        (tmp_path / name).write_bytes(b"x")
    for name, history in HISTORIES.items():
        (tmp_path / name).write_text(json.dumps(history, indent=2))
    tracks = [FoundTrack(path=tmp_path / name) for name in sorted([*names, *HISTORIES])]
    assert list(discover([tmp_path])) == tracks
    assert list(discover(track.path for track in tracks)) == tracks


def test_their_namesakes_are_no_tracks(tmp_path):
    (tmp_path / "._a.gpx").write_bytes(b"x")
    (tmp_path / "m31.fit").write_bytes(b"SIMPLE  =                    T")
    (tmp_path / "metadata.json").write_text('{"title": "Lund", "geoData": {"latitude": 55.7}}')
    (tmp_path / "notes.gz").write_bytes(b"x")
    assert [each.reason for each in discover([tmp_path])] == ["hidden file", "not a photo", "not a photo"]
    assert [each.reason for each in discover([tmp_path / "gone.gpx"])] == ["no such file or directory"]
