"""What a run tells the outside, seen in its system calls, its requests and the files that it leaves in a fresh home."""

import os
import pickle
import re
import shutil
import subprocess
import sys

import pytest

from placeprint.vision.extractor import describe_photo, new_extractor
from support.albums import album
from support.hub import mock_hub, weights_file

WHOLE_RUN = """
    placeprint() { "$PYTHON" -m placeprint --db library "$@"; }
    trap 'placeprint db stop' EXIT
    placeprint geotag photos --report report.html --write
    placeprint locate photos --format csv
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def run_at(home, *command, **variables):
    """Inherits nothing: onnxruntime keeps quiet by itself where it sees the variables of a CI system."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)} | variables
    result = subprocess.run(command, cwd=home.parent, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


def left_in(home):
    """All files but the converted model."""
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if path.suffix == ".safetensors"]
    return [str(path.relative_to(home)) for path in files if path.suffix != ".safetensors"]


def without_network():
    """Where the system allows it, even a failing test sends nothing."""
    prefix = ("unshare", "--net") if os.geteuid() == 0 else ("unshare", "--net", "--map-current-user")
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else ()


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace on PATH")
def test_a_whole_run_contacts_nothing_and_leaves_no_id(home, town, tmp_path):
    album(tmp_path / "photos", range(2))
    shutil.copy(town / "queries/1.jpg", tmp_path / "photos/untagged.jpg")
    strace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-s", "0", "-o", "calls")
    model = str(weights_file().parent)
    command = (*without_network(), *strace, "sh", "-ec", WHOLE_RUN)
    assert "untagged.jpg" in run_at(home, *command, PYTHON=sys.executable, PLACEPRINT_MODEL=model)
    calls = (tmp_path / "calls").read_text()
    assert ".s.PGSQL" in calls
    assert (re.findall(r".*AF_INET.*", calls), left_in(home)) == ([], [])


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux")
def test_a_worker_that_is_only_handed_a_task_leaves_no_id(home, town, tmp_path):
    task = describe_photo, ((town / "queries/1.jpg").read_bytes(), new_extractor(str(weights_file().parent)))
    (tmp_path / "task").write_bytes(pickle.dumps(task))
    worker = "import pickle; work, arguments = pickle.load(open('task', 'rb')); work(*arguments)"
    run_at(home, *without_network(), sys.executable, "-c", worker)
    assert left_in(home) == []


def test_the_download_asks_only_for_the_weights_and_names_nobody(home):
    download = "from placeprint.vision.dinov2 import WEIGHTS; WEIGHTS.download()"
    with mock_hub() as hub:
        run_at(home, sys.executable, "-c", download, HF_ENDPOINT=hub.url, HF_TOKEN="hf_mine")
    assert {path.rpartition("/")[2] for path, _ in hub.requests} == {"model.safetensors"}
    assert not [headers for _, headers in hub.requests if "hf_mine" in str(headers)]
