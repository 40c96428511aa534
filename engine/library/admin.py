"""Looks after a library's database."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ..core.workers import Progress, no_progress
from ..store.admin import citus
from ..store.admin.backup import back_up, restore
from ..store.admin.backup_file import open_backup
from ..store.admin.health import Health, check_library
from ..store.connection import Database, stop_embedded
from ..store.schema import stored_revision
from ..store.user_sql import Result, read_query, write_query
from .library import Library


class Admin:
    """Each call opens the library and closes it again. Only `upgrade` and `restore` set up a new one."""

    def __init__(self, db: str | None, progress: Progress = no_progress) -> None:
        self._db = db
        self._progress = progress

    def url(self) -> str:
        """For other programs. An embedded server stays up until `stop`."""
        with self._open() as library:
            library.database.keep_running()
            return library.database.url

    def stop(self) -> bool:
        """Stop the embedded server, and say whether it was running."""
        return stop_embedded(self._db)

    def upgrade(self) -> str | None:
        """Bring the schema up to date, and return its revision."""
        with self._open(create=True) as library:
            return stored_revision(library.database)

    def check(self) -> Health:
        with self._open() as library:
            return check_library(library.database, self._progress)

    def backup(self, file: Path, *, replace: bool = False) -> int:
        """Write the library as it is, without upgrading it, and return how many photos it holds."""
        with Database.open(self._db, create=False) as database:
            return back_up(database, file, replace=replace, progress=self._progress)

    def restore(self, file: Path, *, replace: bool = False) -> int:
        """Load a backup, all or nothing, and return how many photos it holds."""
        with open_backup(file) as backup, self._open(create=True) as library:
            restore(library.database, backup, replace=replace, progress=self._progress)
            library.upgrade_index(self._progress)
        return backup.manifest.photos

    def distribute(self) -> bool:
        """Spread the library over a Citus cluster's workers. False if it was already."""
        with self._open() as library:
            return citus.distribute(library.database)

    @contextmanager
    def sql(self, query: str, *, write: bool = False) -> Iterator[Result]:
        """The user's own query. Its rows can be read until the block ends."""
        with self._open() as library:
            database = library.database
            with nullcontext(write_query(database, query)) if write else read_query(database, query) as result:
                yield result

    def _open(self, *, create: bool = False) -> Library:
        return Library.open(self._db, create=create, progress=self._progress)
