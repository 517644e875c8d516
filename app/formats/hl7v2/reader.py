"""Reads a message about one patient into a record."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from app.formats.assembler import Demographics, RecordAssembler, Visit, check_count
from app.formats.concepts import Coding, Concept
from app.formats.hl7v2.events import EventReader
from app.formats.hl7v2.grouping import Grouping
from app.formats.hl7v2.registration import read_registration, ward_of
from app.formats.hl7v2.segments import Segment, segments
from app.formats.times import Clock
from models.cohort import Preprocessor
from models.errors import InvalidInputError
from models.record import PatientRecord
from models.record.schema import MAX_OBSERVATIONS
from models.tasks import Setting

RESULT_TYPES = ("ORU", "OUL")

_SEXES = {"F": "female", "M": "male", "FEMALE": "female", "MALE": "male"}
# The patient's ids, name and date of birth.
_IDENTITY_FIELDS = (2, 3, 5, 7)


class Hl7Message:
    """The segments of a message about one patient and at most one visit."""

    def __init__(self, lines: Iterable[Segment]) -> None:
        grouping = Grouping()
        by_name: defaultdict[str, list[Segment]] = defaultdict(list)
        for segment in lines:
            by_name[segment.name].append(segment)
            if segment.name == "OBX":
                grouping.results.append(segment)
                if (count := len(by_name["OBX"])) > MAX_OBSERVATIONS:
                    check_count(count, MAX_OBSERVATIONS, "observations", segment.location)
            elif segment.name in ("MSH", "SPM", "SAC", "OBR"):
                grouping.add(segment)
            elif segment.name == "NTE":
                grouping.orders[-1].comments.append(segment)
            elif segment.name in ("DSC", "ADD"):
                detail = "the message is continued elsewhere; join its parts and send it whole"
                raise InvalidInputError.at(segment.location, "incomplete", detail)
        self.patient, self.visit = _only_patient(by_name["PID"]), _only_visit(by_name["PV1"])
        if len(by_name["MSH"]) > 1:
            raise second_message()
        self.header = by_name["MSH"][0]
        self._orders, self._by_name = grouping.orders, by_name

    def first(self, name: str) -> Segment | None:
        return next(iter(self._by_name[name]), None)

    def assemble(self, preprocessor: Preprocessor) -> RecordAssembler:
        """An assembler that holds the message's results and diagnoses."""
        assembler = RecordAssembler(preprocessor, self.header.time(7))
        for order in self._orders:
            order.add_to(assembler)
        for dg1 in self._by_name["DG1"]:
            deleted = dg1.first(21).upper() == "D"
            assembler.add_diagnosis(dg1.location, _diagnosis(dg1), dg1.time(5), deleted)
        return assembler

    def events(self, clock: Clock) -> EventReader:
        return EventReader(self.header, self.first("EVN"), self.patient, self.visit, clock)

    def build(self, assembler: RecordAssembler, event_time: float | None = None) -> PatientRecord:
        patient = self.patient
        demographics = Demographics(patient.date(7), "PID-7", _SEXES.get(patient.first(8).upper()))
        return assembler.build(demographics, _visit(self.visit), event_time)

    def record(self, assembler: RecordAssembler, event_time: float | None = None) -> PatientRecord:
        """The record with its registration, which has no events yet."""
        record, clock = self.build(assembler, event_time), assembler.clock
        issued = clock.latest(order.time(22) for order in self._by_name["OBR"])
        issued = clock.latest([self.header.time(7)]) if issued is None else issued
        registration = read_registration(self.header, self.patient, self.visit)
        born = None if record.no_age else self.patient.date(7)
        record.registration = registration._replace(born=born, issued=issued, zoned=clock.zoned)
        return record


def read_message(body: bytes, preprocessor: Preprocessor, stored: bool = True) -> PatientRecord:
    lines = segments(body)
    if (header := next(lines, None)) and (kind := header.first(9).upper()) not in RESULT_TYPES:
        detail = f"the message is of the type {header.raw(9)[:20]!r}; send results, as ORU or OUL"
        detail += ", and send ADT to POST /messages" if kind == "ADT" else ""
        raise InvalidInputError.at("MSH[1]-9", "bad_message", detail)
    message = Hl7Message(chain([header] if header else (), lines))
    if stored:
        return read_results(message, preprocessor)
    return message.build(message.assemble(preprocessor))


def read_results(message: Hl7Message, preprocessor: Preprocessor) -> PatientRecord:
    assembler = message.assemble(preprocessor)
    record, patient, visit = message.record(assembler), message.patient, message.visit
    if patient.raw(29) or patient.raw(30) or (visit and (visit.raw(36) or visit.raw(45))):
        events = message.events(assembler.clock).of_results()
        record.registration = record.registration._replace(events=tuple(events))
    if record.ward:
        record.registration = record.registration._replace(is_order=True)
    return record


def second_message() -> InvalidInputError:
    # A later one may delete a result of an earlier one, which only stored encounters track.
    detail = "this is a second message; send each by itself, with record=true to add them up"
    return InvalidInputError.at("MSH[2]", "bad_message", detail)


def _only_patient(patients: list[Segment]) -> Segment:
    if not patients:
        detail = "a message needs an MSH and a PID segment, each on a line of its own"
        raise InvalidInputError.at("PID", "missing_field", detail)
    first = patients[0]
    for other in patients[1:]:
        if any(other.raw(field) != first.raw(field) for field in _IDENTITY_FIELDS):
            detail = "this is a second patient; send each patient's results by themselves"
            raise InvalidInputError.at(other.location, "several_patients", detail)
    return first


def _only_visit(visits: list[Segment]) -> Segment | None:
    if any(visit.first(19) != visits[-1].first(19) for visit in visits[:-1]):
        detail = "this is a second visit; send each visit's results by themselves"
        raise InvalidInputError.at(f"{visits[-1].location}-19", "several_encounters", detail)
    return visits[-1] if visits else None


def _visit(visit: Segment | None) -> Visit:
    if visit is None:
        return Visit()
    setting: Setting | None = "emergency" if visit.first(2).upper() == "E" else None
    return Visit(visit.first(19), visit.time(44), ward_of(visit), setting)


def _diagnosis(segment: Segment) -> Concept:
    """A DG1's concept. Older versions give the code system in DG1-2, and the text in DG1-4."""
    method, codings = segment.first(2), segment.concept(3).coding
    return Concept(
        tuple(Coding(c.system or method, c.code, c.display) for c in codings), segment.first(4)
    )
