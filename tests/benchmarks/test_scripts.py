"""Each script's real `main`, on a few rendered photos."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import benchmarks
from placeprint import Library
from placeprint.demo.scenes import write_scene
from placeprint.evaluation import evaluate
from placeprint.progressive.client import Progressive
from support.benchmarking import DISTRACTORS, SETS, run_script, tables_in, write_album
from support.cli import rows


def test_every_script_has_a_test():
    folder = Path(benchmarks.__file__).parent
    runnable = (path for path in folder.rglob("*.py") if '__name__ == "__main__"' in path.read_text())
    scripts = {path.relative_to(folder).parts[0].removesuffix(".py") for path in runnable}
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert scripts == set(re.findall(r'run_script\(\s*"(\w+)"', tests))


def test_speed(landmarks):
    pytest.importorskip("pycolmap", reason="the peer comes with the extra `bench`")
    printed = run_script("speed", landmarks).stdout
    ratios = re.findall(r"\| ([\d.]+) \|$", printed, re.MULTILINE)
    assert len(ratios) == 6
    assert "--help takes" in printed


def test_scale_and_its_synthetic_photos(landmarks, landmarks_url, landmarks_template, create_database):
    large = create_database(landmarks_template)
    printed = run_script("scale", landmarks_url, large, landmarks, "--photos", 30, "--arrivals", 2).stdout
    assert re.findall(r"^(\d+) photos", printed, re.MULTILINE) == [str(len(SETS) + DISTRACTORS), "30"]
    assert printed.count("on postings") >= 2
    assert [row["mean top-1"] for [row] in tables_in(printed).values()] == ["100.0"] * 2
    rows(large, "db", "check")
    assert rows(large, "status")[0]["photos"] == 30


def test_features(landmarks_url):
    before = rows(landmarks_url, "list")
    printed = run_script("features", landmarks_url, "--photos", 1).stdout
    assert len(re.findall(r"^\| .* \| \d+\.\d\d \|$", printed, re.MULTILINE)) == 16
    assert rows(landmarks_url, "list") == before


def test_kills():
    printed = run_script("kills", "--kills", 1, "--photos", 2, "--model", "none").stdout
    assert "| add | command | 1 |" in printed
    assert "1 kills lost nothing" in printed


def test_service_load(landmarks):
    printed = run_script("service_load", "--photos", landmarks, "--clients", 2, "--seconds", 2, "--places", 2).stdout
    assert f"library: 4 to {4 + DISTRACTORS} photos" in printed
    assert re.search(r"^right: \d+ replies", printed, re.MULTILINE)


def test_robustness_scores_as_evaluate_does(landmarks, landmarks_url):
    printed = run_script("robustness", "--db", landmarks_url, landmarks, "--size", 2, "--adds", 2).stdout
    table = tables_in(printed)["Accuracy"]
    assert [row[""] for row in table] == ["as they are", "halved", "sideways", "built by 2 adds"]
    with Library.open(landmarks_url) as library:
        [report] = evaluate(library, landmarks / "queries.csv")
    assert float(table[0]["mean right"]) == report.mean_right > 0
    assert table[0]["mean top-1"] == table[-1]["mean top-1"] == "100.0"
    assert re.search(r"Libraries of 2: \d of [1-5] queries", printed)


def test_progressive_counts_what_a_client_sends(landmarks, landmarks_url):
    answers, costs = tables_in(run_script("progressive", landmarks_url, "--photos", landmarks).stdout).values()
    with Library.open(landmarks_url) as library:
        [report] = evaluate(library, landmarks / "queries.csv")
        replies = [Progressive(library).locate(trial.query.path) for trial in report.trials]
    assert int(answers[0]["right"]) == sum(trial.right for trial in report.trials) > 0
    sent = [answer.bytes_sent for answer in replies if answer.status == "located"]
    assert (costs[1]["sending"], costs[1]["queries"]) == ("progressive", f"{len(sent)} located")
    assert float(costs[1]["mean kB"]) == pytest.approx(sum(sent) / len(sent) / 1000, abs=0.051)


def test_progressive_on_an_album(database_url, tmp_path):
    album = write_album(tmp_path, tagged=(0, 1), hidden=(1,))
    printed = run_script("progressive", database_url, "--album", album, "--method", "mvss", "--order", "scale").stdout
    whole, progressive, *_ = tables_in(printed)["Answers to 1 queries"]
    assert (whole["right"], progressive["right"], progressive["wrong"]) == ("1", "1", "0")


def test_one_more_photo(tmp_path):
    album = write_album(tmp_path, tagged=(0, 1), hidden=(1,))
    printed = run_script("one_more_photo", album / "photos", "--arrivals", 1).stdout
    assert "for 1 tagged photos and 1 others" in printed
    assert re.search(r"after 1-0.jpg: .* with the same answers", printed)


def test_time_radius(tmp_path):
    for view in range(4):
        taken_at = datetime(2024, 5, 1, 12) + timedelta(minutes=view)
        write_scene(tmp_path / f"{view}.jpg", 0, view, geotagged=True, taken_at=taken_at)
    printed = run_script("time_radius", tmp_path).stdout
    assert "Leave one out: 2 of 2 estimated\n  2 inside the radius" in printed
    assert "Any two anchors: 4 of 4 estimated" in printed
