"""The life of the embedded server, with real processes, signals and folders."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from placeprint.core.errors import DatabaseError
from placeprint.postgres import programs
from placeprint.postgres.folder import SOCKET_NAME, SUBFOLDER, ServerFolder, is_held, locked
from placeprint.postgres.keeper import LOG_LIMIT_BYTES
from placeprint.postgres.programs import processes, program
from placeprint.store.connection import Database, database_errors, stop_embedded

# A command that uses the server until its input ends.
COMMAND = """
import sys
from pathlib import Path
from placeprint.core.errors import DatabaseError
from placeprint.postgres.server import EmbeddedServer
try:
    server = EmbeddedServer(Path(sys.argv[1]))
    server.ensure_running()
except DatabaseError as error:
    sys.exit(str(error))
print("ready", flush=True)
sys.stdin.read()
"""
AS_ORDINARY_USER = ("unshare", "--user", "--map-user=65534") if os.geteuid() == 0 else ()
STARTED = "SELECT pg_postmaster_start_time()"


def command(target, prefix=()):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*prefix, sys.executable, "-c", COMMAND, target], **pipes, text=True, process_group=0)


def run(target, prefix=()):
    """Returns only once both pipes are closed, so it fails if the server holds one."""
    return command(target, prefix).communicate(timeout=60)


def require(prefix):
    if prefix and (not shutil.which(prefix[0]) or subprocess.run([*prefix, "true"], capture_output=True).returncode):
        pytest.skip(f"{prefix[0]} does not work here")


def ask(database, query):
    with database.engine.begin() as connection:
        result = connection.exec_driver_sql(query)
        return result.scalar() if result.returns_rows else None


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def files(target):
    return ServerFolder.at((target / SUBFOLDER).resolve())


def postmaster(target):
    return psutil.Process(int(files(target).pid_file.read_text().split()[0]))


def wait_until_gone(target):
    folder = files(target)
    wait_until(lambda: not is_held(folder.server_lock) and not is_held(folder.keeper_lock))
    assert not processes(folder)
    assert not folder.spare_socket_folder.exists()


@pytest.fixture(scope="module")
def awkward_folder(tmp_path_factory):
    """Long, with spaces and shell characters, under a 0700 parent, and already holding somebody's files."""
    parent = tmp_path_factory.mktemp("private")
    parent.chmod(0o700)
    folder = parent / ('my "old" $photos, café 100% ' * 5)
    (folder / "data").mkdir(parents=True)
    folder.chmod(0o751)
    (folder / "data" / "notes.txt").write_text("mine")
    with Database.open(folder) as database:
        ask(database, "CREATE TABLE kept AS SELECT 'café' AS place")
    stop_embedded(folder)
    wait_until_gone(folder)
    return folder


@pytest.fixture
def target(awkward_folder):
    """A library whose server and keeper are not running."""
    yield awkward_folder
    stop_embedded(awkward_folder)
    wait_until_gone(awkward_folder)


def test_the_server_is_private_durable_and_leaves_the_named_folder_alone(target):
    with Database.open(target) as database:
        shown = {name: ask(database, f"SHOW {name}") for name in ["listen_addresses", "fsync", "server_encoding"]}
        assert shown == {"listen_addresses": "", "fsync": "on", "server_encoding": "UTF8"}
        assert ask(database, "SELECT upper(place) FROM kept") == "CAFÉ"
        assert stat.S_IMODE(files(target).socket_folder.stat().st_mode) == 0o700
        psql = subprocess.run([program("psql"), "-XAtc", "SELECT 6 * 7", database.url], capture_output=True, text=True)
        assert psql.stdout == "42\n"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (target.parent, target)] == [0o700, 0o751]
    assert {path.name for path in target.iterdir()} == {"data", SUBFOLDER}
    assert (target / "data" / "notes.txt").read_text() == "mine"


def test_variables_meant_for_other_servers_are_ignored(target, monkeypatch):
    foreign = {"PGPORT": "1", "PGUSER": "x", "PGDATA": "/none", "PGOPTIONS": "-c no=1", "PGCHANNELBINDING": "require"}
    for name, value in foreign.items():
        monkeypatch.setenv(name, value)
    with Database.open(target) as database:
        assert ask(database, "SELECT place FROM kept") == "café"


def test_commands_that_start_at_once_after_a_killed_set_up_share_one_server(tmp_path):
    with command(tmp_path) as first:
        wait_until((tmp_path / SUBFOLDER / "data.partial" / "global" / "pg_control").exists)
        os.killpg(first.pid, signal.SIGKILL)
    assert not files(tmp_path).data.exists()

    def start_time(_):
        with Database.open(tmp_path) as database:
            return ask(database, STARTED)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start_time, range(4)))) == 1

    # Deleting the folder ends its server.
    folder = files(tmp_path)
    assert processes(folder)
    shutil.rmtree(folder.path)
    wait_until(lambda: not processes(folder))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as a second user")
@pytest.mark.parametrize("name", ["library", "too long for a socket " * 5], ids=["short", "long"])
def test_another_user_reaches_neither_the_socket_nor_the_data(name):
    def reaches(path):
        return subprocess.run(["test", "-e", path], user=54321, group=54321, extra_groups=[]).returncode == 0

    # Not under tmp_path, which is closed itself.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        target, umask = Path(scratch, name), os.umask(0)
        try:
            Path(scratch).chmod(0o755)
            with Database.open(target) as database:
                folder = files(target)
                private = [folder.socket_folder / SOCKET_NAME, folder.data, folder.log]
                assert reaches(folder.path)
                assert [(path.exists(), reaches(path)) for path in private] == [(True, False)] * 3
                assert ask(database, "SHOW listen_addresses") == ""
        finally:
            os.umask(umask)
            stop_embedded(target)


def test_it_runs_as_an_ordinary_user_and_holds_no_pipe(target):
    require(AS_ORDINARY_USER)
    assert run(target, AS_ORDINARY_USER) == ("ready\n", "")
    assert processes(files(target))


def test_a_container_user_without_a_name_can_set_up_a_library(tmp_path):
    nameless = ("unshare", "--user", "--map-user=54321", "--map-group=54321")
    require(nameless)
    assert run(tmp_path, nameless) == ("ready\n", "")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_needs_no_user_namespace(target, monkeypatch):
    setpriv = programs.UNPRIVILEGED_ACCOUNTS[1]
    require(setpriv.prefix)
    monkeypatch.setattr(programs, "UNPRIVILEGED_ACCOUNTS", ())
    with pytest.raises(DatabaseError, match="as an ordinary user"):
        Database.open(target)
    monkeypatch.setattr(programs, "UNPRIVILEGED_ACCOUNTS", (setpriv,))
    with Database.open(target) as database:
        assert postmaster(target).uids().real == setpriv.owner
        assert ask(database, "SELECT place FROM kept") == "café"
    stop_embedded(target)
    monkeypatch.undo()
    with Database.open(target) as database:
        assert ask(database, "SELECT place FROM kept") == "café"


def test_an_open_database_outlives_a_killed_server_and_its_busy_backend(target):
    with Database.open(target) as database, psycopg.connect(database.url) as other:
        ask(database, "CREATE TABLE committed AS SELECT 7 AS n")
        orphan = psutil.Process(other.info.backend_pid)
        other.pgconn.send_query(b"DO $$ BEGIN LOOP END LOOP; END $$")
        wait_until(lambda: ask(database, "SELECT count(*) FROM pg_stat_activity WHERE query ^@ 'DO'"))
        killed = postmaster(target)
        killed.kill()
        wait_until(lambda: killed not in processes(files(target)))
        assert orphan in processes(files(target))
        wait_until(lambda: list(processes(files(target))) == [orphan])
        assert ask(database, "SELECT n FROM committed") == 7
        assert orphan not in processes(files(target))
        other.close()


def test_pid_files_that_name_a_living_stranger_are_ignored(target):
    folder = files(target)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        folder.secure_socket_folder()
        for stale in (folder.pid_file, folder.socket_folder / f"{SOCKET_NAME}.lock"):
            stale.write_text(f"{stranger.pid}\n{folder.data}\n")
        assert not stop_embedded(target)
        with Database.open(target) as database:
            assert ask(database, "SELECT place FROM kept") == "café"
        assert stranger.poll() is None


def test_it_survives_ctrl_c_and_stops_after_its_last_user_is_killed(target, monkeypatch):
    monkeypatch.setenv("PLACEPRINT_IDLE_SECONDS", "0")
    with command(target) as starter, command(target) as last:
        assert starter.stdout.readline() == last.stdout.readline() == "ready\n"
        server = postmaster(target)
        for user in (starter, last):
            assert os.getsid(server.pid) != os.getsid(user.pid)
        os.killpg(starter.pid, signal.SIGINT)
        starter.wait()
        wait_for_the_keeper_to_look(target)
        assert server in processes(files(target))
        last.kill()
    wait_until_gone(target)
    assert not files(target).pid_file.exists(), "a clean shutdown removes it"


def wait_for_the_keeper_to_look(target):
    """The keeper empties an overgrown log each time it looks, so a second emptying follows one whole look."""
    log = files(target).log
    for _ in range(2):
        os.truncate(log, LOG_LIMIT_BYTES + 1)
        wait_until(lambda: log.stat().st_size < LOG_LIMIT_BYTES)


def test_a_command_that_arrives_during_the_idle_stop_gets_a_new_server(target, monkeypatch):
    monkeypatch.setenv("PLACEPRINT_IDLE_SECONDS", "0")
    with Database.open(target) as database:
        before = ask(database, STARTED)
        server = postmaster(target)
        server.suspend()  # Holds the keeper in the middle of stopping it.

    def keeper_is_stuck():
        """A mere look holds the lock for an instant."""
        return all(time.sleep(0.05) or is_held(files(target).control_lock) for _ in range(4))

    with ThreadPoolExecutor(1) as pool:
        try:
            wait_until(keeper_is_stuck)
            arriving = pool.submit(Database.open, target)
        finally:
            server.resume()
        with arriving.result() as database:
            assert ask(database, STARTED) > before


def test_keep_running_lasts_until_stop(target, monkeypatch):
    monkeypatch.setenv("PLACEPRINT_IDLE_SECONDS", "0")
    with Database.open(target) as database:
        database.keep_running()
    wait_for_the_keeper_to_look(target)
    psycopg.connect(database.url).close()
    assert stop_embedded(target)
    assert not stop_embedded(target)
    with pytest.raises(DatabaseError, match="server is running"), database_errors():
        psycopg.connect(database.url)
    Database.open(target).close()
    wait_until_gone(target)


def test_a_killed_keeper_is_replaced_without_a_restart(target):
    folder = files(target)
    with Database.open(target) as database:
        before = ask(database, STARTED)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if {"placeprint.postgres.keeper", str(folder.path)} <= set(process.cmdline()):
                process.kill()
    wait_until(lambda: not is_held(folder.keeper_lock))
    with Database.open(target) as database:
        assert ask(database, STARTED) == before
        assert is_held(folder.keeper_lock)


def test_a_server_that_cannot_be_seen_is_never_started_over(target, monkeypatch):
    monkeypatch.setattr(programs, "_VANISH_SECONDS", 0)
    with locked(files(target).server_lock), pytest.raises(DatabaseError, match="Another machine or container"):
        Database.open(target)


def test_the_log_holds_no_data(target):
    with Database.open(target) as database, pytest.raises(Exception, match="my-home"):
        ask(database, "SELECT 'my-home.jpg'::int")
    log = files(target).log.read_text()
    assert "ready to accept" in log
    assert "my-home" not in log


def test_data_of_another_version_is_refused_and_kept(tmp_path):
    version = tmp_path / SUBFOLDER / "data" / "PG_VERSION"
    version.parent.mkdir(parents=True)
    version.write_text("16\n")
    with pytest.raises(DatabaseError, match=r"did not start.*incompatible"):
        Database.open(tmp_path)
    assert version.read_text() == "16\n"


def test_a_file_is_refused_and_stop_creates_nothing(tmp_path):
    (tmp_path / "photo.jpg").write_text("pixels")
    with pytest.raises(DatabaseError, match="Give --db a folder"):
        Database.open(tmp_path / "photo.jpg")
    assert not stop_embedded(tmp_path / "absent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["pixels"]


def test_a_link_in_place_of_the_socket_folder_is_refused(target, tmp_path):
    link = files(target).socket_folder
    link.symlink_to(tmp_path)
    try:
        with pytest.raises(DatabaseError, match="in the way"):
            Database.open(target)
    finally:
        link.unlink()


def test_a_read_only_folder_gets_one_line(tmp_path):
    require(AS_ORDINARY_USER)
    tmp_path.chmod(0o500)
    _, message = run(tmp_path, AS_ORDINARY_USER)
    tmp_path.chmod(0o700)
    assert message.endswith("Permission denied. Give --db a folder that you can write to.\n")
    assert message.count("\n") == 1


def test_a_full_disk_gets_one_line(tmp_path):
    mount = 'mount -t tmpfs -o size=2m none "$0" && exec "$@"'
    on_a_small_disk = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path)
    require(on_a_small_disk)
    _, message = run(tmp_path, on_a_small_disk)
    assert message.endswith("the disk is full. Free some space and try again.\n")
    assert message.count("\n") == 1
