"""Short ways to write FHIR resources, CDS Hooks calls and HL7 v2 messages, and to read them."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache

from app.formats.fhir import FHIR
from app.formats.hl7v2 import HL7V2
from app.serving.model_cache import LoadedModel
from app.serving.predictor import PredictionContext, Query
from app.store.site import Site
from models.errors import InvalidInputError
from models.starters import starter
from tests.records import at, starter_model

LOINC, UCUM, SNOMED = "http://loinc.org", "http://unitsofmeasure.org", "http://snomed.info/sct"
POTASSIUM, SODIUM, GLUCOSE, CREATININE = "2823-3", "2951-2", "2345-7", "2160-0"
ER7 = {"Content-Type": "x-application/hl7-v2+er7"}


def ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat(timespec="seconds")


def resource(kind, /, **fields):
    return {"resourceType": kind} | {key: item for key, item in fields.items() if item is not None}


def concept(*codes, system=LOINC, **more):
    return {"coding": [{"system": system, "code": code} for code in codes]} | more


def quantity(value, unit="mmol/L", **more):
    return {"value": value, "system": UCUM, "code": unit} | more


def patient(**more):
    return resource("Patient", **{"id": "7", "gender": "female", "birthDate": "1955-06-15"} | more)


def observation(code=POTASSIUM, value=4.1, unit="mmol/L", /, **more):
    defaults = {
        "status": "final",
        "code": concept(code),
        "subject": {"reference": "Patient/7"},
        "effectiveDateTime": at(6),
        "valueQuantity": None if value is None else quantity(value, unit),
    }
    return resource("Observation", **defaults | more)


def condition(code="J18.9", system="http://hl7.org/fhir/sid/icd-10-cm", /, **more):
    return resource("Condition", **{"code": concept(code, system=system)} | more)


def encounter(id="stay-1", kind="IMP", **more):
    return resource("Encounter", id=id, **{"status": "in-progress", "class": {"code": kind}} | more)


def bundle(*resources, **more):
    entries = [{"resource": item} for item in resources]
    return resource("Bundle", **{"type": "collection", "entry": entries} | more)


def call(*observations, context=(), **prefetch):
    defaults = {"patient": patient(), "conditions": None, "encounters": None}
    return {
        "hook": "patient-view",
        "hookInstance": "0b9d7c52-52a5-4c0e-8a57-3d1f4e6a9b10",
        "context": {"userId": "Practitioner/1", "patientId": "7", **dict(context)},
        "prefetch": defaults | {"observations": bundle(*observations, type="searchset")} | prefetch,
    }


def segment(name, fields):
    return "|".join([name, *(str(fields.get(number, "")) for number in range(1, max(fields) + 1))])


def obx(code=f"{POTASSIUM}^^LN", value=4.1, unit="mmol/L", kind="NM", status="F", time="", **more):
    fields = {1: 1, 2: kind, 3: code, 5: value, 6: unit, 11: status, 14: time}
    return segment("OBX", fields | {7: more.get("normal", ""), 8: more.get("flag", "")})


def obr(time="202603010600", name="BMP^Basic panel", specimen="", status=""):
    return segment("OBR", {1: 1, 4: name, 7: time, 15: specimen, 25: status})


def pid(number=7, born="19550615"):
    return f"PID|1||{number}^^^H^MR||||{born}|F"


def message(*segments, sent_at="20260301070000+0000", kind="ORU^R01", person=None):
    header = f"MSH|^~\\&|LAB|H|WARDCAST|H|{sent_at}||{kind}|1|P|2.5.1"
    return "\r".join([header, person or pid(), *segments]) + "\r"


def read(document, preprocessor=None):
    """The record in a Bundle or a message."""
    preprocessor = preprocessor or starter_model("acuity").preprocessor
    if isinstance(document, dict):
        return FHIR.read(json.dumps(document).encode(), preprocessor)
    return HL7V2.read(document.encode() if isinstance(document, str) else document, preprocessor)


def score(document, task="acuity"):
    """The starter's reply, or the error that refuses the document."""
    context = PredictionContext(loaded_starter(task), HL7V2, Query())
    try:
        record = read(document, context.loaded.model.preprocessor)
        return record.no_age or next(context.predict([record]))
    except InvalidInputError as error:
        return error


@cache
def loaded_starter(task):
    return LoadedModel(1, starter(task), starter_model(task), Site())


def extensions(element, name):
    return [item for item in element["extension"] if item["url"].rpartition("/")[2] == name]
