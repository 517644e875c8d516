"""A real PostgreSQL for the tests, run from the system's binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.installation import paused

# Read now, since Wardcast's settings move it into a private folder.
_TEMPORARY = tempfile.gettempdir()


def binaries():
    """The folder of the server's programs. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    if initdb := shutil.which("initdb") or next(iter(debian), None):
        return Path(initdb).resolve().parent
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up("install PostgreSQL's server (initdb, pg_ctl) to test on it too")


class Cluster:
    def __init__(self, durable=False):
        self._fsync = "on" if durable else "off"
        self.binaries, self._names = binaries(), count()
        # PostgreSQL refuses to run as root, and no other user can enter pytest's folders.
        self._user = "nobody" if os.getuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="wardcast-postgres-", dir=_TEMPORARY))
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        self._run("initdb", "--username=wardcast", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={self._fsync} -c max_connections=200"
        self._run("pg_ctl", "start", "--log=log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    @contextmanager
    def frozen(self):
        """With every process stopped, as on a machine that hangs. Its sockets stay open."""
        postmaster = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        with paused(int(postmaster)):
            children = subprocess.run(["pgrep", "-P", postmaster], capture_output=True).stdout
            with paused(*map(int, children.split())):
                yield

    def new_database(self):
        """The URL of an empty database."""
        server, name = f"postgresql://wardcast@127.0.0.1:{self.port}", f"test{next(self._names)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self.binaries / program, "--pgdata=data", *arguments]
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
