"""Who a Bundle's patient is, and what it says of their stay."""

from collections.abc import Iterable

from app.formats.fhir.contents import Contents, Located, relative_url
from app.formats.fhir.encounters import Stay
from app.formats.fhir.events import read_events
from app.formats.fhir.resources import (
    DiagnosticReport,
    HumanName,
    Identifier,
    Meta,
    Observation,
    Patient,
    as_tuple,
)
from app.formats.registration import MAX_PATIENT_IDS, SentId, joined, record_numbers
from app.formats.times import Clock
from models.record.registration import FHIR_ID, PatientId, Registration

# HL7's ActReason: test data, and training.
_TRAINING = ("HTEST", "TRAIN")
_MAX_PRIOR_IDS = 8 * MAX_PATIENT_IDS


def read_registration(
    contents: Contents, patient: Located[Patient], stay: Stay, clock: Clock
) -> Registration:
    person, ids = patient.resource, _ids(patient)
    events = read_events(person, stay, clock)
    results = [item.resource for item in contents.of_types(Observation, DiagnosticReport)]
    issued = clock.latest({result.issued for result in results})
    labelled = (
        *contents.bundle_metas,
        person.meta,
        stay.encounter.meta if stay.encounter else Meta(),
    )
    # One labelled result among real ones must not keep those from being stored.
    only_tests = bool(results) and all(_is_training(result.meta) for result in results)
    prior = dict.fromkeys(id for id in _merged_ids(contents, patient) if id not in ids)
    return Registration(
        patient_ids=ids,
        name=_name(person),
        born=person.birth_date[:10] if person.birth_date else None,
        visit_authority=stay.visit_authority,
        bed=stay.whereabouts.bed,
        patient_class=stay.patient_class,
        events=events,
        issued=issued,
        zoned=clock.zoned,
        prior_patient_ids=tuple(prior)[:_MAX_PRIOR_IDS],
        training=only_tests or any(map(_is_training, labelled)),
    )


def _ids(item: Located[Patient]) -> tuple[PatientId, ...]:
    numbers, id = _numbers(item.resource.identifier), item.resource.id
    # A contained resource's id means nothing outside its container.
    return (*numbers, PatientId(id, FHIR_ID)) if id and item.container == item.location else numbers


def _numbers(identifiers: Iterable[Identifier]) -> tuple[PatientId, ...]:
    return record_numbers(
        SentId((number.value or "").strip(), number.system or "", _type(number))
        for number in sorted(identifiers, key=lambda number: number.use == "old")
    )


def _type(number: Identifier) -> str:
    """The code of its type. Some servers give only a text, such as `MRN`."""
    name = "".join((*number.type.codes(), *number.type.texts())[:1]).upper()
    return "MR" if name == "MRN" else name


def _merged_ids(contents: Contents, survivor: Located[Patient]) -> Iterable[PatientId]:
    """The ids of the records that were merged into the survivor, as all other Patients were."""
    for item in contents.of_type(Patient):
        if item is not survivor:
            yield from _ids(item)
        for other in (link.other for link in item.resource.link if link.type == "replaces"):
            yield from _numbers([other.identifier] if other.identifier else ())
            kind, _, id = relative_url(other.reference or "").partition("/")
            if kind == "Patient" and id:
                yield PatientId(id, FHIR_ID)


def _name(patient: Patient) -> str | None:
    """The official name, or else the first that is in use."""
    sent = patient.name if isinstance(patient.name, tuple) else (patient.name,)
    names = [name if isinstance(name, HumanName) else HumanName(text=name) for name in sent]
    names.sort(key=lambda name: (name.use != "official", name.use in ("old", "maiden")))
    written = (
        joined(*as_tuple(name.given), *as_tuple(name.family), *as_tuple(name.suffix))
        or joined(name.text)
        for name in names
    )
    return next(filter(None, written), None)


def _is_training(meta: Meta) -> bool:
    return any(label.code in _TRAINING for label in meta.security)
