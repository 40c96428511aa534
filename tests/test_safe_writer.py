import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from placeprint.core.safe_writer import OccupiedError, WriteError, anything, draft_path, new_file, nothing

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "file"


def write(path, data=b"new", replaces=anything, **options):
    with new_file(path, replaces=replaces, **options) as file:
        file.write(data)
    return path.stat().st_mode & 0o777


def photo(path, mode):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    path.chmod(mode)
    return path


def test_only_what_is_recognised_is_replaced(out):
    def ours(file):
        return file.read(4) == b"ours"

    write(out, b"ours 1", nothing)
    write(out, b"theirs", ours)
    with pytest.raises(OccupiedError, match="would be lost"):
        write(out, b"ours 2", ours)
    assert out.read_bytes() == b"theirs"


def test_a_file_that_arrives_meanwhile_is_kept(out):
    with pytest.raises(OccupiedError), new_file(out, replaces=nothing):
        out.write_bytes(b"theirs")
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"theirs"]


def test_a_failure_leaves_the_old_file_and_no_draft(out):
    write(out, b"old")
    with pytest.raises(KeyboardInterrupt), new_file(out, replaces=anything) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"old"]


def test_a_kill_leaves_the_old_file_and_the_next_run_tidies_up(out):
    write(out, b"old")
    script = (
        "import os, pathlib, sys\nfrom placeprint.core.safe_writer import anything, new_file\n"
        "with new_file(pathlib.Path(sys.argv[1]), replaces=anything) as file:\n"
        "    file.write(b'half'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert out.read_bytes() == b"old"
    assert draft_path(out).stat().st_mode & 0o777 == 0o600
    write(out)
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"new"]


def test_a_draft_that_someone_holds_open_is_not_reused(out):
    with draft_path(out).open("w+b") as held:
        write(out, b"secret")
        assert held.read() == b""


def test_of_racing_writers_that_replace_nothing_one_wins(out):
    def attempt(number):
        try:
            return write(out, b"%d" % number, nothing) and number
        except OccupiedError:
            return None

    with ThreadPoolExecutor(8) as pool:
        [winner] = filter(None, pool.map(attempt, range(1, 33)))
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"%d" % winner]


def test_a_zip_can_be_written_and_is_private(out):
    with new_file(out, replaces=nothing) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a", "b")
    with zipfile.ZipFile(out) as archive:
        assert archive.read("a") == b"b"
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("modes", "folder_mode", "expected"),
    [
        ((0o644, 0o777), 0o755, 0o644),
        ((0o644, 0o600), 0o755, 0o600),
        ((0o444, 0o440), 0o755, 0o640),
        ((0o644,), 0o700, 0o600),
        ((0o644,), 0o750, 0o640),
    ],
)
def test_no_more_readable_than_the_sources(out, tmp_path, modes, folder_mode, expected):
    sources = [photo(tmp_path / "photos" / str(number), mode) for number, mode in enumerate(modes)]
    (tmp_path / "photos").chmod(folder_mode)
    assert write(out, sources=sources) == expected


def test_replacing_never_widens_access(out, tmp_path):
    public, private = photo(tmp_path / "public", 0o644), photo(tmp_path / "private", 0o600)
    assert [write(out, sources=[each]) for each in (public, private, public)] == [0o644, 0o600, 0o600]


def test_a_source_that_has_gone_counts_as_private(out, tmp_path):
    assert write(out, sources=[photo(tmp_path / "public", 0o644), tmp_path / "gone"]) == 0o600


@needs_root
def test_a_groups_rights_pass_only_to_that_group(out, tmp_path):
    family, club = photo(tmp_path / "family", 0o640), photo(tmp_path / "club", 0o640)
    os.chown(family, -1, 1234)
    os.chown(club, -1, 2345)
    assert (write(out, sources=[family]), out.stat().st_gid) == (0o640, 1234)
    assert write(out, sources=[family, club]) == 0o600


def test_what_is_no_ordinary_file_is_refused(out):
    os.mkfifo(out)
    out.with_name("loop").symlink_to("loop")
    for path in (out, out.parent, out.with_name("loop"), out.with_name("absent") / "file"):
        with pytest.raises(WriteError, match="cannot write"):
            write(path)
