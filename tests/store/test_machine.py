"""The embedded server on processors that lack instructions, and under a container's memory limit."""

import ctypes
import platform
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from placeprint.core.errors import DatabaseError
from placeprint.postgres.folder import SUBFOLDER, ServerFolder
from placeprint.postgres.machine import check_processor, memory_bytes
from placeprint.postgres.programs import choose_account, program
from placeprint.store.connection import Database, stop_embedded

QEMU = shutil.which("qemu-x86_64")
needs_qemu = pytest.mark.skipif(not QEMU or platform.machine() != "x86_64", reason="needs qemu-x86_64, on x86-64")
VECTOR_WORK = (
    "CREATE TEMP TABLE t AS SELECT array_fill(n, '{384}')::halfvec(384) v FROM generate_series(1, 50) n; "
    "CREATE INDEX ON t USING hnsw (v halfvec_ip_ops); SET enable_seqscan = off; "
    "SELECT 'nearest ' || (v::real[])[1] FROM t ORDER BY v <#> array_fill(1, '{384}')::halfvec LIMIT 1\n"
)
MB = 2**20


@needs_qemu
def test_a_processor_without_avx2_is_refused_before_anything_is_made(tmp_path):
    command = [QEMU, "-cpu", "IvyBridge", sys.executable, "-m", "placeprint", "--db", tmp_path / "db", "db", "upgrade"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 1
    assert all(words in result.stderr for words in ("with AVX2, FMA, which", "postgresql://")), result.stderr
    assert not (tmp_path / "db").exists()


@needs_qemu
def test_the_bundled_pgvector_needs_avx2_and_nothing_newer(tmp_path):
    """This fails if another version of the wheel needs more than is checked for, or no longer needs it."""
    Database.open(tmp_path).close()
    stop_embedded(tmp_path)
    folder = ServerFolder.at(tmp_path / SUBFOLDER)

    def work_on(processor):
        postgres = [program("postgres"), "--single", "-D", folder.data, "postgres"]
        command = [*choose_account(folder).prefix, QEMU, "-cpu", processor, *postgres]
        return subprocess.run(command, input=VECTOR_WORK, capture_output=True, text=True, timeout=300)

    assert "nearest 50" in work_on("Haswell").stdout
    assert work_on("IvyBridge").returncode == -signal.SIGILL


@pytest.mark.parametrize(
    ("capabilities", "missing"),
    [(0x887, "SVE, FHM, LRCPC2, LSE"), (0x10119FFF, "SVE, FHM, LRCPC2"), (0xDFFFFFFF - 2**32, None)],
    ids=["Raspberry Pi 4", "Raspberry Pi 5", "Neoverse V1"],
)
def test_arm_processors_are_judged_by_what_the_kernel_reports(capabilities, missing, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(getauxval=lambda _: capabilities))
    if missing:
        with pytest.raises(DatabaseError, match=f"with {missing}, which"):
            check_processor()
    else:
        check_processor()


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": 512 * MB}, 512 * MB),
        ("0::/a/b:c", {"a/memory.max": 300 * MB, "a/b:c/memory.max": "max", "d/memory.max": MB}, 300 * MB),
        ("0::/a", {"a/memory.max": 300 * MB, "a/memory.high": 200 * MB}, 200 * MB),
        ("5:cpu:/\n4:memory:/docker/id\n0::/", {"memory/memory.limit_in_bytes": 256 * MB}, 256 * MB),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": 400 * MB, "memory/memory.limit_in_bytes": 2**63}, 400 * MB),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
        ("0::/", {"memory.max": "max"}, None),
        (None, {}, None),
    ],
)
def test_memory_is_the_tightest_limit_above_the_process(groups, files, limit, tmp_path):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_bytes(tmp_path) == (limit or psutil.virtual_memory().total)


def test_the_server_takes_its_settings_from_the_limit(tmp_path):
    limit = (
        "mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && "
        f'echo {512 * MB} | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes && exec "$@"'
    )
    container = ["unshare", "--map-root-user", "--mount", "sh", "-c", limit, "sh"]
    if not shutil.which("unshare") or subprocess.run([*container, "true"], capture_output=True).returncode:
        pytest.skip("unshare does not work here")
    subprocess.run([*container, sys.executable, "-m", "placeprint", "--db", tmp_path, "db", "upgrade"], check=True)
    expected = {
        "shared_buffers": "64MB",
        "effective_cache_size": "256MB",
        "maintenance_work_mem": "64MB",
        "autovacuum_work_mem": "32MB",
        "work_mem": "8MB",
    }
    with Database.open(tmp_path) as database, database.engine.connect() as connection:
        assert {name: connection.exec_driver_sql(f"SHOW {name}").scalar() for name in expected} == expected
