"""Removes what deleted rows leave behind in SQLite's file and log, while others read and write."""

import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection

from app.store import page_gaps
from app.store.database import Database
from app.store.sqlite_shell import SqliteShell, open_shell
from models.errors import UnavailableError

_DEADLINE_SECONDS = 600
# Writers wait while the log is being emptied, so each attempt at that is short.
_ATTEMPT_SECONDS = 0.1


def request(connection: Connection) -> None:
    """Note that a scrub is due. Call it in the transaction that deletes, to survive a kill."""
    if connection.dialect.name == "sqlite":
        _add_pending(connection, 1)


def finish(database: Database) -> None:
    """Scrub the database if that is due. Call it outside any transaction."""
    if not database.is_sqlite:
        return
    # The log lies beside the file itself, not beside a link to it.
    file = Path(str(database.url.database)).resolve()
    deadline = time.monotonic() + _DEADLINE_SECONDS
    # One at a time, and one scrub serves all the deletions that waited for it.
    with FileLock(f"{file}-scrub.lock"):
        with database.read() as connection:
            if not (pending := _pending(connection)):
                return
        for _ in chain(page_gaps.zero(file), _empty_log(file)):
            if time.monotonic() > deadline:
                raise UnavailableError(
                    "it is deleted, but the database has been too busy to overwrite its last"
                    " traces; that will be tried again within a minute"
                )
        with database.write() as connection:
            _add_pending(connection, -pending)


def _empty_log(file: Path) -> Iterator[None]:
    """Truncate the log, yielding between attempts: a backup or a report may still be reading it."""
    with open_shell(file) as shell:
        shell.wait_for_locks(_ATTEMPT_SECONDS)
        while True:
            # A passive checkpoint does the copying, and blocks nobody.
            busy, frames, copied = _checkpoint(shell, "PASSIVE")
            if not busy and frames - copied < 100 and not _checkpoint(shell, "TRUNCATE")[0]:
                return
            time.sleep(_ATTEMPT_SECONDS)
            yield


def _checkpoint(shell: SqliteShell, mode: str) -> list[int]:
    return [int(field) for field in shell.run(f"PRAGMA wal_checkpoint({mode});")[0].split("|")]


def _pending(connection: Connection) -> int:
    """The deletions that await a scrub. The count is in the file's header."""
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def _add_pending(connection: Connection, deletions: int) -> None:
    connection.exec_driver_sql(f"PRAGMA user_version = {_pending(connection) + deletions}")
