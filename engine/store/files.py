"""The files that hold each photo, and the manifest rows that named them. A photo goes only with its last file."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from psycopg.rows import class_row, dict_row

from ..photos.labels import Label, given_part
from ..photos.presence import exists, may_exist
from .catalogue import count_change
from .transactions import Connection, integers

# A file with this stamp is read again by the next add, whichever folders that is given.
UNREAD = ""
# And one with this stamp, by the next add that is given the file itself.
OUTDATED = "outdated"


@dataclass(frozen=True, kw_only=True)
class KnownFile:
    path: str
    stamp: str
    size: int | None
    drive: str | None
    missing: bool
    photo_id: int
    content_hash: bytes
    indexed: bool


@dataclass(frozen=True, kw_only=True)
class ManifestRow(Label):
    content_hash: bytes  # of the photo that it labelled


def files_at(connection: Connection, paths: Collection[str]) -> dict[str, KnownFile]:
    return {file.path: file for file in _select(connection, "f.path = ANY(%s)", list(paths))}


def files_under(connection: Connection, folder: str) -> list[KnownFile]:
    return _select(connection, "starts_with(f.path, %s)", _prefix(folder))


def files_of(connection: Connection, photo_ids: Iterable[int]) -> list[KnownFile]:
    return _select(connection, "photo_id = ANY(%s::bigint[])", integers(photo_ids))


def unread_files(connection: Connection) -> list[KnownFile]:
    return _select(connection, "stamp = %s", UNREAD)


def missing_files(connection: Connection) -> list[KnownFile]:
    return _select(connection, "missing")


def missing_photos(connection: Connection) -> frozenset[int]:
    """The ids of the photos whose every file is missing."""
    ids = {file.photo_id for file in missing_files(connection)}
    return frozenset(ids - {file.photo_id for file in files_of(connection, ids) if not file.missing})


def sizes_with_given_labels(connection: Connection, files: Collection[KnownFile]) -> set[int | None]:
    """Of those whose photo has a label that the file itself would not bring along to a new name."""
    rows = connection.cursor(row_factory=dict_row).execute(
        "SELECT photo_id, latitude, longitude, place, source FROM placeprint.labels WHERE photo_id = ANY(%s::bigint[])",
        [integers(file.photo_id for file in files)],
    )
    labels = {row.pop("photo_id"): Label(**row) for row in rows}
    return {file.size for file in files if not given_part(labels.get(file.photo_id, Label())).is_empty}


def mark_missing(connection: Connection, files: Collection[KnownFile]) -> None:
    """Without its stamp, a file is read when it comes back, and so counts again."""
    connection.execute(
        "UPDATE placeprint.files SET missing = true, stamp = %s WHERE path = ANY(%s)",
        [UNREAD, [file.path for file in files]],
    )
    for file in files:
        _list_under_one_of(
            connection, file, [each for each in files_of(connection, [file.photo_id]) if not each.missing]
        )


def set_stamp(connection: Connection, file: KnownFile, stamp: str) -> None:
    query = "UPDATE placeprint.files SET stamp = %s WHERE photo_id = %s AND path = %s"
    connection.execute(query, [stamp, file.photo_id, file.path])


def delete_file(connection: Connection, photo_id: int, path: str) -> None:
    connection.execute("DELETE FROM placeprint.files WHERE photo_id = %s AND path = %s", [photo_id, path])


def release(connection: Connection, file: KnownFile) -> None:
    """The file no longer stands for its photo. A copy takes over; without one the photo is marked for removal."""
    delete_file(connection, file.photo_id, file.path)
    copies = [each for each in files_of(connection, [file.photo_id]) if may_exist(each.path, each.drive)]
    _list_under_one_of(connection, file, copies)
    if not copies:
        query = "UPDATE placeprint.photos SET superseded = true WHERE id = %s AND path = %s"
        connection.execute(query, [file.photo_id, file.path])
    count_change(connection)


def forget_files(connection: Connection, paths: Collection[str]) -> set[int]:
    """Take these files from the photos that have others. Returns the ids of the rest, which the caller removes."""
    files, paths = files_at(connection, paths).values(), set(paths)
    ids = {file.photo_id for file in files}
    copies: dict[int, list[KnownFile]] = {}
    for file in files_of(connection, ids):
        if file.path not in paths and (not file.missing or exists(file.path)):
            copies.setdefault(file.photo_id, []).append(file)
    for file in files:
        if file.photo_id in copies:
            delete_file(connection, file.photo_id, file.path)
            _list_under_one_of(connection, file, copies[file.photo_id])
    connection.execute("DELETE FROM placeprint.estimates WHERE path = ANY(%s)", [list(paths)])
    connection.execute("DELETE FROM placeprint.manifest_rows WHERE path = ANY(%s)", [list(paths)])
    return ids - copies.keys()


def paths_at(connection: Connection, paths: Collection[str]) -> set[str]:
    """Those that the library knows, if only from a manifest's row."""
    return _paths(connection, "path = ANY(%s)", list(paths))


def paths_under(connection: Connection, folder: str) -> set[str]:
    return _paths(connection, "starts_with(path, %s)", _prefix(folder))


def manifest_row(connection: Connection, path: str) -> ManifestRow | None:
    query = "SELECT latitude, longitude, place, content_hash FROM placeprint.manifest_rows WHERE path = %s"
    return connection.cursor(row_factory=class_row(ManifestRow)).execute(query, [path]).fetchone()


def keep_manifest_row(connection: Connection, path: str, row: Label, content_hash: bytes) -> None:
    connection.execute("DELETE FROM placeprint.manifest_rows WHERE path = %s", [path])
    connection.execute(
        "INSERT INTO placeprint.manifest_rows VALUES (%s, %s, %s, %s, %s)",
        [path, row.latitude, row.longitude, row.place, content_hash],
    )


def follow_edit(connection: Connection, file: KnownFile, content_hash: bytes, *, whole_photo: bool) -> None:
    """A row that labelled the file before its metadata was edited speaks of its new content too."""
    query = "UPDATE placeprint.manifest_rows SET content_hash = %s WHERE content_hash = %s AND (path = %s OR %s)"
    connection.execute(query, [content_hash, file.content_hash, file.path, whole_photo])


def forget_manifest_rows(connection: Connection, photo_ids: Collection[int]) -> None:
    hashes = list({file.content_hash for file in files_of(connection, photo_ids)})
    connection.execute("DELETE FROM placeprint.manifest_rows WHERE content_hash = ANY(%s)", [hashes])


def _list_under_one_of(connection: Connection, file: KnownFile, copies: Collection[KnownFile]) -> None:
    """If the photo was listed under `file`, its label may have come from there, so the copies are read again."""
    if not copies:
        return
    successor = min(copies, key=lambda copy: (not exists(copy.path), copy.path))
    query = "UPDATE placeprint.photos SET path = %s WHERE id = %s AND path = %s"
    if connection.execute(query, [successor.path, file.photo_id, file.path]).rowcount:
        connection.execute("UPDATE placeprint.files SET stamp = %s WHERE photo_id = %s", [UNREAD, file.photo_id])
        count_change(connection)


def _select(connection: Connection, condition: str, *parameters: object) -> list[KnownFile]:
    rows = connection.cursor(row_factory=class_row(KnownFile)).execute(
        "SELECT f.path, stamp, size, drive, missing, photo_id, content_hash, segment_id IS NOT NULL AS indexed"
        f" FROM placeprint.files f JOIN placeprint.photos ON id = photo_id WHERE {condition} ORDER BY f.path",
        parameters,
    )
    return rows.fetchall()


def _paths(connection: Connection, condition: str, parameter: object) -> set[str]:
    queries = (f"SELECT path FROM placeprint.{table} WHERE {condition}" for table in ("files", "manifest_rows"))
    return {path for query in queries for (path,) in connection.execute(query, [parameter])}


def _prefix(folder: str) -> str:
    return folder.rstrip("/") + "/"
