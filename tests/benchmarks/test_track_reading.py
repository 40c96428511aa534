from support.benchmarking import run_script


def test_every_file_gives_all_its_points():
    assert run_script("track_reading", "--points", 50).stdout.count(" | 50 | ") == 7
