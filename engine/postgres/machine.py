"""What this machine offers an embedded server: the processor's instructions, and memory."""

import ctypes
import platform
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from ..core.errors import DatabaseError

# The wheels' pgvector is compiled for the machine that built it. These lists come from its disassembly, and hold for
# the version that pyproject.toml pins. The wheel for Apple's processors runs on all of them.
_X86_NEEDS = {"AVX2": "AVX2", "FMA": "FMA3", "F16C": "FP16"}  # OpenCV's names
_ARM_NEEDS = {"SVE": 22, "FHM": 23, "LRCPC2": 26, "LSE": 8}  # Bits of AT_HWCAP
_AT_HWCAP = 16
_OPENCV_FEATURES = 512


def check_processor() -> None:
    """Refuse a processor on which the server would start, and then die of an illegal instruction."""
    if missing := _missing_instructions():
        raise DatabaseError(
            f"The embedded server's pgvector needs a processor with {', '.join(missing)}, which this one lacks. "
            "Install PostgreSQL and pgvector from your system's packages, and give --db a postgresql:// URL. "
            "In a virtual machine, choosing the processor type 'host' may do instead."
        )


def _missing_instructions() -> list[str]:
    if platform.machine() == "x86_64":
        import cv2

        present = {cv2.getHardwareFeatureName(n) for n in range(_OPENCV_FEATURES) if cv2.checkHardwareSupport(n)}
        return [name for name, feature in _X86_NEEDS.items() if feature not in present]
    if platform.machine() == "aarch64" and sys.platform == "linux":
        capabilities = ctypes.CDLL(None).getauxval(ctypes.c_ulong(_AT_HWCAP))
        return [name for name, bit in _ARM_NEEDS.items() if not capabilities >> bit & 1]
    return []


def memory_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit on this process's control group and those above it."""
    limits = [int(psutil.virtual_memory().total)]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # No limit reads "max".
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> list[Path]:
    """A container may see its own group at the top of the tree, whatever its path, so the top is always among them."""
    files: list[Path] = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for level in (group, *group.parents):
                if not controllers:  # Version 2
                    files += [root / "sys/fs/cgroup" / level / name for name in ("memory.max", "memory.high")]
                elif "memory" in controllers.split(","):
                    files.append(root / "sys/fs/cgroup/memory" / level / "memory.limit_in_bytes")
    return files
