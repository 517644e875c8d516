"""A consistent copy of a database that is in use."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from app.store.database import Database
from models.errors import WardcastError

_SYNC_SECONDS = 0.05


def back_up(database: Database, file: Path) -> None:
    """Create `file`, for its owner alone. It appears only once it is whole and on disk."""
    _require_new(file)
    try:
        descriptor, name = tempfile.mkstemp(".partial", f"{file.name}.", file.parent)
    except OSError as error:
        raise WardcastError(f"cannot write in {file.parent}: {error.strerror}") from None
    partial = Path(name)
    try:
        with ThreadPoolExecutor(1) as thread:
            copy = thread.submit(_vacuum_into if database.is_sqlite else _dump, database.url, name)
            # Little by little, since one large sync would hold up the service's own.
            while wait([copy], _SYNC_SECONDS).not_done:
                os.fsync(descriptor)
        copy.result()
        os.fsync(descriptor)
        _publish(partial, file)
    finally:
        os.close(descriptor)
        partial.unlink(missing_ok=True)


def _require_new(file: Path) -> None:
    if os.path.lexists(file):
        raise WardcastError(f"{file} exists; name a new file, or delete that one first")


def _publish(partial: Path, file: Path) -> None:
    try:
        # Unlike a rename, this fails if the name has been taken meanwhile.
        file.hardlink_to(partial)
    except OSError:
        # Some network file systems have no links.
        _require_new(file)
        partial.rename(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _vacuum_into(url: URL, target: str) -> None:
    source = Path(str(url.database)).absolute()
    if not source.exists():
        raise WardcastError(
            f"there is no database at {source};"
            " give WARDCAST_HOME or WARDCAST_DATABASE_URL as the service has them"
        )
    try:
        with closing(sqlite3.connect(source, timeout=30)) as connection:
            connection.execute("VACUUM INTO ?", [target])
    except sqlite3.Error as error:
        raise WardcastError(f"cannot back up {source}: {error}") from None


def _dump(url: URL, target: str) -> None:
    advice = "install PostgreSQL's client programs, of the server's version or later"
    if not (program := shutil.which("pg_dump")):
        raise WardcastError(f"pg_dump is not on the PATH; {advice}")
    # Any user can read a command line, so the password goes in the environment.
    password = url.normalized_query.get("password", [url.password])[-1]
    environment = os.environ | ({"PGPASSWORD": password} if password else {})
    environment.setdefault("PGCONNECT_TIMEOUT", "10")
    command = [program, "--format=custom", "--no-password", "--file", target]
    command += ["--dbname", _connection_string(url)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        cause = "; ".join(done.stderr.strip().splitlines()[:2]) or "pg_dump was killed"
        raise WardcastError(f"{cause}; {advice}" if "server version:" in cause else cause)


def _connection_string(url: URL) -> str:
    """The connection's parameters, without the password."""
    from psycopg.conninfo import make_conninfo

    _, parameters = url.get_dialect()().create_connect_args(url)
    return make_conninfo(
        **{name: value for name, value in parameters.items() if name != "password"}
    )
