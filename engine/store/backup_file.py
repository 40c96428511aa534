"""A backup on disk: a zip of manifest.json and each table's binary COPY, every member with its CRC-32."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import DatabaseError
from ..photos.atomic import sync_folder
from ..vision.features import FEATURE_SETTINGS
from .schema import REVISION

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

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        with archive.open(_MANIFEST) as member:
            fields = json.loads(member.read(_LONGEST_MANIFEST))
        if fields["format"] > _FORMAT or fields["revision"] > REVISION:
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
    with _file_errors(path):
        _refuse_existing(path, replace)
        descriptor, name = tempfile.mkstemp(prefix="placeprint-", suffix=".unfinished", dir=path.parent)
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                # Packed bits and JPEGs do not compress.
                with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED) as archive:
                    yield BackupWriter(archive)
                file.flush()
                os.fsync(descriptor)
            _refuse_existing(path, replace)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(path.parent)


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    with _file_errors(path):
        file = path.open("rb")
    with file:
        try:
            backup = Backup(zipfile.ZipFile(file))
        except DatabaseError:
            raise
        except Exception as error:  # What zipfile raises depends on which byte is wrong.
            raise DatabaseError(f"{path} is damaged, or is no placeprint backup. Nothing was changed.") from error
        with _file_errors(path):
            yield backup


def _refuse_existing(path: Path, replace: bool) -> None:
    if path.exists() and not path.is_file():
        raise DatabaseError(f"{path} is not a plain file. Name the file to write.")
    if os.path.lexists(path) and not replace:
        raise DatabaseError(f"{path} exists. Choose another name, or add --replace.")


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatabaseError(f"{path}: {error.strerror or error}.") from error
