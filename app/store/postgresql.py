"""Connections to PostgreSQL that give up on a server that has stopped answering.

TCP cannot tell a frozen server from a busy one, and a deadline on statements would end long ones
that are sound. So a statement that has had no answer for a second is checked on, over another
connection, and goes on for as long as the server is at work on it.
"""

import threading
from collections.abc import Callable
from contextlib import closing
from math import inf
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, Engine, create_engine, event

_CHECK_SECONDS, _ANSWER_SECONDS = 1, 3
# How long one of Wardcast's processes may keep others waiting for a lock while it sends nothing.
PAUSE_SECONDS = 10

# Not idle_in_transaction_session_timeout, which misses a process that is paused within a pipeline,
# and would end long reads that are in nobody's way.
_END_PAUSED = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
        AND application_name = current_setting('application_name') AND wait_event_type = 'Client'
        AND state_change < now() - interval '{PAUSE_SECONDS} s'
        AND pid IN (
            SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
            WHERE wait_event_type = 'Lock'
                AND application_name = current_setting('application_name'))"""
_IDLE = f"""
    SELECT pid FROM pg_stat_activity
    WHERE starts_with(state, 'idle') AND state_change < now() - interval '{_ANSWER_SECONDS} s'"""
# A plan that is made while a table is small scans it whole, and is kept as the table grows.
_USE_INDEXES = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan"""

T = TypeVar("T")


def open_engine(url: URL, lock_seconds: float | None, by_key: bool = False) -> Engine:
    """With `by_key`, for statements that find their rows by key and need no transaction."""
    options = {
        "connect_timeout": _ANSWER_SECONDS,
        "tcp_user_timeout": 10_000,
        "fallback_application_name": "wardcast",
    }
    engine = create_engine(
        url,
        hide_parameters=True,
        pool_pre_ping=True,
        connect_args=options,
        **({"isolation_level": "AUTOCOMMIT"} if by_key else {}),
    )
    monitor = _ServerMonitor({**engine.dialect.create_connect_args(url)[1], **options})

    @event.listens_for(engine, "do_connect")
    def connect(
        _: object, __: object, ___: object, parameters: dict[str, Any]
    ) -> _WatchedConnection:
        connection = monitor.connect(parameters)
        if lock_seconds:
            connection.execute(f"SET lock_timeout = '{lock_seconds} s'")
        if by_key:
            connection.execute(_USE_INDEXES)
        connection.commit()
        return connection

    return engine


class _WatchedConnection(psycopg.Connection[tuple[Any, ...]]):
    """A connection that asks, while the server is silent, whether to go on waiting."""

    # Given the backend's process id, and when it was last heard from.
    is_lost: Callable[[int, float], bool]

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except ConnectionTimeout:
            self.pgconn.finish()
            raise

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        heard_at, lost = monotonic(), False
        try:
            wanted = next(steps)
            while True:
                # psycopg resumes this ten times a second, even if the socket is not ready.
                if ready := (yield wanted):
                    heard_at, lost = monotonic(), False
                elif lost:
                    # One turn after the check, since the answer may have come during it.
                    raise ConnectionTimeout("the server is not answering")
                elif monotonic() - heard_at > _CHECK_SECONDS:
                    lost = self.is_lost(self.pgconn.backend_pid, heard_at)
                wanted = steps.send(ready)
        except StopIteration as stop:
            result: T = stop.value
            return result


class _ServerMonitor:
    """Checks on the server, at most once a second, for all of an engine's connections."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters, self._lock = parameters, threading.Lock()
        self._checked_at = self._timed_out_at = -inf
        self._idle: set[int] = set()

    def connect(self, parameters: dict[str, Any]) -> _WatchedConnection:
        # The pool replaces a lost connection at once, which would double its caller's wait.
        if (began := monotonic()) - self._timed_out_at < 0.25:
            raise ConnectionTimeout("the server is not answering")
        try:
            connection = _WatchedConnection.connect(**parameters)
        except psycopg.OperationalError:
            # By the clock, since a host with several addresses gives only the last one's error.
            if monotonic() - began > _ANSWER_SECONDS - 0.1:
                self._timed_out_at = monotonic()
            raise
        connection.is_lost = self._is_lost
        return connection

    def _is_lost(self, backend: int, heard_at: float) -> bool:
        """Whether the server is silent, or the backend has not taken up the statement."""
        with self._lock:
            if self._timed_out_at < heard_at and monotonic() - self._checked_at > _CHECK_SECONDS:
                self._check()
            ignored = backend in self._idle and self._checked_at - heard_at > _ANSWER_SECONDS
            return ignored or self._timed_out_at > heard_at

    def _check(self) -> None:
        self._checked_at, self._idle = monotonic(), set()
        try:
            with closing(self.connect(self._parameters | {"autocommit": True})) as connection:
                connection.is_lost = lambda _, heard_at: monotonic() - heard_at > _ANSWER_SECONDS
                self._idle = {backend for (backend,) in connection.execute(_IDLE)}
                connection.execute(_END_PAUSED)
        except ConnectionTimeout:
            self._timed_out_at = monotonic()
        except psycopg.Error:
            # A refusal, as for too many connections, is an answer.
            pass
