"""Alerts for the patients who have become overdue, which no message announces."""

from itertools import islice
from math import inf

from sqlalchemy import insert

from app.patients.alert_wording import alert_content
from app.patients.timelines import load
from app.settings import Settings
from app.store import site
from app.store.database import Database
from app.store.patients import alerts, encounters
from app.store.patients.alerts import NewAlerts

_LOCK = "overdue"
# Small batches, since each blocks recording.
_BATCH_SIZE = 50
_REASON = (
    "No result for over 24 hours, so the score is out of date. Take the patient's observations,"
    " or end the encounter if they have left."
)


def raise_overdue(database: Database, settings: Settings, now: float) -> None:
    """Raise one alert for each patient who became overdue in the last day."""
    with database.read() as connection:
        current = site.load(connection, settings.setting, settings.timezone)
        found = alerts.newly_overdue(connection, now, current.bedded_wards)
    rules, reader = current.alert_rules, current.reader()
    ids = (id for id, (ward, _) in found.items() if rules.of_ward(ward).overdue)
    while batch := list(islice(ids, _BATCH_SIZE)):
        with database.write(_LOCK) as connection:
            new = NewAlerts(settings.destinations, now)
            # Again, since a result or another worker may have come first.
            still = alerts.newly_overdue(connection, now, current.bedded_wards, batch)
            for stored in encounters.named(connection, still):
                if stored.id in still:
                    facts = load(connection, stored, reader, inf).timeline.state.facts
                    content = alert_content(
                        stored, facts, _REASON, ["overdue"], still[stored.id][1]
                    )
                    new.add(stored.id, None, content, facts.patient_ids)
            for table, rows in new.rows.items():
                if rows:
                    connection.execute(insert(table).values(rows))
