"""Connections and transactions."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError

from app.settings import Settings
from app.store.faults import CircuitBreaker, LastFault, named_faults
from models.errors import WardcastError

_BUSY_SECONDS = 30


class Database:
    """A SQLite or PostgreSQL database, behind one interface.

    `lock_seconds` is the longest wait for another's lock. By default that is 30 s on SQLite, and
    on PostgreSQL as long as the other is at work.
    """

    def __init__(self, settings: Settings, lock_seconds: float | None = None) -> None:
        self.url = _url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        open_engine = _sqlite if self.is_sqlite else _postgresql
        self.engine = open_engine(self.url, lock_seconds, by_key=False)
        self._by_key = open_engine(self.url, lock_seconds, by_key=True)
        self._connecting, self._writing = CircuitBreaker(), LastFault()
        self._locking = defaultdict[str | None, CircuitBreaker](CircuitBreaker)

    @property
    def fault(self) -> str | None:
        """Why the latest attempt to connect or to write failed, if it did."""
        return self._connecting.message or self._writing.message

    @contextmanager
    def read(self, by_key: bool = False) -> Iterator[Connection]:
        """`by_key` is quicker where each statement finds a few rows by key, and stands alone."""
        with self._connecting.guarded():
            connection = (self._by_key if by_key else self.engine).connect()
        with named_faults(), connection:
            yield connection

    @contextmanager
    def write(self, lock: str | None = None, by_key: bool = False) -> Iterator[Connection]:
        """A transaction. Those that name the same lock run one at a time, in every process.

        With `by_key`, PostgreSQL commits each statement as it runs, and so holds no lock between.
        """
        with self.read(by_key) as connection, self._writing.noted(), connection.begin():
            with self._locking[None if self.is_sqlite else lock].guarded():
                self._lock(connection, lock)
            yield connection

    def close(self) -> None:
        self.engine.dispose()
        self._by_key.dispose()

    def _lock(self, connection: Connection, lock: str | None) -> None:
        if self.is_sqlite:
            # Up front, since a reader that turns writer fails at once instead of waiting.
            connection.connection.cursor().execute("BEGIN IMMEDIATE")
        elif lock:
            connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(lock.encode()))))


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "wardcast.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise WardcastError(
        "WARDCAST_DATABASE_URL must look like postgresql://user:password@host/name"
        " or sqlite:////path/to/file.db"
    )


def _sqlite(url: URL, lock_seconds: float | None, by_key: bool) -> Engine:
    engine = create_engine(
        url,
        # Errors would otherwise quote their parameters, which may be patient data.
        hide_parameters=True,
        # Writers that wait for the lock must not leave readers without a connection.
        max_overflow=-1,
        # A connection loses its cached pages whenever another writes, so prefer the last one used.
        pool_use_lifo=True,
        # A group of messages has statements of its own for each number of rows.
        connect_args={"timeout": lock_seconds or _BUSY_SECONDS, "cached_statements": 512},
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        # A feed writes the same pages again and again, and a checkpoint copies each only once.
        connection.execute("PRAGMA wal_autocheckpoint = 4000")
        connection.execute("PRAGMA foreign_keys = ON")
        # A deleted dataset must not linger in the file's free pages.
        connection.execute("PRAGMA secure_delete = ON")
        if by_key:
            # Otherwise each commit of a feed makes a temporary file, to undo its statements from.
            connection.execute("PRAGMA temp_store = MEMORY")

    return engine


def _postgresql(url: URL, lock_seconds: float | None, by_key: bool) -> Engine:
    # Imported here, so that an installation on SQLite does not load psycopg.
    from app.store.postgresql import open_engine

    return open_engine(url, lock_seconds, by_key)
