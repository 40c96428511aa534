"""A backup on disk: a zip of manifest.json and each table's binary COPY, every member with its CRC-32."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ...core.errors import DatabaseError
from ...core.safe_writer import OccupiedError, new_file, nothing
from ...vision.features import FEATURE_SETTINGS
from ..schema import is_known

_FORMAT = 1
_MANIFEST = "manifest.json"
_LONGEST_MANIFEST = 1 << 20
_CHUNK = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = _FORMAT
    revision: str  # of the schema
    features: str  # how they were extracted
    photos: int
    last_id: int  # of the sequence ids
    columns: dict[str, list[str]]  # by table


class BackupWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def write_manifest(self, manifest: Manifest) -> None:
        self._archive.writestr(_MANIFEST, json.dumps(asdict(manifest), indent=2))

    def write_table(self, table: str, chunks: Iterable[bytes | memoryview]) -> None:
        with self._archive.open(f"{table}.copy", "w", force_zip64=True) as member:
            for chunk in chunks:
                member.write(chunk)


class Backup:
    """A file whose every byte of data has been checked."""

    def __init__(self, file: BinaryIO) -> None:
        self._archive = zipfile.ZipFile(file)
        fields = _manifest_fields(self._archive)
        if fields["format"] > _FORMAT or not is_known(fields["revision"]):
            raise DatabaseError("This backup was made by a newer placeprint. Nothing was changed. Upgrade placeprint.")
        self.manifest = Manifest(**fields)
        if self.manifest.features != FEATURE_SETTINGS:
            raise DatabaseError("This backup holds features of another kind. Nothing was changed. Upgrade placeprint.")
        for table in self.manifest.columns:
            for _ in self.read_table(table):
                pass

    def read_table(self, table: str) -> Iterator[bytes]:
        with self._archive.open(f"{table}.copy") as member:
            while chunk := member.read(_CHUNK):
                yield chunk


@contextmanager
def new_backup(path: Path, *, replace: bool) -> Iterator[BackupWriter]:
    """The file appears, readable only by its owner, once it is complete and on the disk."""
    try:
        with new_file(path, replaces=_is_backup if replace else nothing) as file, writer_to(file) as writer:
            yield writer
    except OccupiedError as error:
        if replace:
            raise DatabaseError(f"{path} is no placeprint backup, so it is kept. Choose another name.") from error
        raise DatabaseError(f"{path} exists. Choose another name, or add --replace.") from error


@contextmanager
def writer_to(file: BinaryIO) -> Iterator[BackupWriter]:
    # Packed bits and JPEGs do not compress.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED) as archive:
        yield BackupWriter(archive)


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    with _file_errors(path):
        file = path.open("rb")
    with file:
        try:
            backup = Backup(file)
        except DatabaseError:
            raise
        except Exception as error:  # What zipfile raises depends on which byte is wrong.
            raise DatabaseError(f"{path} is damaged, or is no placeprint backup. Nothing was changed.") from error
        with _file_errors(path):
            yield backup


def photo_rows(path: Path) -> tuple[int, bytes]:
    """How many photos a backup of any release holds, and the binary COPY of `photos`. 0 for what is no sound backup."""
    try:
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return int(_manifest_fields(archive)["photos"]), archive.read("photos.copy")
    except Exception:  # What zipfile raises depends on which byte is wrong.
        pass
    return 0, b""


def _manifest_fields(archive: zipfile.ZipFile) -> dict[str, Any]:
    with archive.open(_MANIFEST) as member:
        return dict(json.loads(member.read(_LONGEST_MANIFEST)))


def _is_backup(file: BinaryIO) -> bool:
    """Many other zips have a manifest.json, and a backup that the user has put more files into is theirs."""
    try:
        with zipfile.ZipFile(file) as archive:
            tables = Manifest(**_manifest_fields(archive)).columns
            return set(archive.namelist()) == {_MANIFEST, *(f"{table}.copy" for table in tables)}
    except Exception:
        return False


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatabaseError(f"{path}: {error.strerror or error}.") from error
