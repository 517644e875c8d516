"""Record numbers that were merged into others. This is patient data."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Connection, Row, delete, select

from app.store.patients.tables import merges, patient_ids
from app.store.tables import printable, upsert
from models.record.registration import PatientId, Registration


def add(connection: Connection, merge: Registration, arrived: float) -> None:
    """Store a message's merge. Of two for one prior number, the one issued later counts."""
    survivor, issued = merge.patient_ids[0], merge.issued or arrived
    stored = {_prior(row): row for row in _linked(connection, merge.prior_patient_ids)}
    for prior in set(merge.prior_patient_ids) - set(merge.patient_ids):
        if prior not in stored or stored[prior].issued < issued:
            row = *prior, *survivor, merge.name and printable(merge.name), issued, arrived
            connection.execute(
                upsert(connection, merges), dict(zip(merges.c.keys(), row, strict=True))
            )


def with_aliases(connection: Connection, ids: Collection[PatientId]) -> tuple[PatientId, ...]:
    """These record numbers, and every one that merges link to them."""
    links = [{_prior(row), _survivor(row)} for row in _linked(connection, ids)]
    known = set(ids)
    while joined := set().union(*(link for link in links if link & known)) - known:
        known |= joined
    return tuple(known)


def survivors(
    connection: Connection, ids: Collection[PatientId]
) -> dict[PatientId, tuple[PatientId, str | None]]:
    """For each of these numbers that was merged, the one that it now is, and the patient's name."""
    by_prior, found = {_prior(row): row for row in _linked(connection, ids)}, {}
    for id in by_prior.keys() & set(ids):
        path = [by_prior[id]]
        while (step := by_prior.get(_survivor(path[-1]))) and step not in path:
            path.append(step)
        # Where merges go round in a circle, the last one issued undid the others.
        last = max(path, key=lambda row: row.issued) if step else path[-1]
        found[id] = _survivor(last), last.name
    return found


def erase(connection: Connection, ids: Collection[PatientId]) -> None:
    """Delete the merges of these numbers, unless the patient still has an encounter."""
    values = {id.value for id in with_aliases(connection, ids)}
    if not connection.scalar(
        select(patient_ids.c.id).where(patient_ids.c.value.in_(values)).limit(1)
    ):
        connection.execute(delete(merges).where(merges.c.value.in_(values)))


def expire(connection: Connection, before: float) -> int:
    """Delete the old merges that concern no stored encounter, and count them."""
    in_use = select(patient_ids.c.value)
    unused = merges.c.value.not_in(in_use), merges.c.prior_value.not_in(in_use)
    return connection.execute(delete(merges).where(merges.c.arrived < before, *unused)).rowcount


def _linked(connection: Connection, ids: Iterable[PatientId]) -> set[Row[*tuple[Any, ...]]]:
    """Every merge that any number of steps links to the values of these ids."""
    seen: set[str] = set()
    rows: set[Row[*tuple[Any, ...]]] = set()
    values = {id.value for id in ids}
    while values:
        seen |= values
        linked = merges.c.prior_value.in_(values) | merges.c.value.in_(values)
        rows.update(connection.execute(select(merges).where(linked)))
        values = {value for row in rows for value in (row.prior_value, row.value)} - seen
    return rows


def _prior(row: Row[*tuple[Any, ...]]) -> PatientId:
    return PatientId(row.prior_value, row.prior_authority)


def _survivor(row: Row[*tuple[Any, ...]]) -> PatientId:
    return PatientId(row.value, row.authority)
