"""The examples in the release's manual run on its frozen library. Only the addresses of servers are replaced."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, chdir
from dataclasses import astuple
from pathlib import Path

import pytest
from click.testing import CliRunner
from huggingface_hub.constants import HF_HUB_CACHE
from platformdirs import user_cache_dir

from placeprint.commands import main
from placeprint.demo.scenes import scene_name, scene_position, write_scene
from placeprint.postgres.programs import program
from support.albums import manifest, put
from support.cli import rows, run
from support.databases import query, value
from support.server import serve_command

_, *_PARTS = re.split(r"^## (.*)\n", Path(__file__).with_name("examples.md").read_text(), flags=re.MULTILINE)
PAGES = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
PLACE = scene_name(2)  # of every photo that is asked about
SERVICE = "http://127.0.0.1:8000"

# They install, test or measure the checkout, open no existing library, or need a cluster. Other tests run those.
NOT_RUN = r"make |pip |python -m benchmarks|.*pytest |.* demo|createdb |psql photos|dask |.* --dask |.* db distribute"
# The breaks that the changelog lists: the command now fails with this message, and the upgrade step mends it.
BREAKS = {
    "placeprint --db postgresql:///photos status": ("no library", "placeprint --db postgresql:///photos db upgrade"),
    f"curl -F photo=@holiday.jpg {SERVICE}/v1/locate": ("token", None),
}
# What the first pattern that a command matches must find in its output, or in the file that it wrote.
SHOWS = {
    r"--report (\S+)": PLACE,
    r"--exiftool-csv (\S+)": "rated.jpg",
    r"--(?:plot|out) (\S+)": "PNG",
    r"> (\S+\.geojson)": '"Point"',
    r"--near": "no library photo lies within 20 km",
    r"--write": "[12] written",
    r"--undo": "[12] undone",
    r"library_places": r"photos +latitude",
    r"geotag|locate": PLACE,
    r"evaluate": "precision",
    r" add ": "[1-9] added",
    r"remove": "1 removed",
    r"count\(\*\)|^psql": r"\b1\d\b",
    r"status": "photos",
    r"db check": r"true +1\d ",
    r"db (?:backup|restore|reindex)": r"1\d photos",
    r"db upgrade": "revision",
    r"db stop": "Stopped",
    r"/v1/photos": "manifest.jpg",
    r"^exiftool": "1 image files updated",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (re.sub(r"\s+# .*", "", line) for block in blocks(page, "sh") for line in block.splitlines())
    return [line for line in lines if not re.match(NOT_RUN, line)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """All that the examples name."""
    home = tmp_path_factory.mktemp("examples")
    asked = write_scene(home / "holiday.jpg", 2, 2, geotagged=False).read_bytes()
    for name in ("street", "cover", "holiday/rated", "Pictures/rated", "photos/rated", "photos/queries/3"):
        put(home / f"{name}.jpg", asked)
    for name in ("day/1", "day/2", "night/3", "abroad/4", "FOLDER/query"):
        put(home / f"{name}.jpg", asked)
    write_scene(home / "Pictures/home/new.jpg", 9, 0, geotagged=True)
    write_scene(home / "photos/known" / scene_name(10) / "new.jpg", 10, 0, geotagged=True)
    for place, name in enumerate(("paris/tower", "covers/0042", "FOLDER/known"), start=12):
        write_scene(home / f"{name}.jpg", place, 0, geotagged=False)
    (home / "landmarks.csv").write_text(*blocks("inputs.md", "csv"))
    (home / "queries.csv").write_text(*blocks("evaluation.md", "csv"))
    (home / "question.sql").write_text(blocks("sql.md", "sql")[0])
    manifest(home / "FOLDER/library.csv", ("known.jpg", 48, 2, scene_name(14)))
    manifest(home / "FOLDER/queries.csv", ("query.jpg", "", "", ""))
    return home


@pytest.fixture
def frozen(request, page, files, tmp_path, monkeypatch, load_release):
    """The default library is the release's, and the home and the working folder hold the files."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    if re.search("my library|db stop", PAGES[page]):
        db = load_release(str(tmp_path / "my library"))
    else:
        db = request.getfixturevalue("release_url")
    programs = [Path(sys.executable).parent, Path(program("psql")).parent, os.environ["PATH"]]
    caches = {"HF_HUB_CACHE": HF_HUB_CACHE, "XDG_CACHE_HOME": user_cache_dir()}  # They hold the model.
    ours = {"HOME": tmp_path, "PLACEPRINT_DB": db, "PATH": os.pathsep.join(map(str, programs)), "no_proxy": "127.0.0.1"}
    for name, setting in (caches | ours).items():
        monkeypatch.setenv(name, str(setting))
    with chdir(tmp_path):
        yield db


def execute(line):
    """The exit status and the output. A plain command runs in this process, where the model is loaded."""
    if line.startswith("placeprint ") and not re.search("[|<>$]", line):
        result = CliRunner().invoke(main, list(map(os.path.expanduser, shlex.split(line)[1:])), catch_exceptions=False)
        return result.exit_code, result.output
    if not shutil.which(name := line.split()[0]):
        pytest.skip(f"{name} is not installed")
    typed = "SELECT count(*) FROM placeprint.library_photos"
    ran = subprocess.run(["bash", "-c", line], input=typed, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return ran.returncode, ran.stdout


def shows_its_result(line, output):
    found, expected = next((found, SHOWS[each]) for each in SHOWS if (found := re.search(each, line)))
    return re.search(expected, Path(found[1]).read_text("latin-1") if found.groups() else output)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands(page, frozen, database_url, monkeypatch, subtests):
    with ExitStack() as servers:
        service = None
        for line in commands(page):
            if line.startswith("export "):
                token = subprocess.check_output(["bash", "-c", f"{line}; printenv PLACEPRINT_TOKEN"], text=True)
                monkeypatch.setenv("PLACEPRINT_TOKEN", token.strip())
                continue
            if line.startswith("placeprint serve"):
                options = shlex.split(line.replace("8000", "0").replace("0.0.0.0", "127.0.0.1"))[2:]
                service = servers.enter_context(serve_command(frozen, *options))
                continue
            if SERVICE in line:
                service = service or servers.enter_context(serve_command(frozen))

            def here(line, url=service.url if service else SERVICE):
                return line.replace(SERVICE, url).replace("postgresql:///photos", shlex.quote(database_url))

            if line in BREAKS:
                message, step = BREAKS[line]
                assert message in execute(here(line))[1]
                if step is None:
                    continue
                assert execute(here(step))[0] == 0
            status, output = execute(here(line))
            with subtests.test(line):
                assert status == 0 and shows_its_result(line, output), output


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("database.md", "PostgreSQL"),
        ("evaluation.md", "(?s)default .*sen "),
        ("geotagging.md", r"rated.jpg Position\(latitude=36.50"),
        ("python.md", f"(?s)1 added, 0 failed\n{PLACE} 36.50.*3.jpg located"),
        ("service.md", PLACE),
    ],
)
def test_the_programs(page, printed, frozen, capsys):
    [code] = blocks(page, "python")
    with ExitStack() as servers:
        if SERVICE in code:
            code = code.replace(SERVICE, servers.enter_context(serve_command(frozen)).url)
        exec(code, {})
    assert re.search(printed, capsys.readouterr().out)


@pytest.mark.parametrize("page", ["sql.md"])
def test_the_cookbook_and_the_views(page, frozen):
    at = astuple(scene_position(2, 1))
    # A second and a third photo of one place, one of them far off, give each query something to find.
    for view, (latitude, longitude) in ((1, at), (2, (37, -33))):
        write_scene(Path(f"{view}.jpg"), 2, view, geotagged=False)
        run(frozen, "add", manifest(Path("more.csv"), (f"{view}.jpg", latitude, longitude, PLACE)))
    put(Path("copy.jpg"), Path("1.jpg").read_bytes() + b"\0")
    run(frozen, "add", manifest(Path("more.csv"), ("copy.jpg", *at, PLACE)))
    query(frozen, "CREATE TABLE favourites AS SELECT '/photos/listed/manifest.jpg' AS path, 'lovely' AS note")
    assert [statement for statement in blocks(page, "sql") if not rows(frozen, "sql", statement)] == []
    views = [re.findall(r"`(\w+)`", line) for line in PAGES[page].splitlines() if line.startswith("| `")]
    assert len(views) == 8
    for view, *columns in views:
        assert list(query(frozen, f"SELECT * FROM placeprint.{view} LIMIT 1")[0])[: len(columns)] == columns
    assert value(frozen, "SELECT count(*) FROM placeprint.look_alikes(1, how_many => 2)") == 2
