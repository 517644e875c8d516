"""`wardcast answers`."""

import sys

from app.cli.arguments import actor, open_installation

_WHO = ("encounter_id", "patient_id", "ward")
_OUTCOME = ("died", "died_at", "discharged_at", "icu_at", "acuity")
_AUDIT_PART = 1000


def answers() -> None:
    """Print every recorded answer with its encounter's outcome, as CSV for a chart review."""
    with open_installation() as (settings, database), database.read() as connection:
        from app.patients.chart import ANSWER_FIELDS, review_rows
        from app.store import audit, site
        from app.store.patients import encounters
        from models.inference.csv_output import as_cell
        from models.readers.spreadsheet import write_csv

        stored = encounters.every(connection)
        # In parts, since a feed's messages wait for each.
        for start in range(0, len(stored), _AUDIT_PART):
            with database.write() as trail:
                ids = (one.id for one in stored[start : start + _AUDIT_PART])
                audit.add(trail, actor(), "read", "answers", ids)
        columns = (*_WHO, *ANSWER_FIELDS, *_OUTCOME)
        rows = review_rows(connection, site.load(connection, settings.setting), stored)
        write_csv(sys.stdout, columns, ([as_cell(row[name]) for name in columns] for row in rows))
