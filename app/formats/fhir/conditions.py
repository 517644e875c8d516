"""Reads Conditions, telling this stay's from long-standing ones and from earlier visits'."""

from collections.abc import Iterator

from app.formats.assembler import check_count
from app.formats.concepts import diagnosis_of
from app.formats.fhir.contents import Contents
from app.formats.fhir.encounters import Stay
from app.formats.fhir.resources import Condition, Encounter
from app.formats.times import read_ends, read_times
from models.catalogue.diagnosis_groups import CHRONIC, grave_levels, groups_of
from models.cohort import Preprocessor
from models.record import Diagnosis
from models.record.schema import MAX_DIAGNOSES

_RESOLVED = {"inactive", "remission", "resolved"}
_REFUTED = {"refuted", "entered-in-error"}
# Condition.category in R4, US Core and DSTU2.
_PROBLEM_LIST = {"problem-list-item", "health-concern", "problem"}
_GRAVE = frozenset(grave_levels())


def read_diagnoses(contents: Contents, stay: Stay, preprocessor: Preprocessor) -> list[Diagnosis]:
    diagnoses: list[Diagnosis] = []
    # A long history repeats its codes at every visit, so each earlier one is kept once.
    earlier: set[tuple[object, ...]] = set()
    for diagnosis in _diagnoses(contents, stay, preprocessor):
        if diagnosis.past or diagnosis.acute is False:
            key = diagnosis._replace(time=None, location="")
            if key in earlier:
                continue
            earlier.add(key)
        diagnoses.append(diagnosis)
        check_count(len(diagnoses), MAX_DIAGNOSES, "diagnoses", diagnosis.location)
    return diagnoses


def _diagnoses(contents: Contents, stay: Stay, preprocessor: Preprocessor) -> Iterator[Diagnosis]:
    items = contents.of_type(Condition)
    if not items:
        return
    dates = [item.resource.recorded_date or item.resource.onset_date_time for item in items]
    starts, ends = read_times(filter(None, dates), stay.zone), read_ends(dates, stay.zone)
    listed_in = _listing_encounters(contents)
    for item, date in zip(items, dates, strict=True):
        condition = item.resource
        diagnosis = diagnosis_of(condition.code, preprocessor)._replace(
            time=starts.get(date), location=item.location, retracted=_is_retracted(condition)
        )
        named = stay.find(condition.encounter), *listed_in.get(item.location, ())
        visits = [visit for visit in named if visit]
        if not all(stay.precedes(visit, ends.get(date)) for visit in visits or (None,)):
            yield diagnosis
        elif _is_long_standing(condition, diagnosis, bool(visits)):
            yield diagnosis._replace(acute=False)
        else:
            yield diagnosis._replace(past=True)


def _listing_encounters(contents: Contents) -> dict[str, list[Encounter]]:
    """The Encounters that list a Condition as their diagnosis, by the Condition's location."""
    listed_in: dict[str, list[Encounter]] = {}
    for item in contents.of_type(Encounter):
        for entry in item.resource.diagnosis:
            if condition := contents.resolve(entry.condition, item.container, Condition):
                listed_in.setdefault(condition.location, []).append(item.resource)
    return listed_in


def _is_long_standing(condition: Condition, diagnosis: Diagnosis, has_visit: bool) -> bool:
    """Whether it is on the problem list or, with no category, has a chronic code or no visit."""
    groups = groups_of(diagnosis.code, diagnosis.system)
    # A grave event, such as a sepsis, often stays on the list long after it is over.
    if CHRONIC not in groups and not groups.isdisjoint(_GRAVE):
        return False
    if categories := {code for category in condition.category for code in category.codes()}:
        return not categories.isdisjoint(_PROBLEM_LIST)
    return not has_visit or CHRONIC in groups


def _is_retracted(condition: Condition) -> bool:
    clinical, verified = (
        {name.lower() for name in (*status.codes(), *status.texts())}
        for status in (condition.clinical_status, condition.verification_status)
    )
    abated = (
        condition.abatement_date_time
        or condition.abatement_string
        or condition.abatement_age
        or condition.abatement_period
        or condition.abatement_range
    )
    return bool(verified & _REFUTED or clinical & _RESOLVED or (abated and not clinical))
