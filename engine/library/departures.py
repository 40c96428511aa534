"""Takes files from their photos. A label goes with the last file that gives it, and a photo with its last file."""

from collections.abc import Collection, Iterable

from ..photos.presence import exists, is_gone, may_exist
from ..store import files, photos
from ..store.catalogue import count_change
from ..store.estimates import forget_matches
from ..store.files import KnownFile
from ..store.labels import delete_label, write_label
from ..store.transactions import Connection
from .labels import given_part


def gone_files(connection: Connection, collection: int, folders: Iterable[str]) -> list[KnownFile]:
    """Those that have newly gone from these folders, with their copies that have gone from anywhere."""

    def gone(among: Iterable[KnownFile]) -> list[KnownFile]:
        return [file for file in among if not file.missing and is_gone(file.path, file.drive)]

    inside = gone(file for folder in folders for file in files.files_under(connection, collection, folder))
    return gone(files.files_of(connection, {file.photo_id for file in inside})) if inside else []


def mark_missing(connection: Connection, gone: Collection[KnownFile]) -> None:
    files.mark_missing(connection, gone)
    for file in gone:
        _list_under_one_of(connection, file, [each for each in _like(connection, file) if not each.missing])


def lost_files(connection: Connection, collection: int) -> list[KnownFile]:
    """The missing files that no copy stands in for. If they gave a label, it is no evidence while they are away."""
    missing = files.missing_files(connection, collection)
    present = [each for each in files.files_of(connection, {file.photo_id for file in missing}) if not each.missing]
    kept, labelled = {each.photo_id for each in present}, {each.photo_id for each in present if each.labelled}
    return [file for file in missing if file.photo_id not in (labelled if file.labelled else kept)]


def prunable_paths(connection: Connection, collection: int) -> list[str]:
    """The missing files that have not come back, and the queries outside the catalogue that have certainly gone."""
    missing = [file.path for file in files.missing_files(connection, collection) if not exists(file.path)]
    return missing + [path for path in files.bare_query_paths(connection, collection) if is_gone(path, None)]


def release(connection: Connection, file: KnownFile) -> None:
    """The file no longer stands for its photo. A copy takes over; without one the photo is marked for removal."""
    files.delete_file(connection, file)
    copies = [each for each in files.files_of(connection, [file.photo_id]) if may_exist(each.path, each.drive)]
    if not copies and file.listed_path == file.path:
        photos.supersede(connection, file.photo_id)
    elif copies and file.labelled and not any(each.labelled for each in copies):
        _keep_given_part(connection, file.photo_id)
    _list_under_one_of(connection, file, copies)
    if file.labelled:
        count_change(connection)


def unlabel(connection: Connection, photo_id: int) -> None:
    """The photo stays in the catalogue. The next update of the index takes its postings out."""
    delete_label(connection, photo_id)
    forget_matches(connection, [photo_id])
    count_change(connection)


def forget_files(connection: Connection, collection: int, paths: Collection[str]) -> set[int]:
    """Take these files from the photos that have others. Returns the ids of the rest, which the caller removes."""
    forgotten, paths = files.files_at(connection, collection, paths).values(), set(paths)
    ids = {file.photo_id for file in forgotten}
    copies: dict[int, list[KnownFile]] = {}
    for file in files.files_of(connection, ids):
        if file.path not in paths and (not file.missing or exists(file.path)):
            copies.setdefault(file.photo_id, []).append(file)
    for file in forgotten:
        if others := copies.get(file.photo_id):
            files.delete_file(connection, file)
            _list_under_one_of(connection, file, others)
            if file.labelled and not any(each.labelled for each in others):
                unlabel(connection, file.photo_id)
    files.forget_paths(connection, collection, paths)
    return ids - copies.keys()


def _keep_given_part(connection: Connection, photo_id: int) -> None:
    held = photos.held_by_id(connection, photo_id)
    if held is None or (given := given_part(held.label)).is_empty:
        unlabel(connection, photo_id)
    else:
        write_label(connection, photo_id, given)
        files.mark_labelled(connection, photo_id)


def _like(connection: Connection, file: KnownFile) -> list[KnownFile]:
    """The files of its photo that can stand in for it."""
    return [each for each in files.files_of(connection, [file.photo_id]) if each.labelled or not file.labelled]


def _list_under_one_of(connection: Connection, file: KnownFile, copies: Collection[KnownFile]) -> None:
    """If the photo was listed under `file`, its label may have come from there, so the copies are read again."""
    if not copies:
        return
    successor = min(copies, key=lambda copy: (not copy.labelled, not exists(copy.path), copy.path))
    if photos.replace_path(connection, file.photo_id, file.path, successor.path):
        files.mark_unread(connection, file.photo_id)
        count_change(connection)
