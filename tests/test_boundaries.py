"""What the layers promise beyond their imports, which `make lint` checks."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

from placeprint import DatabaseError, Library, Search
from placeprint.client import search_parameters
from placeprint.core.answers import METHODS
from placeprint.core.options import options_of
from placeprint.service.app import create_app
from placeprint.service.settings import ServiceSettings

ENGINE = Path(__file__).parents[1] / "engine"
ABOVE_THE_LIBRARY = {"client.py", "commands", "evaluation", "explanation", "geotagging", "progressive", "service"}

# A system without POSIX, as far as placeprint's own code can tell. The packages that it uses bring their own ports.
WITHOUT_POSIX = """
import builtins, sys

def guarded(name, globals=None, *rest, real=builtins.__import__, **more):
    ours = (globals or {}).get("__name__", "").startswith("placeprint")
    if ours and name in ("fcntl", "grp", "pwd", "resource", "termios"):
        raise SystemExit(f"{globals['__name__']} imports {name}")
    return real(name, globals, *rest, **more)

builtins.__import__ = guarded
import json, pkgutil, placeprint
from placeprint.commands import main

for module in pkgutil.walk_packages(placeprint.__path__, "placeprint."):
    if not module.name.startswith(("placeprint.postgres", "placeprint.__main__")):
        __import__(module.name)
for command in json.loads(sys.argv[2]):
    main(["--db", sys.argv[1], *command], standalone_mode=False)
print("embedded:", [name for name in sys.modules if name.startswith("placeprint.postgres.")])
"""


def nodes_in(files, kind):
    for file in files:
        yield from ((file.name, node) for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, kind))


def test_nothing_above_the_library_reaches_through_it():
    files = [file for file in ENGINE.rglob("*.py") if file.relative_to(ENGINE).parts[0] in ABOVE_THE_LIBRARY]
    used = {(name, node.attr) for name, node in nodes_in(files, ast.Attribute)}
    assert ("run.py", "locate_features") in used
    assert [each for each in used if each[1] in ("database", "snapshot")] == []


def test_no_method_is_recognised_by_its_name():
    compared = [
        (name, ast.unparse(node))
        for name, node in nodes_in(ENGINE.rglob("*.py"), ast.Compare)
        if "method" in ast.unparse(node) and any(getattr(each, "value", None) in [*METHODS] for each in ast.walk(node))
    ]
    assert compared == []


def test_an_unknown_method_is_refused_at_once():
    with pytest.raises(ValueError, match="one of default, sen, mvss"):
        Search(method="best")


def test_the_service_and_the_client_offer_every_search_option(library):
    operation = create_app(library, ServiceSettings()).openapi()["paths"]["/v1/locate"]["post"]
    offered = {each["name"]: each["schema"] for each in operation["parameters"]}
    assert list(offered) == [each.name for each in options_of(Search)]
    assert (offered["k"]["default"], offered["k"]["maximum"], offered["method"]["enum"]) == (50, 1000, [*METHODS])
    changed = {"method": "sen", "min_confidence": 0, "k": 3, "distance": "l1", "matches": 2}
    assert search_parameters(Search(**changed)) == changed


def test_a_url_needs_no_posix_code(town, town_url, tmp_path):
    commands = [["locate", str(town / "queries/0.jpg")], ["db", "backup", str(tmp_path / "a.zip")], ["db", "check"]]
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, town_url, json.dumps(commands)], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert " located " in ran.stdout
    assert (tmp_path / "a.zip").exists()
    assert ran.stdout.endswith("embedded: []\n")


def test_a_folder_is_refused_where_there_is_no_embedded_server(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="needs Linux or macOS"):
        patch.setattr("placeprint.store.connection.sys", type("Windows", (), {"platform": "win32"}))
        Library.open(tmp_path / "library")
    assert list(tmp_path.iterdir()) == []
