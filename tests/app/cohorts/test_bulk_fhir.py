import gzip
import json
from datetime import UTC, datetime
from math import isnan

import pytest

from app.cohorts import read_cohort
from app.settings import Settings
from app.store.startup import open_database
from models.errors import InvalidInputError
from models.tasks import SETTINGS


def about(patient, kind, id, encounter=None, **elements):
    links = {"subject": {"reference": f"Patient/{patient}"}}
    if encounter:
        links["encounter"] = {"reference": f"https://ehr.example/fhir/Encounter/{encounter}"}
    return {"resourceType": kind, "id": id, **links, **elements}


def visit(patient, id, kind, start, end=None, disposition=None):
    period = {"start": f"2024-{start}:00:00Z"} | ({"end": f"2024-{end}:00:00Z"} if end else {})
    elements = {"class": {"code": kind}, "period": period}
    if disposition:
        elements["hospitalization"] = {"dischargeDisposition": {"coding": [{"code": disposition}]}}
    return about(patient, "Encounter", id, status="finished" if end else "in-progress", **elements)


def potassium(patient, id, encounter, value, time, **elements):
    if time:
        elements["effectiveDateTime"] = f"2024-{time}:00:00Z"
    code = {"coding": [{"system": "http://loinc.org", "code": "2823-3"}]}
    quantity = {"value": value, "unit": "mmol/L"}
    return about(
        patient, "Observation", id, encounter, code=code, valueQuantity=quantity, **elements
    )


RESOURCES = [
    {"resourceType": "Patient", "id": "a", "gender": "female", "birthDate": "1950-06-01"},
    {"resourceType": "Patient", "id": "b", "birthDate": "1980", "deceasedDateTime": "2024-05-03"},
    {"resourceType": "Patient", "id": "c", "birthDate": "1990-01-01"},
    visit("a", "a1", "EMER", "01-01T08", "01-01T12", "home"),
    visit("a", "a2", "IMP", "03-01T08", "03-05T12", "exp"),
    visit("a", "a3", "AMB", "02-01T08", "02-01T09"),
    visit("b", "b1", "IMP", "05-01T08", "05-03T12"),
    visit("c", "c1", "IMP", "05-01T08"),
    potassium("a", "k1", "a1", 4.1, "01-01T09"),
    potassium("a", "k2", None, 6.9, "03-01T09"),
    potassium("a", "k3", "a3", 4.4, "02-01T08"),
    potassium("b", "k4", "b1", 5.0, "05-01T09", meta={"lastUpdated": "2024-05-01T10:00:00Z"}),
    potassium("b", "k4", "b1", 7.0, "05-01T09", meta={"lastUpdated": "2024-05-01T11:00:00Z"}),
    potassium("c", "k5", None, 3.0, None),
    about(
        *("c", "DiagnosticReport", "r1", "c1"),
        effectiveDateTime="2024-05-01T10:00:00Z",
        result=[{"reference": "Observation/k5"}],
    ),
    about(
        *("a", "Condition", "d1", "a1"),
        code={"coding": [{"system": "http://hl7.org/fhir/sid/icd-10-cm", "code": "J18.9"}]},
        clinicalStatus={"coding": [{"code": "resolved"}]},
        onsetDateTime="2024-01-01T09:00:00Z",
    ),
    about("a", "Immunization", "i1"),
]


def lines(resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources).encode()


@pytest.fixture
def read(tmp_path):
    settings = Settings(home=tmp_path)
    open_database(settings).close()

    def read(*contents):
        folder = tmp_path / "export"
        folder.mkdir()
        for number, content in enumerate(contents):
            (folder / f"{number}.ndjson").write_bytes(content)
        return read_cohort([folder], settings)

    return read


@pytest.mark.parametrize("order", [1, -1])
def test_each_hospital_encounter_is_a_stay_whatever_the_order_of_files(read, order):
    resources = RESOURCES[::order]
    dataset = read(lines(resources[:6]), b"", gzip.compress(lines(resources[6:])))
    records, stays = dataset.records, dataset.stays
    assert stays.encounter_id.tolist() == ["a1", "a2", "b1", "c1"]
    assert stays.died[:3].tolist() == [0, 1, 1]
    assert isnan(stays.died[3])
    assert records.age.tolist() == [73, 73, 43, 34]
    assert records.setting[0] == SETTINGS.index("emergency")
    assert records.offsets.tolist() == [0, 1, 2, 3, 4]
    assert records.value.tolist() == [4.1, 6.9, 7.0, 3.0]
    assert records.time[3] == datetime(2024, 5, 1, 10, tzinfo=UTC).timestamp()
    assert sorted(dataset.source.left_out.values()) == [1] * 4


def test_a_running_vasopressor_counts_only_in_a_stay_that_has_no_outcome_yet(read):
    drug = {"resourceType": "Medication", "id": "m", "code": {"text": "norepinephrine"}}
    running = {"status": "in-progress", "medicationReference": {"reference": "Medication/m"}}
    given = [about(p, "MedicationAdministration", p, f"{p}1", **running) for p in "bc"]
    records = read(lines([*RESOURCES, drug, *given])).records
    assert records.offsets.tolist() == [0, 1, 2, 3, 5]
    assert records.keys[records.key_index[4]][0] == "vasopressors"


def test_a_condition_keeps_neither_its_resolution_nor_a_backdated_onset(read):
    [diagnosis] = read(lines(RESOURCES)).records.diagnoses[0]
    assert (diagnosis.code, diagnosis.retracted, diagnosis.time) == ("J18.9", False, None)


@pytest.mark.parametrize(
    "damage",
    [
        b'{"resourceType": "Patient", "name": "Secr',
        lines([potassium("a", "x", "a1", [], "01-01T09")]),
    ],
)
def test_a_damaged_line_is_located_and_not_quoted(read, damage):
    with pytest.raises(InvalidInputError, match=f"0.ndjson, row {len(RESOURCES) + 1}") as caught:
        read(lines(RESOURCES) + damage)
    assert "Secr" not in str(caught.value)


def test_a_stay_has_its_events_and_each_result_its_time_of_issue(read):
    def at(day, hour):
        return datetime(2024, 5, day, hour, tzinfo=UTC)

    places = [
        {"location": {"display": name}, "period": {"start": at(day, 8).isoformat()}}
        for name, day in (("Medical ICU", 2), ("4 West", 1))
    ]
    resources = [
        RESOURCES[1],
        visit("b", "b1", "IMP", "05-01T08", "05-03T12") | {"location": places},
        potassium("b", "k1", "b1", 5.0, "05-01T09", issued=at(1, 11).isoformat()),
        potassium("b", "k2", "b1", 5.1, "05-02T09", issued="soon"),
    ]
    dataset = read(lines(resources))
    times = dataset.stays.icu_at[0], dataset.stays.died_at[0], *dataset.records.arrivals()
    assert times == tuple(at(*when).timestamp() for when in ((2, 8), (3, 12), (1, 11), (2, 9)))
