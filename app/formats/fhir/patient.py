"""Finds a Bundle's patient."""

from msgspec.structs import replace

from app.formats.fhir.contents import Contents, Located, relative_url
from app.formats.fhir.resources import (
    TREATMENTS,
    Condition,
    DiagnosticReport,
    Encounter,
    Identifier,
    Observation,
    Patient,
    Reference,
)
from models.errors import InvalidInputError

_MERGES = ("replaces", "replaced-by")


def find_patient(contents: Contents) -> Located[Patient]:
    """The Bundle's only patient, or the survivor of a merge. Anyone else's resource is an error."""
    patients = contents.of_type(Patient)
    if not patients:
        detail = "the Bundle needs a Patient, whose birthDate gives the age"
        raise InvalidInputError.at("Bundle.entry", "missing_field", detail)
    survivor = _survivor(patients) if patients[1:] else patients[0]
    _check_subjects(contents, patients)
    return survivor


def patient_addresses(patients: list[Located[Patient]]) -> set[str]:
    """The references that name one patient's resources, or a record merged with them."""
    addresses = {address for item in patients for address in _addresses(item)}
    merged = (ref.reference for item in patients for ref in _links(item, *_MERGES))
    return addresses | {relative_url(address) for address in merged if address}


def _addresses(item: Located[Patient]) -> set[str]:
    addresses = {relative_url(item.full_url)} if item.full_url else set()
    if name := item.resource.id:
        addresses |= {prefix + name for prefix in ("Patient/", "#", "urn:uuid:", "")}
    return addresses


def _links(item: Located[Patient], *kinds: str) -> list[Reference]:
    return [link.other for link in item.resource.link if link.type in kinds]


def _survivor(patients: list[Located[Patient]]) -> Located[Patient]:
    """The Patient into which all the others were merged, directly or in steps."""
    index = {address: at for at, item in enumerate(patients) for address in _addresses(item)}
    replaced = set()
    for at, item in enumerate(patients):
        for kind in _MERGES:
            for ref in _links(item, kind):
                other = index.get(relative_url(ref.reference or ""), at)
                if other != at:
                    replaced.add(patients[other if kind == "replaces" else at].resource)
    current = [item for item in patients if item.resource not in replaced]
    if not current:
        raise _several_patients(patients[0].location, "these Patients replace each other")
    first = current[0].resource
    for second in current[1:]:
        if replace(second.resource, meta=first.meta, name=first.name) != first:
            raise _several_patients(second.location, "this is a second patient")
    return current[0]


def _check_subjects(contents: Contents, patients: list[Located[Patient]]) -> None:
    addresses = patient_addresses(patients)
    # A Patient that has no id is taken to be whomever the first reference names.
    unnamed = not any(name.startswith("Patient/") for name in addresses)
    merged = (ref.identifier for item in patients for ref in _links(item, *_MERGES))
    own = (number for item in patients for number in item.resource.identifier)
    numbers = {(number.system, number.value) for number in (*own, *merged) if number}
    systems = {system for system, _ in numbers}
    seen: set[Reference | None] = {None}
    for item in contents.of_types(Observation, DiagnosticReport, Condition, Encounter, *TREATMENTS):
        subject = item.resource.subject
        if subject is None or subject in seen:
            continue
        seen.add(subject)
        address, number = relative_url(subject.reference or ""), subject.identifier or Identifier()
        if address.startswith("Patient/") and unnamed:
            addresses, unnamed = addresses | {address}, False
        if number.value and number.system not in systems:
            systems.add(number.system)
            numbers.add((number.system, number.value))
        mismatch = number.value and (number.system, number.value) not in numbers
        if mismatch or (address and address not in addresses):
            raise _several_patients(item.location, "its subject is not the Bundle's patient")


def _several_patients(location: str, cause: str) -> InvalidInputError:
    detail = f"{cause}; send one Bundle for each patient"
    return InvalidInputError.at(location, "several_patients", detail)
