"""Reads a message of a hospital's live feed: ADT, ORU or OUL."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from app.formats.hl7v2.reader import RESULT_TYPES, Hl7Message, read_results, second_message
from app.formats.hl7v2.registration import authority_in, is_training, patient_ids
from app.formats.hl7v2.segments import Segment, segments
from models.cohort import Preprocessor
from models.errors import InvalidInputError
from models.record import PatientRecord
from models.record.registration import EventKind, StayEvent

# Trigger events, from table 0003. Any other says nothing of a current stay.
_SWAP = "A17"
_EVENTS: dict[str, EventKind] = {
    **dict.fromkeys(("A01", "A04"), "admit"),
    **dict.fromkeys(("A02", "A06", "A07", _SWAP), "transfer"),
    "A08": "update",
    "A03": "discharge",
    "A11": "cancel_admit",
    "A12": "cancel_transfer",
    "A13": "cancel_discharge",
}
_PATIENT_MERGES = ("A18", "A34", "A36", "A39", "A40", "A47")
_VISIT_MERGES = ("A42", "A50")
_VISIT_MOVES = ("A43", "A44", "A45")

_MAX_GROUPS = 1_000
_TYPE = re.compile(r"[A-Z][A-Z\d]{2}")
_SECOND_HEADER = re.compile(rb"[\r\n\x0b]MSH[^\w\s]")


def read_feed(body: bytes, preprocessor: Preprocessor) -> list[PatientRecord]:
    """The records to store: none if the message is to be acknowledged and passed over."""
    lines = segments(body)
    header = next(lines, None)
    kind = header.first(9).upper()[:3] if header else ""
    if header is None or not _TYPE.fullmatch(kind):
        detail = "a message needs an MSH segment that gives its type, such as ORU^R01"
        raise InvalidInputError.at("MSH[1]-9", "bad_message", detail)
    if _SECOND_HEADER.search(body, body.find(b"MSH")):
        raise second_message()
    if is_training(header) or kind not in ("ADT", *RESULT_TYPES):
        return []
    if kind != "ADT":
        return [read_results(Hl7Message(chain([header], lines)), preprocessor)]
    trigger = header.components(9, 2)[1].strip().upper() or header.first(9).upper()[4:7]
    read = [header]
    if not trigger:
        # Before version 2.2, only EVN names the event.
        read += lines
        trigger = next((line.first(1).upper() for line in read if line.name == "EVN"), "")
    if not trigger:
        detail = "an ADT message needs its trigger event, such as ADT^A01"
        raise InvalidInputError.at("MSH[1]-9", "bad_message", detail)
    if trigger not in (*_EVENTS, *_PATIENT_MERGES, *_VISIT_MERGES, *_VISIT_MOVES):
        return []
    read += lines
    if trigger in _EVENTS:
        messages = _groups(read) if trigger == _SWAP else [Hl7Message(read)]
        return [_event_record(message, _EVENTS[trigger], preprocessor) for message in messages]
    merges = (_merge_record(message, trigger, preprocessor) for message in _groups(read))
    return [record for record in merges if record]


def _groups(lines: list[Segment]) -> Iterator[Hl7Message]:
    """A message for each patient, and for each further MRG of one patient."""
    groups: list[list[Segment]] = [[]]
    patient, merged = [], False
    for line in lines:
        if line.name == "PID":
            patient, merged = [line], False
            groups.append([])
        elif line.name == "MRG":
            if merged:
                groups.append([*patient])
            merged = True
        groups[-1].append(line)
    if len(groups) > _MAX_GROUPS + 1:
        detail = f"a message may name {_MAX_GROUPS:,} patients or merges; send the rest in another"
        raise InvalidInputError.at("PID", "too_many", detail)
    shared = list({line.name: line for line in groups[0] if line.name in ("MSH", "EVN")}.values())
    return (Hl7Message([*shared, *group]) for group in groups[1:] or [[]])


def _event_record(
    message: Hl7Message, kind: EventKind, preprocessor: Preprocessor
) -> PatientRecord:
    assembler = message.assemble(preprocessor)
    own, *others = message.events(assembler.clock).of_adt(kind)
    record = message.record(assembler, own.time)
    registration = record.registration
    place = (None, None) if kind == "discharge" else (record.ward, registration.bed)
    own = StayEvent(*own[:3], *place, registration.patient_class)
    account = None if record.encounter_id else message.patient.first(18) or None
    record.registration = registration._replace(events=(own, *others), account=account)
    return record


def _merge_record(
    message: Hl7Message, trigger: str, preprocessor: Preprocessor
) -> PatientRecord | None:
    """The record of one MRG segment, or None if it changes no patient and no visit."""
    merge = message.first("MRG")
    if merge is None:
        detail = f"ADT^{trigger} needs an MRG segment after each PID, with the earlier numbers"
        raise InvalidInputError.at("MRG", "missing_field", detail)
    assembler = message.assemble(preprocessor)
    record = message.record(assembler, message.events(assembler.clock).issued)
    # The PV1 of a merge may be of a stay long over, so it places nobody.
    record = replace(record, ward=None, default_setting=None)
    registration = record.registration._replace(bed=None, patient_class=None)
    earlier = patient_ids(merge, 1) or patient_ids(merge, 4)
    prior_ids = tuple(id for id in earlier if id not in registration.patient_ids)
    visit, earlier_visit = record.encounter_id, merge.first(5) or None
    prior_visit = earlier_visit if visit and visit != earlier_visit else None
    if trigger in _VISIT_MOVES:
        record.encounter_id = visit or earlier_visit
        if not (record.encounter_id and earlier and earlier[0] in prior_ids):
            return None
        authority = registration.visit_authority if visit else authority_in(merge, 5)
        record.registration = registration._replace(
            visit_authority=authority,
            prior_patient_ids=prior_ids,
            prior_visit=prior_visit,
            moves_visit=True,
        )
        return record
    if trigger in _VISIT_MERGES:
        if not (visit and earlier_visit):
            detail = f"ADT^{trigger} needs the earlier visit number in MRG-5, and the new in PV1-19"
            raise InvalidInputError.at(f"{merge.location}-5", "missing_field", detail)
        record.registration = registration._replace(prior_visit=prior_visit)
        return record if prior_visit else None
    if not (earlier and registration.patient_ids):
        detail = f"ADT^{trigger} needs the earlier record number in MRG-1, and the new in PID-3"
        raise InvalidInputError.at(f"{merge.location}-1", "missing_field", detail)
    record.registration = registration._replace(prior_patient_ids=prior_ids)
    return record if prior_ids else None
