"""`wardcast backup`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument


def backup(file: Annotated[Path, Argument(metavar="FILE", help="A file to create")]) -> None:
    """Copy the whole database to a new file. It is safe while the service runs."""
    from app.settings import load_settings

    settings = load_settings()

    from app.store.backup import back_up
    from app.store.database import Database

    # Not migrated first: a backup before an upgrade must open in the release that is running.
    with closing(Database(settings)) as database:
        back_up(database, file)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")
