import csv
import io
import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from PIL import Image

from placeprint import Library, Search
from placeprint.demo.scenes import scene_name, scene_position, write_scene
from placeprint.evaluation import evaluate
from placeprint.evaluation.plot import draw
from placeprint.store.transactions import reading
from support.cli import rows, run
from support.town import ABSENT_PLACES

SCORER = Path(__file__).parents[3] / "shared" / "score.py"
METHODS = ("default", "sen", "mvss")


def write_csv(path, header, *lines):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *lines])
    return path


def coordinates(place, view):
    position = scene_position(place, view)
    return position.latitude, position.longitude


@pytest.fixture
def manifest(town, tmp_path):
    """Seven queries, with every kind of truth. That of place 2 is false."""
    queries = town / "queries"
    Image.new("RGB", (640, 480), "skyblue").save(tmp_path / "blank.jpg")
    return write_csv(
        tmp_path / "queries.csv",
        "path,set,latitude,longitude,accept",
        (queries / "0.jpg", "named", "", "", scene_name(0)),
        (queries / "1.jpg", "named", "", "", f"{scene_name(5)}|{scene_name(1)}"),
        (queries / "2.jpg", "named", "", "", scene_name(3)),
        (queries / "3.jpg", "placed", *coordinates(3, 2), ""),
        (queries / "4.jpg", "placed", *coordinates(4, 2), ""),
        (queries / f"{ABSENT_PLACES[0]}.jpg", "unknown", "", "", ""),
        (tmp_path / "blank.jpg", "unknown", "", "", ""),
    )


def history(library):
    with reading(library.database) as connection:
        return connection.execute("SELECT count(*) FROM placeprint.estimates").fetchone()[0]


def test_answers_are_those_of_locate_and_leave_no_history(library, manifest):
    searches = [Search(method=method, matches=10) for method in METHODS]
    reports = evaluate(library, manifest, searches=searches)
    assert history(library) == 0
    for report in reports:
        for trial, answer in zip(report.trials, library.locate_all(manifest, report.search), strict=True):
            assert trial.located == (answer.status == "located")
            assert (trial.guess.confidence, trial.guess.matches) == (answer.confidence, answer.matches)
            assert not trial.located or trial.guess == answer
    assert history(library) > 0
    assert [trial.right for trial in reports[0].trials] == [True, True, False, True, True, False, False]


@pytest.mark.skipif(not SCORER.exists(), reason="needs ../shared")
@pytest.mark.parametrize("method", ["default", "sen"])
def test_agrees_with_the_benchmarks_scorer(library, town_url, manifest, method):
    # The scorer tells photos apart by their file names, which the town repeats.
    folder, photos = manifest.parent, list(library.photos())
    listed = ((f"{photo.id}.jpg", photo.latitude, photo.longitude, photo.place) for photo in photos)
    write_csv(folder / "library.csv", "path,latitude,longitude,place", *listed)
    answers = rows(town_url, "locate", manifest, "--method", method)
    for match in (match for answer in answers for match in answer["matches"]):
        match["path"] = f"{match['id']}.jpg"
    (folder / "answers.jsonl").write_text("\n".join(map(json.dumps, answers)))
    theirs = json.loads(subprocess.check_output([sys.executable, SCORER, folder, folder / "answers.jsonl", "--json"]))

    whole, *sets = rows(town_url, "evaluate", manifest, "--method", method)
    assert [row["set"] for row in sets] == list(theirs["sets"])
    for row in sets:
        ours = {"queries": row["queries"], "top1": row["recall_1"] or 0, "right": row["right"] or 0}
        assert ours | {"wrong": row["wrong"]} == pytest.approx(theirs["sets"][row["set"]])
    assert whole["mean_recall_1"] == pytest.approx(theirs["mean_top1"])
    assert 0 < whole["precision"] < 100
    for figure in ("mean_right", "precision", "median_error_m"):
        assert whole[figure] == pytest.approx(theirs[figure])


def test_tables_and_plot(town_url, manifest, tmp_path):
    result = run(town_url, "evaluate", manifest, "--method", "default", "--method", "sen", "--plot", tmp_path / "a.png")
    assert result.stdout.splitlines()[0].split() == ["measure", "default", "sen"]
    misses = result.stdout.partition("Worst misses")[2].splitlines()
    assert misses[3].split()[:3] == [
        "default",
        str(next(csv.reader(manifest.read_text().splitlines()[3:]))[0]),
        "wrong",
    ]
    with Image.open(tmp_path / "a.png") as plot:
        assert plot.width > 2 * plot.height


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_a_plot_replaces_only_an_earlier_plot(town, town_url, tmp_path, kind):
    plot = tmp_path / f"holiday.{kind}"
    Figure().savefig(plot)
    theirs = plot.read_bytes()
    query = Path(shutil.copy(town / "queries" / "1.jpg", tmp_path))
    query.chmod(0o600)
    manifest = write_csv(tmp_path / "one.csv", "path,place", (query, scene_name(1)))
    assert "would be lost" in run(town_url, "evaluate", manifest, "--plot", plot, status=1).stderr
    assert plot.read_bytes() == theirs
    with Library.open(town_url) as library:
        draw(evaluate(library, manifest)).savefig(plot)  # As version 0.1.0 saved it.
    for _ in range(2):
        run(town_url, "evaluate", manifest, "--plot", plot)
        assert b"placeprint evaluate" in plot.read_bytes() and plot.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", [("evaluate",), ("explain", "0.jpg", "--out", "why.png")])
def test_a_mistyped_library_is_not_created(town, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    shutil.copy(town / "queries" / "0.jpg", tmp_path)
    run("typo", *command, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["0.jpg"]


def test_a_bad_file_is_a_miss_and_doubtful_rows_are_warned_of(town, town_url, tmp_path):
    manifest = write_csv(
        tmp_path / "queries.csv",
        "path,place",
        ("gone.jpg", scene_name(0)),
        (town / "known" / scene_name(1) / "0.jpg", scene_name(1)),
        (town / "queries" / "2.jpg", "=Nowhere"),
    )
    result = run(town_url, "evaluate", manifest, "--each", "--format", "csv", status=1)
    printed = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["outcome"] for row in printed] == ["error", "right", "wrong"]
    assert printed[2]["expected"] == "'=Nowhere"
    for warning in (f"failed: {tmp_path}/gone.jpg", "find themselves: 1", "count as misses: 1"):
        assert warning in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 1, "The library is empty"),
        (("absent.csv",), 1, "absent.csv"),
        (("--tolerance", "nan"), 2, "more than 0"),
        (("--sample", "0"), 2, "--sample"),
        (("--plot", "results.txt"), 2, ".png"),
        (("--plot", "--each"), 2, "looks like an option"),
        (("--plot", "absent/results.png"), 2, "no folder"),
    ],
)
def test_refusals(database_url, arguments, status, message):
    Library.open(database_url).close()
    assert message in run(database_url, "evaluate", *arguments, status=status).stderr


def test_a_sample_is_the_same_each_time(town_url):
    first, second = (rows(town_url, "evaluate", "--sample", 2, "--each", "--method", "sen") for _ in range(2))
    assert first == second
    assert len({row["path"] for row in first}) == 2
    assert all(
        row["best_match"] != row["path"] and row["expected"] in (Path(row["path"]).parent.name, None) for row in first
    )


def test_the_library_against_itself(database_url, tmp_path):
    folder, noon = tmp_path / "photos", datetime(2024, 5, 1, 12)

    def write(name, place, view, seconds):
        return write_scene(folder / name, place, view, geotagged=True, taken_at=noon + timedelta(seconds=seconds))

    write("revisited/a.jpg", 3, 0, 0)
    write("revisited/b.jpg", 3, 1, 11)
    write("burst/a.jpg", 1, 0, 100)
    write("burst/b.jpg", 1, 2, 110)
    write("alone/a.jpg", 2, 0, 200)
    with Image.open(write("copied/a.jpg", 0, 0, 300)) as original:
        exif = original.getexif()
        del exif.get_ifd(0x8769)[0x9003]  # Without the time, the copies are of no burst.
        for number in range(4):
            original.crop((10 * number, 0, 640, 470)).resize((500, 374 + 6 * number)).save(
                folder / "copied" / f"{number}.jpg", exif=exif, quality=80
            )
    with Library.open(database_url, model="none") as library:
        assert library.add(folder).added == 10
        [report] = evaluate(library)
        assert history(library) == 0
    for trial in report.trials:
        kind = trial.query.path.parent.name
        kin = [match for match in trial.guess.matches if Path(match.path).parent.name == kind]
        assert (trial.query.known, len(kin)) == ((True, 1) if kind == "revisited" else (False, 0)), trial.query.path
    assert (report.overall.known, report.overall.recall_1) == (2, 100)
