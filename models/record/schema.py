"""The native JSON record: its schema and decoding."""

from math import nan
from typing import Annotated, Any, Literal, NotRequired
from zoneinfo import ZoneInfo

import orjson
from msgspec import Raw
from pydantic import ConfigDict, Field, TypeAdapter, WithJsonSchema, with_config
from typing_extensions import TypedDict

from models.errors import InvalidInputError
from models.record.decoder import decoder_of
from models.record.patient_record import PatientRecord
from models.record.records import Diagnosis, System
from models.record.registration import PatientId, Registration
from models.record.times import TimeParser
from models.record.validation import diagnose_json
from models.tasks import Setting

MAX_OBSERVATIONS = 50_000
MAX_DIAGNOSES = 1_000

_STRICT = ConfigDict(extra="forbid", strict=True)

Name = Annotated[str, Field(min_length=1, max_length=200)]
Text = Annotated[str, Field(max_length=200)]
Time = Annotated[str, Field(max_length=64, description="ISO 8601, as 2026-03-01T06:10:00Z")]
# Any JSON value passes, so that `parse_value` judges it as in every other format.
Value = Annotated[
    float | str | bool | list[Any] | dict[str, Any] | None,
    Field(description='A number, or as reported: "<0.01"'),
    WithJsonSchema({"type": ["number", "string", "null"]}),
]


@with_config(_STRICT)
class CodedObservation(TypedDict):
    """A lab result or a vital sign."""

    code: Annotated[Name, Field(description="A name, synonym, LOINC code or local code")]
    value: Value
    unit: NotRequired[Text | None]
    time: NotRequired[Time | None]
    specimen: NotRequired[Text | None]


@with_config(_STRICT)
class CodedDiagnosis(TypedDict):
    """An ICD or local diagnosis."""

    code: Name
    system: System
    acute: NotRequired[bool | None]
    time: NotRequired[Time | None]


@with_config(_STRICT)
class Record(TypedDict):
    """What is known of a patient so far."""

    age: NotRequired[
        Annotated[float, Field(ge=0, le=150, description="In years; needed unless it is stored")]
        | None
    ]
    sex: NotRequired[Literal["female", "male", "unknown"] | None]
    observations: NotRequired[Annotated[list[CodedObservation], Field(max_length=MAX_OBSERVATIONS)]]
    diagnoses: NotRequired[Annotated[list[CodedDiagnosis], Field(max_length=MAX_DIAGNOSES)]]
    admitted_at: NotRequired[Time | None]
    encounter_id: NotRequired[Name | None]
    patient_id: NotRequired[Name | None]
    name: NotRequired[Name | None]
    ward: NotRequired[Name | None]
    bed: NotRequired[Name | None]
    setting: NotRequired[Setting | None]
    spo2_scale: NotRequired[
        Annotated[int, Field(ge=1, le=2, description="NEWS2's saturation scale; 1 by default")]
        | None
    ]


_decode = decoder_of(Record).decode
_validate = TypeAdapter(Record).validator.validate_python
_TYPES = {"a record": Record, "an observation": CodedObservation, "a diagnosis": CodedDiagnosis}
_FIELDS = "; ".join(
    f"{name} has {', '.join(kind.__annotations__)}" for name, kind in _TYPES.items()
)


def read_record(document: object, zone: ZoneInfo | None = None) -> PatientRecord:
    """A record that joins no encounter, and so needs its age."""
    try:
        record = decode_record(orjson.dumps(document), zone)
    except orjson.JSONEncodeError:
        detail = "the record is nested too deeply: a value is a number or text"
        raise InvalidInputError.at("body", "bad_json", detail) from None
    if record.no_age:
        raise record.no_age
    return record


def decode_record(body: bytes | Raw, zone: ZoneInfo | None = None) -> PatientRecord:
    try:
        record = _decode(body)
    except (ValueError, RecursionError):
        raise diagnose_json(_validate, bytes(body), _FIELDS) from None
    observations, coded = record.observations or (), record.diagnoses or ()
    parser = TimeParser(zone)
    times = [observation.time for observation in observations]
    parser.add(times, "observations[{}].time".format)
    if record.admitted_at is not None:
        parser.add([record.admitted_at], lambda _: "admitted_at")
    if coded:
        parser.add([diagnosis.time for diagnosis in coded], "diagnoses[{}].time".format)
    seconds = parser.seconds()
    diagnoses = []
    for index, entry in enumerate(coded):
        time, location = entry.time and seconds[entry.time], f"diagnoses[{index}]"
        diagnoses.append(Diagnosis(entry.code, entry.system, entry.acute, time, None, location))
    parsed = PatientRecord(
        age=record.age,
        sex=record.sex,
        admitted_at=seconds[record.admitted_at],
        diagnoses=diagnoses,
        keys=[(result.code, result.unit, result.specimen) for result in observations],
        values=[result.value for result in observations],
        times=[seconds[time] for time in times],
        encounter_id=record.encounter_id,
        ward=record.ward,
        setting=record.setting,
        spo2_scale=record.spo2_scale,
    )
    if record.age is None:
        parsed.age = nan
        parsed.no_age = InvalidInputError.at("age", "missing_field", "age is required")
    if record.encounter_id or record.patient_id or record.name or record.bed:
        ids = (PatientId(record.patient_id),) if record.patient_id else ()
        parsed.registration = Registration(ids, record.name, bed=record.bed, zoned=parser.zoned)
    return parsed
