import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from placeprint.demo.scenes import scene_name
from support import cli_reference
from support.cli import rows, run

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def among_photos(town, tmp_path, monkeypatch):
    shutil.copytree(town, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)


def test_the_cli_reference_is_current():
    assert cli_reference.FILE.read_text() == cli_reference.reference()


def test_every_command_has_an_example():
    commands = [each.command for each in cli_reference.contexts() if not isinstance(each.command, click.Group)]
    assert [command.name for command in commands if "placeprint " not in command.help.partition("Example")[2]] == []


@pytest.mark.usefixtures("among_photos")
def test_the_readme_commands_run(database_url):
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("placeprint ")]
    shutil.copy("photos/queries/3.jpg", "street.jpg")
    # The service never returns, and has tests of its own.
    outputs = [run(database_url, *command).stdout for command in commands if command[0] != "serve"]
    assert len(outputs) >= 6
    assert "located" in outputs[0]
    assert Path("why.png").read_bytes().startswith(b"\x89PNG")
    assert rows(database_url, "status")[0]["photos"] == 12


@pytest.mark.usefixtures("among_photos")
def test_the_python_example_runs(capsys):
    exec(blocks("docs/python.md", "python")[0], {})
    printed = capsys.readouterr().out
    assert "12 added, 0 failed" in printed
    assert scene_name(3) in printed
    assert printed.count(".jpg located") == 6


def test_the_demo_locates_what_its_library_shows():
    answers = rows("unused", "demo")
    assert [row["place"] for row in answers] == [row["shows"] if row["in_library"] else None for row in answers]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from placeprint.commands import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "cv2", "sqlalchemy", "psycopg", "PIL", "fastapi", "rich", "httpx"}.isdisjoint(loaded)
