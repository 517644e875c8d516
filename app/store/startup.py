"""Migrates a database and installs the starter models. Several processes may do so at once."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DatabaseError

import migrations
from app.settings import Settings
from app.store import registry, starters
from app.store.database import Database
from models.errors import UnavailableError, WardcastError
from models.tasks import TASKS

STARTUP_LOCK = "startup"
_MIGRATIONS = Path(migrations.__file__).parent
_ABANDONED_SECONDS = 24 * 3600


def open_database(settings: Settings) -> Database:
    _clear_scratch(settings)
    database = Database(settings)
    try:
        _prepare(database, settings)
    except (UnavailableError, DatabaseError) as error:
        database.close()
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise WardcastError(f"cannot open the database {database.url}: {cause}") from None
    return database


def _clear_scratch(settings: Settings) -> None:
    """A process that is killed while it reads a cohort leaves the patients' files behind."""
    for folder in settings.folder("scratch").iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)


def _prepare(database: Database, settings: Settings) -> None:
    if database.is_sqlite:
        # Changing the journal mode fails rather than waits if another process is doing so.
        with FileLock(settings.home / "startup.lock"), database.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.write(STARTUP_LOCK) as connection:
        if not _is_current(connection):
            _migrate(connection)
    with database.write(registry.REGISTRY_LOCK) as connection:
        for task in TASKS:
            starters.install(connection, task, settings.manual_activation)


def _is_current(connection: Connection) -> bool:
    """Checked without Alembic, whose import would be a tenth of start-up and stay in memory."""
    newest = max(path.name for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
    if not inspect(connection).has_table("alembic_version"):
        return False
    applied = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return newest.startswith(f"{applied}_")


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    if connection.dialect.name == "postgresql":
        # Under another name, the processes that wait do not take a long step for a pause.
        connection.execute(text("SET LOCAL application_name = 'wardcast migration'"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise WardcastError(f"the database is from a newer release of Wardcast: {error}") from None
