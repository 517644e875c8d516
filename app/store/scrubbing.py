"""Removes what deleted rows leave behind in SQLite's file and log."""

from sqlalchemy import Connection

from app.store.database import Database
from models.errors import UnavailableError


def request(connection: Connection) -> None:
    """Note that a scrub is due. Call it in the transaction that deletes, to survive a kill."""
    if connection.dialect.name == "sqlite":
        _set_pending(connection, _pending(connection) + 1)


def finish(database: Database) -> None:
    """Scrub the database if that is due. Call it outside any transaction."""
    if not database.is_sqlite:
        return
    with database.read() as connection:
        if not (pending := _pending(connection)):
            return
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise UnavailableError("it is deleted, but the database's log is in use; ask again")
    with database.write() as connection:
        if _pending(connection) == pending:
            _set_pending(connection, 0)


def _pending(connection: Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def _set_pending(connection: Connection, erasures: int) -> None:
    connection.exec_driver_sql(f"PRAGMA user_version = {erasures}")
