"""The files that hold each photo, and the manifest rows that named them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from psycopg.rows import class_row

from .labels import Label
from .transactions import Connection, integers

# A file with this stamp is read again by the next add, whichever folders that is given.
UNREAD = ""
# And one with this stamp, by the next add that is given the file itself.
OUTDATED = "outdated"

# The tables that know paths. The last three may know a path that holds no photo of the catalogue.
_FILES = "files JOIN (SELECT id AS photo_id, collection_id FROM placeprint.photos) p USING (photo_id)"
_BY_PATH = ("manifest_rows", "estimates", "estimated_paths")


@dataclass(frozen=True, kw_only=True)
class File:
    path: str
    stamp: str
    size: int | None = None
    drive: str | None = None
    problem: str | None = None  # why a position that it holds was left out


@dataclass(frozen=True, kw_only=True)
class KnownFile(File):
    missing: bool
    labelled: bool  # it gives or shares its photo's label
    photo_id: int
    content_hash: bytes
    listed_path: str  # the file that its photo is listed under
    indexed: bool


@dataclass(frozen=True, kw_only=True)
class ManifestRow(Label):
    content_hash: bytes  # of the photo that it labelled


def files_at(connection: Connection, collection: int, paths: Collection[str]) -> dict[str, KnownFile]:
    found = _select(connection, "collection_id = %s AND f.path = ANY(%s)", collection, list(paths))
    return {file.path: file for file in found}


def files_under(connection: Connection, collection: int, folder: str) -> list[KnownFile]:
    return _select(connection, "collection_id = %s AND starts_with(f.path, %s)", collection, _prefix(folder))


def files_of(connection: Connection, photo_ids: Iterable[int]) -> list[KnownFile]:
    return _select(connection, "photo_id = ANY(%s::bigint[])", integers(photo_ids))


def unread_files(connection: Connection, collection: int) -> list[KnownFile]:
    return _select(connection, "collection_id = %s AND stamp = %s", collection, UNREAD)


def missing_files(connection: Connection, collection: int) -> list[KnownFile]:
    return _select(connection, "collection_id = %s AND missing", collection)


def files_with_place_only(connection: Connection, collection: int) -> list[KnownFile]:
    """Those whose photo has a place and no position."""
    place_only = "EXISTS (SELECT FROM placeprint.labels l WHERE l.photo_id = f.photo_id AND latitude IS NULL)"
    return _select(connection, f"collection_id = %s AND labelled AND {place_only}", collection)


def write_file(connection: Connection, photo_id: int, file: File, *, labelled: bool) -> None:
    connection.execute(
        "INSERT INTO placeprint.files (photo_id, path, stamp, size, drive, problem, labelled)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (photo_id, path)"
        " DO UPDATE SET stamp = excluded.stamp, size = excluded.size, drive = excluded.drive,"
        " problem = excluded.problem, labelled = excluded.labelled, missing = false",
        [photo_id, file.path, file.stamp, file.size, file.drive, file.problem, labelled],
    )


def mark_missing(connection: Connection, files: Collection[KnownFile]) -> None:
    """Without its stamp, a file is read when it comes back, and so counts again."""
    connection.execute(
        "UPDATE placeprint.files SET missing = true, stamp = %s WHERE photo_id = ANY(%s::integer[]) AND path = ANY(%s)",
        [UNREAD, integers(file.photo_id for file in files), [file.path for file in files]],
    )


def mark_unread(connection: Connection, photo_id: int) -> None:
    connection.execute("UPDATE placeprint.files SET stamp = %s WHERE photo_id = %s", [UNREAD, photo_id])


def mark_labelled(connection: Connection, photo_id: int) -> None:
    connection.execute("UPDATE placeprint.files SET labelled = true WHERE photo_id = %s", [photo_id])


def set_stamp(connection: Connection, file: KnownFile, stamp: str) -> None:
    query = "UPDATE placeprint.files SET stamp = %s WHERE photo_id = %s AND path = %s"
    connection.execute(query, [stamp, file.photo_id, file.path])


def delete_file(connection: Connection, file: KnownFile) -> None:
    connection.execute("DELETE FROM placeprint.files WHERE photo_id = %s AND path = %s", [file.photo_id, file.path])


def paths_at(connection: Connection, collection: int, paths: Collection[str]) -> set[str]:
    """Those that the library knows, if only from a manifest's row or as a query."""
    return _paths(connection, (_FILES, *_BY_PATH), collection, "path = ANY(%s)", list(paths))


def paths_under(connection: Connection, collection: int, folder: str) -> set[str]:
    return _paths(connection, (_FILES, *_BY_PATH), collection, "starts_with(path, %s)", _prefix(folder))


def bare_query_paths(connection: Connection, collection: int) -> set[str]:
    """The paths that were asked about, and under which the catalogue holds no file."""
    asked = _paths(connection, ["estimates"], collection, "photo_id IS NULL")
    asked |= _paths(connection, ["estimated_paths"], collection, "true")
    return asked - files_at(connection, collection, asked).keys()


def forget_paths(connection: Connection, collection: int, paths: Collection[str]) -> None:
    """Delete what is kept by path, and not by photo."""
    for table in _BY_PATH:
        query = f"DELETE FROM placeprint.{table} WHERE collection_id = %s AND path = ANY(%s)"
        connection.execute(query, [collection, list(paths)])


def manifest_row(connection: Connection, collection: int, path: str) -> ManifestRow | None:
    rows = connection.cursor(row_factory=class_row(ManifestRow)).execute(
        "SELECT latitude, longitude, place, content_hash FROM placeprint.manifest_rows"
        " WHERE collection_id = %s AND path = %s",
        [collection, path],
    )
    return rows.fetchone()


def keep_manifest_row(connection: Connection, collection: int, path: str, row: Label, content_hash: bytes) -> None:
    query = "DELETE FROM placeprint.manifest_rows WHERE collection_id = %s AND path = %s"
    connection.execute(query, [collection, path])
    connection.execute(
        "INSERT INTO placeprint.manifest_rows (collection_id, path, latitude, longitude, place, content_hash)"
        " VALUES (%s, %s, %s, %s, %s, %s)",
        [collection, path, row.latitude, row.longitude, row.place, content_hash],
    )


def follow_edit(connection: Connection, collection: int, old_hash: bytes, new_hash: bytes, path: str | None) -> None:
    """The rows that labelled a photo speak of its edited content too: all of them, or the one for `path`."""
    connection.execute(
        "UPDATE placeprint.manifest_rows SET content_hash = %s"
        " WHERE collection_id = %s AND content_hash = %s AND path = coalesce(%s, path)",
        [new_hash, collection, old_hash, path],
    )


def forget_manifest_rows(connection: Connection, collection: int, photo_ids: Collection[int]) -> None:
    hashes = list({file.content_hash for file in files_of(connection, photo_ids)})
    query = "DELETE FROM placeprint.manifest_rows WHERE collection_id = %s AND content_hash = ANY(%s)"
    connection.execute(query, [collection, hashes])


def _select(connection: Connection, condition: str, *parameters: object) -> list[KnownFile]:
    rows = connection.cursor(row_factory=class_row(KnownFile)).execute(
        "SELECT f.path, stamp, size, drive, problem, missing, labelled, photo_id, content_hash,"
        " p.path AS listed_path, segment_id IS NOT NULL AS indexed"
        f" FROM placeprint.files f JOIN placeprint.photos p ON id = photo_id WHERE {condition} ORDER BY f.path",
        parameters,
    )
    return rows.fetchall()


def _paths(
    connection: Connection, tables: Iterable[str], collection: int, condition: str, *parameters: object
) -> set[str]:
    queries = (
        f"SELECT DISTINCT path FROM placeprint.{each} WHERE collection_id = %s AND {condition}" for each in tables
    )
    return {path for query in queries for (path,) in connection.execute(query, [collection, *parameters])}


def _prefix(folder: str) -> str:
    return folder.rstrip("/") + "/"
