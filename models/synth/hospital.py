"""A made-up hospital: patients arrive, are measured, moved and discharged, and some die."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from models.synth.course import CRITICAL, FATAL, UNWELL, Course, Values
from models.synth.panels import HEART, LUNG

EMERGENCY, ICU, MEDICINE = "DEMO-ED", "DEMO-ICU", "DEMO-MEDICINE"
_SPECIALTIES = {HEART: "DEMO-CARDIOLOGY", LUNG: "DEMO-RESPIRATORY"}
BEDS = {EMERGENCY: 10, ICU: 8, MEDICINE: 20, _SPECIALTIES[HEART]: 12, _SPECIALTIES[LUNG]: 12}
_ARRIVALS_PER_HOUR = 1.6
# The severities below which a patient goes home from the emergency department, and from a ward.
_NOT_ADMITTED, _RECOVERED = 0.7, 0.45

Happening = Literal[
    "arrival", "admission", "transfer", "discharge", "death", "vitals", "laboratory"
]


class Bed(NamedTuple):
    ward: str
    number: int


@dataclass(eq=False)
class DemoPatient:
    """A patient in the hospital. Times are hours on the hospital's clock."""

    number: int
    course: Course
    arrived: float
    bed: Bed
    next_laboratory: float


class HospitalEvent(NamedTuple):
    hour: float
    kind: Happening
    patient: DemoPatient
    bed: Bed
    values: Values | None = None


class Hospital:
    """The same seed gives the same events. It is empty at hour 0."""

    def __init__(self, seed: int) -> None:
        self._random, self._monitor_noise = np.random.default_rng(seed).spawn(2)
        self._numbers = count(1)
        self.patients: dict[Bed, DemoPatient] = {}
        self._next_arrival = 0.0
        # When each patient is next seen.
        self._rounds: list[tuple[float, int, DemoPatient]] = []

    @property
    def next_hour(self) -> float:
        """Nothing happens before this."""
        return min(self._next_arrival, self._rounds[0][0]) if self._rounds else self._next_arrival

    def run_until(self, hour: float) -> Iterator[HospitalEvent]:
        while (now := self.next_hour) <= hour:
            if now == self._next_arrival:
                yield from self._arrive(now)
            else:
                yield from self._see(heapq.heappop(self._rounds)[2], now)

    def monitor(self, hour: float) -> HospitalEvent:
        """A reading from the monitor of one of the sickest patients. It changes no later event."""
        by_severity = sorted(
            self.patients.values(), key=lambda p: -p.course.severity(hour - p.arrived)
        )
        patient = by_severity[self._monitor_noise.integers(min(len(by_severity), BEDS[ICU]))]
        in_icu = patient.bed.ward == ICU
        values = patient.course.vital_signs(hour - patient.arrived, in_icu, self._monitor_noise)
        return HospitalEvent(hour, "vitals", patient, patient.bed, values)

    def _arrive(self, hour: float) -> Iterator[HospitalEvent]:
        self._next_arrival += self._random.exponential(1 / _ARRIVALS_PER_HOUR)
        if bed := self._free_bed(EMERGENCY):
            patient = DemoPatient(next(self._numbers), Course(self._random), hour, bed, hour + 0.5)
            self.patients[bed] = patient
            heapq.heappush(self._rounds, (hour + 0.05, patient.number, patient))
            yield HospitalEvent(hour, "arrival", patient, bed)

    def _see(self, patient: DemoPatient, hour: float) -> Iterator[HospitalEvent]:
        course, stayed = patient.course, hour - patient.arrived
        severity = course.severity(stayed)
        if severity >= FATAL or self._goes_home(patient, stayed):
            del self.patients[patient.bed]
            yield HospitalEvent(
                hour, "death" if severity >= FATAL else "discharge", patient, patient.bed
            )
            return
        if bed := self._free_bed(*self._better_wards(patient, stayed)):
            is_admission = patient.bed.ward == EMERGENCY
            self.patients[bed] = self.patients.pop(patient.bed)
            patient.bed = bed
            yield HospitalEvent(hour, "admission" if is_admission else "transfer", patient, bed)
        bed = patient.bed
        vital_signs = course.vital_signs(stayed, bed.ward == ICU, self._random)
        yield HospitalEvent(hour, "vitals", patient, bed, vital_signs)
        if hour >= patient.next_laboratory:
            patient.next_laboratory = hour + (8 if severity > UNWELL else 22)
            yield HospitalEvent(
                hour, "laboratory", patient, bed, course.laboratory(stayed, self._random)
            )
        hours = 1 if severity > UNWELL or bed.ward in (EMERGENCY, ICU) else 4
        next_round = hour + hours * self._random.uniform(0.8, 1.2)
        heapq.heappush(self._rounds, (next_round, patient.number, patient))

    def _goes_home(self, patient: DemoPatient, stayed: float) -> bool:
        if patient.bed.ward == EMERGENCY:
            return stayed > 3 and patient.course.may_go_home(stayed, _NOT_ADMITTED)
        return patient.bed.ward != ICU and patient.course.may_go_home(stayed, _RECOVERED)

    def _better_wards(self, patient: DemoPatient, stayed: float) -> tuple[str, ...]:
        """The wards to which the patient should move, the best first."""
        severity, ward = patient.course.severity(stayed), patient.bed.ward
        if severity > CRITICAL:
            return (ICU,) if ward != ICU and stayed > 0.5 else ()
        if (ward == EMERGENCY and stayed > 3) or (ward == ICU and severity < UNWELL):
            return (
                _SPECIALTIES.get(patient.course.organ, MEDICINE),
                MEDICINE,
                *_SPECIALTIES.values(),
            )
        return ()

    def _free_bed(self, *wards: str) -> Bed | None:
        beds = (Bed(ward, number) for ward in wards for number in range(1, BEDS[ward] + 1))
        return next((bed for bed in beds if bed not in self.patients), None)
