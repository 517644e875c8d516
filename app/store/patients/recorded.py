"""Stored encounters with outcomes, as a dataset of what was known of each at the time."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np
from msgspec import DecodeError
from sqlalchemy import Connection, Row, func, select

from app.store.patients import encounters, outcomes, tables
from models.cohort import Dataset, Source, Stays
from models.cohort.selection import LABEL
from models.errors import InvalidInputError
from models.record import PatientRecord, RecordsBuilder
from models.record.message import decode_message
from models.record.patient_record import KeyLookup
from models.record.timeline import as_of
from models.tasks import Task

# Given in place of a dataset's id.
RECORDED = "recorded"

_StayRow = Row[*tuple[Any, ...]]


def load(connection: Connection, task: Task, hours: float, keys: KeyLookup) -> Dataset:
    """One stay for each encounter with the task's label."""
    rows = _labelled(connection, task, hours)
    return _dataset(rows, task, (_as_known(connection, row, keys) for row in rows))


def without_results(connection: Connection, task: Task) -> Dataset:
    """The stays without results or diagnoses, which is enough to check a request to train."""
    rows = _labelled(connection, task, hours=0)
    empty = (PatientRecord(row.age, None, row.admitted_at or nan, [], [], [], []) for row in rows)
    return _dataset(rows, task, empty)


def _labelled(connection: Connection, task: Task, hours: float) -> Sequence[_StayRow]:
    columns, ids = tables.encounters.c, tables.patient_ids.c
    first_id = select(ids.authority + "|" + ids.value).where(ids.encounter == columns.id)
    patient = func.coalesce(first_id.order_by(ids.id).limit(1).scalar_subquery(), columns.id)
    query = outcomes.labelled(task, hours).where(columns.age.is_not(None))
    query = query.add_columns(columns.age, columns.admitted_at, patient.label("patient"))
    if rows := connection.execute(query.order_by(columns.opened, columns.id)).all():
        return rows
    detail = f"no stored encounter has an outcome with {LABEL[task]}; POST them to /outcomes"
    raise InvalidInputError.at("dataset", "no_labels", detail)


def _dataset(rows: Sequence[_StayRow], task: Task, patients: Iterable[PatientRecord]) -> Dataset:
    builder, wards = RecordsBuilder(), []
    for record in patients:
        builder.add(record)
        wards.append(record.ward or "")
    records, stays = builder.build(), _stays(rows, wards, task)
    digest = hashlib.sha256()
    for column in (stays.patient_id, stays.died, stays.acuity, records.value, records.time):
        digest.update(column.tobytes())
    return Dataset(records, stays, Source("recorded encounters", RECORDED, digest.hexdigest()))


def _as_known(connection: Connection, stay: _StayRow, keys: KeyLookup) -> PatientRecord:
    messages = []
    for document in encounters.documents_until(connection, stay.id, stay.until):
        with suppress(DecodeError):
            messages.append(decode_message(document))
    timeline = as_of(messages, stay.until, keys)
    record = timeline.record()
    results = [result for result in timeline.results() if result[0] <= stay.end]
    record.times, record.keys, record.values = (
        zip(*results, strict=True) if results else ((), (), ())
    )
    record.earlier = None
    if record.age != record.age:
        record.age = stay.age
    return record


def _stays(rows: Sequence[_StayRow], wards: list[str], task: Task) -> Stays:
    """An encounter with no record number counts as a patient of its own."""
    patients, ids = np.array([row.patient for row in rows]), np.array([row.id for row in rows])
    labels, unknown = np.array([row.label for row in rows], np.float64), np.full(len(rows), nan)
    died, acuity = (labels, unknown) if task == "survival" else (unknown, labels)
    return Stays(patients, ids, np.full(len(rows), ""), np.array(wards), died, acuity)
