"""Tells a file that has gone from one whose drive is merely unplugged."""

import os
import re
from pathlib import Path


def is_file(stored: str) -> bool:
    """An upload has a name and no file."""
    return stored.startswith("/")


def on_disk(stored: str) -> Path:
    """The path behind one as the library holds it, where a byte that is not UTF-8 is an escape."""
    unescaped = re.sub(rb"\\x([89a-f][0-9a-f])", lambda escape: bytes([int(escape[1], 16)]), stored.encode())
    return Path(stored if os.path.lexists(stored) else os.fsdecode(unescaped))


def exists(stored: str) -> bool:
    return is_file(stored) and os.path.lexists(on_disk(stored))


def drive_of(path: Path) -> Path:
    """The mount point of the file system that holds the file's folder."""
    folder = Path(os.path.realpath(path.parent))
    return next(each for each in (folder, *folder.parents) if os.path.ismount(each))


def is_unplugged(drive: str | None) -> bool:
    return drive is not None and not os.path.ismount(on_disk(drive))


def may_exist(stored: str, drive: str | None) -> bool:
    """An upload cannot go, and nobody can tell what an unplugged drive holds."""
    return not is_file(stored) or exists(stored) or is_unplugged(drive)


def is_gone(stored: str, drive: str | None) -> bool:
    """Whether the file, or a folder above it, has certainly been taken out of a folder that is present."""
    if may_exist(stored, drive):
        return False
    path = on_disk(stored)
    # A link whose target is away counts as found here, and then cannot be listed.
    absent = next(each for each in (path, *path.parents) if os.path.lexists(each.parent))
    if drive is None and absent != path:
        return False  # The absent folder may have been a mount point.
    try:
        absent.lstat()
    except FileNotFoundError:
        return _holds_something(absent.parent)
    except OSError:
        pass  # Denied, or a share that does not answer.
    return False


def _holds_something(folder: Path) -> bool:
    """An empty folder may be a mount point. Desktops leave hidden files in those."""
    try:
        with os.scandir(folder) as entries:
            return any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
