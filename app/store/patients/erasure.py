"""Erase encounters, on request or once they are old."""

import time
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select

from app.store import audit, scrubbing
from app.store.database import Database
from app.store.patients import merges, unread
from app.store.patients.encounters import UnknownEncounterError, find
from app.store.patients.tables import encounters, patient_ids
from app.store.tables import now, printable
from models.record.registration import PatientId

# Small batches with gaps, since each blocks the storing of predictions.
_BATCH_SIZE, _GAP_SECONDS = 100, 0.05


def erase(database: Database, id: str, actor: str) -> list[str]:
    """Erase the encounter with any that were merged with it, and return their ids."""
    with database.write() as connection:
        ids = _merged_with(connection, id)
        numbers = select(patient_ids.c.value, patient_ids.c.authority)
        rows = connection.execute(numbers.where(patient_ids.c.encounter.in_(ids)))
        patient = set(map(PatientId._make, rows))
        visit = func.coalesce(encounters.c.visit, encounters.c.id)
        visits = connection.scalars(select(visit).where(encounters.c.id.in_(ids))).all()
        # A visit may have no message but those that could not be read.
        visits = visits or list(unread.by_visit(connection, [printable(id)]))
        if visits:
            connection.execute(delete(encounters).where(encounters.c.id.in_(ids)))
            unread.erase(connection, [*visits, *(number.value for number in patient)])
            merges.erase(connection, patient)
            audit.add(connection, actor, "erase", None, ids or visits)
            scrubbing.request(connection)
    # Even if it is gone already, since an earlier request may have failed at this step.
    scrubbing.finish(database)
    if not visits:
        raise UnknownEncounterError
    return ids


def _merged_with(connection: Connection, id: str) -> list[str]:
    """The ids that hold the encounter's messages: a merge copies them to the survivor."""
    try:
        ids = [find(connection, id).id]
    except UnknownEncounterError:
        return []
    for survivor in ids:
        ids += connection.scalars(
            select(encounters.c.id).where(encounters.c.merged_into == survivor)
        )
    return ids


def expire(database: Database, days: float) -> int:
    """Erase the encounters with no message or outcome in `days`, and count them."""
    since, erased = (now() - timedelta(days)).timestamp(), 0
    old = select(encounters.c.id).where(encounters.c.updated < since)
    while True:
        with database.write() as connection:
            statement = delete(encounters).where(encounters.c.id.in_(old.limit(_BATCH_SIZE)))
            ids = connection.scalars(statement.returning(encounters.c.id)).all()
            audit.add(connection, audit.SERVICE, "expire", None, ids)
            count = len(ids)
            if unread.expire(connection, days) + (count or merges.expire(connection, since)):
                scrubbing.request(connection)
        erased += count
        if count < _BATCH_SIZE:
            break
        time.sleep(_GAP_SECONDS)
    scrubbing.finish(database)
    return erased
