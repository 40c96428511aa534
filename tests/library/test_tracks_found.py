from support.albums import album


def test_add_lists_each_track_once_and_passes_over_it(plain, tmp_path):
    album(tmp_path, range(1))
    track = tmp_path / "hike.gpx"
    track.write_text("<gpx/>")
    summary = plain.add([tmp_path, track])
    assert (summary.added, summary.tracks, summary.passed_over, summary.failed) == (1, [track], {"track": 1}, [])
