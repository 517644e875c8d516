"""Erase encounters, on request or once they are old."""

import time
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select

from app.store import audit, scrubbing
from app.store.database import Database
from app.store.patients import merges, unread
from app.store.patients.encounters import UnknownEncounterError, find, named
from app.store.patients.tables import encounters, patient_ids
from app.store.tables import now, printable
from models.record.registration import PatientId

# Small batches with gaps, since each blocks the storing of predictions.
_BATCH_SIZE, _GAP_SECONDS = 100, 0.05


def erase(database: Database, id: str, actor: str, on_deleted: Callable[[list[str]], None]) -> None:
    """Erase the encounter with any that were merged with it. `on_deleted` is given their ids."""
    # Searching may take seconds, so it holds no lock.
    with database.read() as connection:
        messages = _unread_messages(connection, id)
    with database.write() as connection:
        ids = _merged_with(connection, id)
        if ids or messages:
            patient = _record_numbers(connection, ids)
            connection.execute(delete(encounters).where(encounters.c.id.in_(ids)))
            unread.remove(connection, messages)
            merges.erase(connection, patient)
            audit.add(connection, actor, "erase", None, ids or [printable(id)])
            scrubbing.request(connection)
    on_deleted(ids)
    # Even if it is gone already, since an earlier request may have failed at this step.
    scrubbing.finish(database)
    if not (ids or messages):
        raise UnknownEncounterError


def _unread_messages(connection: Connection, id: str) -> list[str]:
    """Those of the encounter's patient, except any that are about another stored visit."""
    ids, visit = _merged_with(connection, id), func.coalesce(encounters.c.visit, encounters.c.id)
    visits = set(connection.scalars(select(visit).where(encounters.c.id.in_(ids))))
    # A visit may have no message but those that could not be read.
    if not (visits := visits or set(unread.by_visit(connection, [printable(id)]))):
        return []
    patient = merges.with_aliases(connection, _record_numbers(connection, ids))
    found = unread.of_stay(connection, visits, [number.value for number in patient])
    return [
        message
        for message, given in found.items()
        if visits.intersection(given) or not named(connection, given)
    ]


def _record_numbers(connection: Connection, ids: list[str]) -> set[PatientId]:
    numbers = select(patient_ids.c.value, patient_ids.c.authority)
    rows = connection.execute(numbers.where(patient_ids.c.encounter.in_(ids)))
    return set(map(PatientId._make, rows))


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
