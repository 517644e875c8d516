"""`wardcast backup`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument

from app.cli.arguments import actor
from models.errors import UnavailableError


def backup(file: Annotated[Path, Argument(metavar="FILE", help="A file to create")]) -> None:
    """Copy the whole database to a new file. It is safe while the service runs."""
    from app.settings import load_settings

    settings = load_settings()

    from app.store.audit import add_if_migrated
    from app.store.backup import back_up
    from app.store.database import Database

    # Not migrated first: a backup before an upgrade must open in the release that is running.
    with closing(Database(settings)) as database:
        back_up(database, file)
        try:
            add_if_migrated(database, actor(), "backup")
        except UnavailableError as error:
            # A full disk is when a backup is most needed.
            print(f"warning: the audit trail lacks this backup: {error}", file=sys.stderr)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")
