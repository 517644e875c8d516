"""`wardcast answers`."""

import sys

from app.cli.arguments import open_installation

_WHO = ("encounter_id", "patient_id", "ward")
_OUTCOME = ("died", "died_at", "discharged_at", "icu_at", "acuity")


def answers() -> None:
    """Print every recorded answer with its encounter's outcome, as CSV for a chart review."""
    with open_installation() as (settings, database), database.read() as connection:
        from app.patients.chart import ANSWER_FIELDS, review_rows
        from app.store import site
        from models.inference.csv_output import as_cell
        from models.readers.spreadsheet import write_csv

        columns = (*_WHO, *ANSWER_FIELDS, *_OUTCOME)
        rows = review_rows(connection, site.load(connection, settings.setting))
        write_csv(sys.stdout, columns, ([as_cell(row[name]) for name in columns] for row in rows))
