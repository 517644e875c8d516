"""Erase encounters, on request or once they are old."""

import time
from datetime import timedelta

from sqlalchemy import delete, select

from app.store import scrubbing
from app.store.database import Database
from app.store.patients import outcomes
from app.store.patients.encounters import ENCOUNTERS_LOCK
from app.store.patients.tables import encounters
from app.store.tables import now

# Small batches with gaps, since each blocks the storing of predictions.
_BATCH_SIZE, _GAP_SECONDS = 100, 0.05


def erase(database: Database, id: str) -> None:
    with database.write(ENCOUNTERS_LOCK) as connection:
        erased = connection.execute(delete(encounters).where(outcomes.has_id(id))).rowcount
        if erased:
            scrubbing.request(connection)
    # Even if it is gone already, since an earlier request may have failed at this step.
    scrubbing.finish(database)
    if not erased:
        raise outcomes.UnknownEncounterError


def expire(database: Database, days: float) -> int:
    """Erase the encounters with no message or first outcome in `days`, and count them."""
    since, erased = now() - timedelta(days), 0
    columns = encounters.c
    no_recent_outcome = columns.outcome_at.is_(None) | (columns.outcome_at < since)
    old = select(columns.id).where(columns.updated_at < since, no_recent_outcome)
    while True:
        with database.write(ENCOUNTERS_LOCK) as connection:
            statement = delete(encounters).where(encounters.c.id.in_(old.limit(_BATCH_SIZE)))
            count = connection.execute(statement).rowcount
            if count:
                scrubbing.request(connection)
        erased += count
        if count < _BATCH_SIZE:
            break
        time.sleep(_GAP_SECONDS)
    scrubbing.finish(database)
    return erased
