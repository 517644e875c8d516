"""What a Bundle says of its patient and their stay."""

import pytest

from models.record import iso
from models.record.registration import FHIR_ID
from tests.feeds import bundle, concept, encounter, observation, patient, read, resource
from tests.records import at

MRN = "https://h.example/mrn"


def number(value, kind=None, system=MRN):
    return {"system": system, "value": value} | ({"type": concept(kind)} if kind else {})


def place(name, kind=None, since=None, until=None):
    period = {"start": since and at(since), "end": until and at(until)}
    entry = {"location": {"display": name}, "period": period}
    return entry | ({"physicalType": concept(kind)} if kind else {})


def stay(status="in-progress", end=None, **more):
    return encounter(status=status, period={"start": at(1), "end": end}, **more)


def events(*resources):
    record = read(bundle(*resources))
    assert record.encounter_id == "stay-1"
    return [(event.kind, iso(event.time)) for event in record.registration.events]


def test_a_patient_is_known_by_record_numbers_and_then_by_id():
    social = number("1", system="http://hl7.org/fhir/sid/us-ssn")
    person = patient(
        identifier=[
            number("9", system="urn:oid:1.2"),
            social,
            number("2", "DL"),
            number("77", "MR"),
        ],
        name=[{"use": "maiden", "family": "Ash"}, {"family": "Oak", "given": ["Ida", None]}],
        link=[
            {"type": "replaces", "other": {"reference": "Patient/6", "identifier": number("66")}},
            {"type": "seealso", "other": {"reference": "Patient/5"}},
        ],
    )
    about = read(bundle(person, encounter(identifier=[number("V1", "VN", "urn:v")]))).registration

    assert about.patient_ids == (("77", MRN), ("9", "urn:oid:1.2"), ("7", FHIR_ID))
    assert about.prior_patient_ids == (("66", MRN), ("6", FHIR_ID))
    assert (about.name, about.born, about.visit_authority) == ("Ida Oak", "1955-06-15", "urn:v")


@pytest.mark.parametrize(
    ("locations", "expected"),
    [
        ([place("B", "bd"), place("7A", "wa"), place("12", "ro")], ("7A", "12-B")),
        ([place("North", "bu"), place("7A"), place("B", "bd")], ("7A", "B")),
        ([place("7A"), place("Room 12"), place("Bed B")], ("7A", "Room 12, Bed B")),
        ([place("Bed B"), place("7A"), place("General Hospital")], ("7A", "Bed B")),
        ([place("7A"), place("12"), place("B")], ("7A", "12-B")),
        ([place("Ward 1, Room 42, Bed 1")], ("Ward 1", "Room 42, Bed 1")),
        ([place("Emergency Room")], ("Emergency Room", None)),
        ([place("Bedford Ward")], ("Bedford Ward", None)),
        ([place("ED"), place("ICU")], ("ICU", None)),
        ([place("ICU", since=5), place("7A", since=1), place("Bed 3", since=1)], ("ICU", None)),
        ([place("7A", since=1), place("Bed 3", since=2)], ("7A", "Bed 3")),
        ([place("7A"), place("ICU") | {"status": "planned"}], ("7A", None)),
    ],
)
def test_a_patient_is_filed_under_the_ward_and_not_the_bed(locations, expected):
    record = read(bundle(patient(), encounter(location=locations)))

    assert (record.ward, record.registration.bed) == expected


@pytest.mark.parametrize("prefix", ["Location/", "#"])
def test_a_beds_ward_is_found_through_what_it_is_part_of(prefix):
    def location(name, kind, whole):
        part_of = {"reference": prefix + whole}
        return resource("Location", id=name, name=name, physicalType=concept(kind), partOf=part_of)

    places = [location("B", "bd", "12"), location("12", "ro", "7A"), location("7A", "wa", "7A")]
    contained, listed = (places, []) if prefix == "#" else (None, places)
    visit = encounter(location=[{"location": {"reference": prefix + "B"}}], contained=contained)
    record = read(bundle(patient(), visit, *listed))

    assert (record.ward, record.registration.bed, record.ignored) == ("7A", "12-B", [])


def test_each_dated_location_is_a_transfer():
    visit = stay(
        location=[place("7A", since=1, until=4), place("ICU", since=4), place("Bed 2", since=4)]
    )
    moves = read(bundle(patient(), visit)).registration.events[1:]

    assert [(e.kind, iso(e.time), e.ward, e.bed) for e in moves] == [
        ("transfer", at(1), "7A", None),
        ("transfer", at(4), "ICU", "Bed 2"),
    ]


UPDATED = {"lastUpdated": at(9)}
EXPIRED = {"dischargeDisposition": concept("exp")}


@pytest.mark.parametrize(
    ("person", "visit", "expected"),
    [
        ({}, stay(), [("admit", 1)]),
        ({}, stay(end=at(5)), [("admit", 1)]),
        ({}, stay(meta=UPDATED), [("admit", 1), ("cancel_discharge", 9)]),
        (
            {},
            stay(meta=UPDATED, location=[place("7A")]),
            [("admit", 1), ("update", 9), ("cancel_discharge", 9)],
        ),
        ({}, stay("planned"), []),
        ({}, stay("entered-in-error", meta=UPDATED), [("cancel_admit", 9)]),
        ({}, stay("finished", at(5)), [("discharge", 5)]),
        ({}, stay("finished"), [("discharge", None)]),
        ({}, stay("finished", "2999-01-01"), []),
        ({}, stay("finished", at(5), hospitalization=EXPIRED), [("discharge", 5), ("death", 5)]),
        (
            {"deceasedDateTime": "2026-03-01"},
            stay("finished", at(5)),
            [("discharge", 5), ("death", 5)],
        ),
        ({"deceasedDateTime": at(4)}, stay(meta=UPDATED), [("admit", 1), ("death", 4)]),
    ],
)
def test_an_encounter_gives_the_events_of_its_status(person, visit, expected):
    assert events(patient(**person), visit) == [
        (kind, hour and at(hour)) for kind, hour in expected
    ]


@pytest.mark.parametrize(
    ("visit", "expected"),
    [
        (encounter(kind="EMER"), "emergency"),
        (encounter(kind="OBSENC"), "inpatient"),
        (encounter(kind="AMB"), "outpatient"),
        (encounter(status="planned"), "outpatient"),
        (encounter(kind="13"), None),
    ],
)
def test_the_class_tells_a_stay_from_a_clinic_visit(visit, expected):
    assert read(bundle(patient(), visit)).registration.patient_class == expected


def test_a_test_label_marks_a_patient_but_one_labelled_result_does_not():
    label = {"security": [{"code": "HTEST"}]}

    assert read(bundle(patient(meta=label), observation())).registration.training
    assert read(bundle(patient(), observation(), meta=label)).registration.training
    assert not read(bundle(patient(), observation(meta=label), observation())).registration.training


def test_a_correction_keeps_its_time_of_issue_when_an_earlier_visits_result_is_dropped():
    old = observation(effectiveDateTime=at(-900), encounter={"reference": "Encounter/old"})
    own = {"encounter": {"reference": "Encounter/stay-1"}}
    corrected = observation(status="corrected", issued=at(7), meta=UPDATED, **own)
    record = read(
        bundle(patient(), stay(), old, corrected, observation(status="cancelled", meta=UPDATED))
    )

    assert {row: iso(time) for row, time in record.issued.items()} == {0: at(7), 1: at(9)}
    assert iso(record.registration.issued) == at(7)
