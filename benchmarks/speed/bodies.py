"""Real stays from PhysioNet set B, written as each kind of request."""

import json
import re
import time
from dataclasses import replace
from functools import cache

from benchmarks.data import physionet
from benchmarks.speed.load import Workload
from models.catalogue import standard_catalogue
from models.cohort import select_inputs
from models.record import iso
from models.serialization import Json

PANEL_SIZE = 15
EXPECTED = {"survival": "mortality_risk", "acuity": "probabilities"}
_STAYS = 1200


@cache
def stays() -> list[Json]:
    """Adults' whole stays, moved so that they end about now. Labs come before vital signs."""
    records = physionet("b").records
    preprocessor = select_inputs(records, 48, 10)
    cohort, start = preprocessor.transform(records).cohort, time.time() // 3600 * 3600 - 48 * 3600
    adults = []
    for stay in range(_STAYS):
        rows = range(cohort.offsets[stay], cohort.offsets[stay + 1])
        tests = {row: preprocessor.definitions[cohort.test[row]] for row in rows}
        observations = [
            {
                "code": test.name,
                "value": round(cohort.value[row].item(), 2),
                "unit": test.unit,
                "time": iso(start + cohort.time[row]),
            }
            for row, test in sorted(tests.items(), key=lambda pair: pair[1].kind != "lab")
        ]
        if records.age[stay] >= 18 and len(set(tests.values())) >= PANEL_SIZE:
            adults.append({"age": cohort.age[stay].item(), "observations": observations})
    return adults


def panels() -> list[Json]:
    """The newest result of each stay's first 15 tests."""
    newest = ({result["code"]: result for result in stay["observations"]} for stay in stays())
    return [
        stay | {"observations": list(results.values())[:PANEL_SIZE]}
        for stay, results in zip(stays(), newest, strict=True)
    ]


def whole_stays() -> list[Json]:
    return [stay for stay in stays() if 350 <= len(stay["observations"]) <= 450][:100]


def as_json(task: str, records: list[Json], query: str = "") -> Workload:
    return Workload(f"/predict/{task}{query}", list(map(_compact, records)), EXPECTED[task])


def as_encounters(task: str, records: list[Json], at_once: bool = True) -> Workload:
    """Four messages to an encounter, one after another or among other encounters'."""
    id = "@ID@" if at_once else "@BED@"
    return as_json(task, [{"encounter_id": id} | record for record in records])


def as_batch(task: str, records: list[Json], size: int) -> Workload:
    batch = {"records": [records[index % len(records)] for index in range(size)]}
    return replace(as_json(task, [batch]), path=f"/predict/{task}/batch")


def as_fhir(task: str, records: list[Json]) -> Workload:
    bundles = (
        _bundle("collection", [_patient(record), *_observations(record)]) for record in records
    )
    path = f"/fhir/$predict-{task}"
    return Workload(path, list(map(_compact, bundles)), "RiskAssessment", "application/fhir+json")


def as_cds_calls(task: str, records: list[Json]) -> Workload:
    calls = (
        {
            "hook": "patient-view",
            "hookInstance": "0b6d3f4e-9d0c-4a57-8a3e-5c1f7e2d9b10",
            "context": {"userId": "Practitioner/1", "patientId": "1"},
            "prefetch": {
                "patient": _patient(record),
                "observations": _bundle("searchset", _observations(record)),
                "conditions": None,
                "encounters": None,
            },
        }
        for record in records
    )
    return Workload(f"/cds-services/wardcast-{task}", list(map(_compact, calls)), "summary")


def as_hl7(task: str, records: list[Json]) -> Workload:
    def message(record: Json) -> str:
        sent_at = _hl7_time(max(result["time"] for result in record["observations"]))
        segments = [
            f"MSH|^~\\&|LAB|H|WARDCAST|H|{sent_at}||ORU^R01|1|P|2.5.1",
            f"PID|1||1||||{_born(record).replace('-', '')}|U",
            "OBR|1",
            *(
                f"OBX|{number}|NM|{_loinc(result)}^{result['code']}^LN||{result['value']}|{result['unit']}"
                f"|||||F|||{_hl7_time(result['time'])}"
                for number, result in enumerate(record["observations"], start=1)
            ),
        ]
        return "\r".join(segments)

    bodies = list(map(message, records))
    return Workload(f"/predict/{task}", bodies, EXPECTED[task], "x-application/hl7-v2+er7")


def _compact(document: Json) -> str:
    return json.dumps(document, separators=(",", ":"))


def _hl7_time(moment: str) -> str:
    return re.sub(r"\D", "", moment) + "+0000"


def _born(record: Json) -> str:
    return f"{time.gmtime().tm_year - int(record['age']) - 1}-06-01"


def _loinc(observation: Json) -> str:
    catalogue = standard_catalogue()
    return (*catalogue.tests[catalogue.index[observation["code"]]].loinc, observation["code"])[0]


def _patient(record: Json) -> Json:
    return {"resourceType": "Patient", "id": "1", "birthDate": _born(record)}


def _observations(record: Json) -> list[Json]:
    return [
        {
            "resourceType": "Observation",
            "status": "final",
            "code": {"coding": [{"system": "http://loinc.org", "code": _loinc(result)}]},
            "subject": {"reference": "Patient/1"},
            "effectiveDateTime": result["time"],
            "valueQuantity": {
                "value": result["value"],
                "system": "http://unitsofmeasure.org",
                "code": result["unit"],
            },
        }
        for result in record["observations"]
    ]


def _bundle(kind: str, resources: list[Json]) -> Json:
    entries = [{"resource": resource} for resource in resources]
    return {"resourceType": "Bundle", "type": kind, "entry": entries}
