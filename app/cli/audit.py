"""`wardcast audit`."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from typer import Option

from app.cli.arguments import open_installation

_COLUMNS = ("id", "time", "actor", "action", "encounter_id", "encounter_hash", "detail")
_PAGE = 10_000


def audit(
    encounter_id: Annotated[str | None, Option(help="Only this one's, even if erased")] = None,
    actor: Annotated[str | None, Option(help="Only this key's or person's")] = None,
    since: Annotated[datetime | None, Option(help="Only from this day or time on, in UTC")] = None,
) -> None:
    """Print the audit trail as CSV, the newest first."""
    with open_installation(act="audit") as (_, database):
        from app.store.audit import page
        from models.readers.spreadsheet import write_csv

        def rows() -> Iterator[list[Any]]:
            before, start = None, since and since.replace(tzinfo=UTC)
            while True:
                # A short read for each page, since a long one would hold up erasure.
                with database.read() as connection:
                    entries = page(connection, _PAGE, before, encounter_id, actor)
                wanted = [entry for entry in entries if not start or entry["time"] >= start]
                if not wanted:
                    return
                for entry in wanted:
                    cells = dict(entry, time=entry["time"].isoformat(timespec="milliseconds"))
                    yield [cells[name] for name in _COLUMNS]
                before = entries[-1]["id"]

        write_csv(sys.stdout, _COLUMNS, rows())
