"""The events of a stay that an Encounter and its Patient show."""

import time
from math import isnan, nan

from app.formats.deaths import is_death, precedes_stay, time_of_death
from app.formats.fhir.encounters import CANCELLED, IN_PROGRESS, Stay
from app.formats.fhir.places import Whereabouts
from app.formats.fhir.resources import Encounter, Patient
from app.formats.times import Clock, Span
from models.record.registration import EventKind, StayEvent
from models.record.times import CLOCK_SKEW


def read_events(patient: Patient, stay: Stay, clock: Clock) -> tuple[StayEvent, ...]:
    encounter = stay.encounter or Encounter()
    period, status = encounter.period, encounter.status
    if status == "planned":
        return ()
    stamps = encounter.meta.last_updated, patient.meta.last_updated
    spans = clock.spans([period.start, period.end, patient.deceased_date_time, *stamps])
    start, end, died = spans[:3]
    updated, patient_updated = (span.start if span else None for span in spans[3:])

    def event(kind: EventKind, moment: float, issued: float | None = updated) -> StayEvent:
        return StayEvent(kind, moment, moment if issued is None else issued)

    if status in CANCELLED:
        return (event("cancel_admit", nan if updated is None else updated),)
    events, left, horizon = [], nan, time.time() + CLOCK_SKEW
    if status in IN_PROGRESS and start:
        events.append(event("admit", start.start)._replace(patient_class=stay.patient_class))
    place = Whereabouts()
    for moment, place in stay.places.moves() if stay.places else ():
        events.append(StayEvent(*event("transfer", moment)[:3], *place, stay.patient_class))
    if updated is not None and any(stay.whereabouts) and stay.whereabouts != place:
        # The present location has no date of its own.
        events.append(StayEvent("update", updated, updated, *stay.whereabouts, stay.patient_class))
    if status == "finished" and not (end and end.start > horizon):
        left = _discharge_time(end, updated, horizon)
        events.append(event("discharge", left)._replace(patient_class=stay.patient_class))
    died_at = _death_time(patient, encounter, died, start.start if start else nan, left)
    if died_at is not None:
        issued = max(filter(None, (updated, patient_updated)), default=None)
        events.append(event("death", issued if issued and isnan(died_at) else died_at, issued))
    elif status in IN_PROGRESS and updated is not None:
        events.append(event("cancel_discharge", updated))
    return tuple(events)


def _discharge_time(end: Span | None, updated: float | None, horizon: float) -> float:
    """A date alone stands for the end of that day, unless the Encounter was finished before."""
    if end is None:
        return nan
    moment = end.end if updated is None else end.nearest(updated)
    return moment if moment <= horizon else nan


def _death_time(
    patient: Patient, encounter: Encounter, died: Span | None, admitted_at: float, left: float
) -> float | None:
    """None if the patient lives, and NaN if nothing says when they died."""
    disposition = encounter.hospitalization.discharge_disposition
    expired = disposition is not None and is_death(disposition)
    if died and died.start <= time.time() + CLOCK_SKEW and not precedes_stay(died, admitted_at):
        return time_of_death(died, admitted_at, left)
    if expired:
        return left
    if patient.deceased_boolean or (patient.deceased_date_time and not died):
        return left if disposition is None else nan
    return None
