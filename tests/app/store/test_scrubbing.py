"""Scrubbing SQLite while others read and write, on a table whose pages split and merge often."""

import random
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.settings import Settings
from app.store import page_gaps, scrubbing
from app.store.database import Database
from app.store.startup import open_database
from tests.installation import eventually


def prepare(database, *pragmas):
    with database.read() as connection:
        for pragma in (*pragmas, "journal_mode = WAL"):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        connection.exec_driver_sql("CREATE TABLE notes (key TEXT PRIMARY KEY, body BLOB)")


@pytest.fixture
def database(tmp_path):
    with closing(Database(Settings(home=tmp_path, database_url=None))) as database:
        prepare(database)
        yield database


def add_notes(database, mark, count, seed=0):
    """Some bodies need overflow pages, and begin with the bytes that b-tree pages do."""
    draw = random.Random(f"{mark}{seed}")
    sizes = draw.choices([8, 90, 700, 9000], [30, 30, 8, 1], k=count)
    rows = [
        (f"{draw.getrandbits(48):012x}{mark}", bytes(draw.choices([0, 2, 5, 10, 13, 200], k=size)))
        for size in sizes
    ]
    with database.write() as connection:
        connection.exec_driver_sql("INSERT INTO notes VALUES (?, ?)", rows)
    return rows


def delete_notes(database, mark):
    with database.write() as connection:
        connection.exec_driver_sql("DELETE FROM notes WHERE key LIKE ?", (f"%{mark}",))
        scrubbing.request(connection)


def leave_traces(database, mark):
    """Add and delete rows until a page's gap holds a copy of one. Returns the rows that stay."""
    kept = []
    for attempt in range(20):
        for seed in range(attempt * 10, attempt * 10 + 10):
            add_notes(database, mark, 300, seed)
            kept += add_notes(database, "kept", 300, f"{mark}{seed}")
        delete_notes(database, mark)
        with database.read() as connection:
            if mark.encode() in connection.connection.serialize():
                return kept
    pytest.fail("secure_delete left nothing to scrub")


def checkpoint(database):
    with database.read() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")


def on_disk(database, *suffixes):
    # By another process: closing the file in this one would drop SQLite's locks on it.
    return subprocess.check_output(["cat", *(database.url.database + end for end in suffixes)])


def assert_holds(database, rows):
    with database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalars().all() == ["ok"]
        assert sorted(map(tuple, connection.exec_driver_sql("SELECT * FROM notes"))) == sorted(rows)


@pytest.mark.parametrize("pragma", ["page_size = 512", "page_size = 65536", "auto_vacuum = FULL"])
def test_the_copies_that_secure_delete_misses_are_removed(tmp_path, pragma):
    with closing(Database(Settings(home=tmp_path, database_url=None))) as database:
        prepare(database, pragma)
        kept = leave_traces(database, "MARK")

        scrubbing.finish(database)

        assert b"MARK" not in on_disk(database, "", "-wal")
        assert_holds(database, kept)


def test_pages_that_are_written_after_the_scan_are_scrubbed_too(database, tmp_path):
    kept = leave_traces(database, "EARLY")
    steps = page_gaps.zero(tmp_path / "wardcast.db")
    next(steps)

    kept += leave_traces(database, "MARK")
    # This would let the next write restart the log, but for the scrub's reader.
    checkpoint(database)
    kept += add_notes(database, "kept", 1)
    list(steps)

    checkpoint(database)
    assert b"MARK" not in on_disk(database, "")
    assert_holds(database, kept)


def test_a_concurrent_writer_loses_nothing_and_the_file_stays_sound(database):
    kept, stop = [], threading.Event()

    def write():
        for seed in range(100_000):
            kept.extend(add_notes(database, "feed", 5, seed))
            if stop.wait(0.005):
                return

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        try:
            for mark in ("MARK1", "MARK2", "MARK3"):
                kept.extend(leave_traces(database, mark))
                scrubbing.finish(database)
                assert b"MARK" not in on_disk(database, "", "-wal")
        finally:
            stop.set()
    writing.result()
    assert_holds(database, kept)


def test_a_long_reader_delays_the_scrub_and_no_writer(database):
    leave_traces(database, "MARK")
    with ThreadPoolExecutor(1) as thread, closing(sqlite3.connect(database.url.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM notes").fetchall()
        scrub, waits = thread.submit(scrubbing.finish, database), []
        for seed in range(20):
            began = time.monotonic()
            add_notes(database, "feed", 1, seed)
            waits.append(time.monotonic() - began)
            time.sleep(0.05)
        assert not scrub.done()

    scrub.result()
    assert max(waits) < 2
    assert b"MARK" not in on_disk(database, "", "-wal")


def test_a_scrub_that_was_killed_is_finished_at_the_next_start(installation):
    installation.home.mkdir()
    settings = Settings(home=installation.home, database_url=None)
    with closing(open_database(settings)) as database:
        prepare(database)
        # A reader from before the deletion keeps the first server from finishing.
        with closing(sqlite3.connect(database.url.database)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM notes").fetchall()
            kept = leave_traces(database, "MARK")
            server = installation.serve("--no-worker")
            eventually(lambda: "sqlite3_shell" in commands(server.process.popen.pid))
            server.process.kill()

        installation.serve("--no-worker")

        eventually(lambda: b"MARK" not in on_disk(database, "", "-wal"))
        assert_holds(database, kept)


def commands(session):
    return subprocess.check_output(["ps", "-o", "comm=", "-s", str(session)], text=True)
