"""From a request's body to its answers, in an API process, its subprocess or the command line."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import orjson
from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field

from app.formats.format import Format
from app.formats.native import JSON, join_batch, split_batch
from app.serving.model_cache import LoadedModel
from models.catalogue import ObservationKey
from models.cohort.ignored import IgnoredReport
from models.errors import ErrorDetail, InvalidInputError, WardcastError
from models.inference import Reply
from models.inference.predict import predict_from
from models.inference.reply import Used
from models.record import PatientRecord
from models.record.registration import PatientId
from models.record.schema import decode_record
from models.record.validation import parse_json

# A small batch is counted whole as traffic, and a larger one by a sample of its records.
_SMALL_BATCH, _SAMPLE_SIZE = 256, 64


class Query(BaseModel):
    """What a caller may ask for in the query string."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    invalid: Literal["refuse", "skip"] = Field(
        default="refuse", description="With `skip`, bad values and units are listed, not refused"
    )
    explain: bool = Field(default=False, description="Add `drivers`: what moved the answer most")
    version: Annotated[int, Field(ge=1)] | None = Field(
        default=None, description="A stored model to ask in place of the active one"
    )
    record: bool | None = Field(
        default=None,
        description="Whether to join the encounter: by default JSON does, and feeds do not",
    )


class TrafficSample(Struct):
    """What the traffic counts take from a record. `used` is None if it was refused."""

    age: float
    keys: Sequence[ObservationKey]
    diagnosed: bool
    encounter: str | None
    used: list[Used] | None
    ignored: list[ErrorDetail]
    patient_ids: Sequence[PatientId]


class Answer(NamedTuple):
    """One record's reply in the caller's format, or its error."""

    content: bytes | WardcastError
    sample: TrafficSample | None = None


@dataclass(slots=True)
class ParsedBody:
    """A body's records by their positions in it. Each moves to `answers` when it gets one."""

    stateless: dict[int, PatientRecord]
    # Those that join a stored encounter.
    to_store: dict[int, PatientRecord]
    answers: dict[int, Answer]

    def add_answers(self, pending: dict[int, PatientRecord], answers: Sequence[Answer]) -> None:
        self.answers.update(zip(pending, answers, strict=True))
        pending.clear()

    def response(self, batch: bool) -> bytes:
        """The body of the reply. The refusal of a single record is raised."""
        if batch:
            return join_batch(self.answers[index].content for index in range(len(self.answers)))
        if isinstance(content := self.answers[0].content, WardcastError):
            raise content
        return content


class PredictionContext(NamedTuple):
    """The model, format and options of one request."""

    loaded: LoadedModel
    format: Format
    query: Query
    # Whether its answers come with samples for the traffic counts.
    is_sampled: bool = True

    @property
    def should_store(self) -> bool:
        """Whether a record that names an encounter joins it."""
        return not self.format.is_feed if self.query.record is None else self.query.record

    @property
    def skips_invalid(self) -> bool:
        return self.format.is_feed or self.query.invalid == "skip"

    def parse(self, body: bytes, batch: bool) -> ParsedBody:
        """An unreadable record of a batch is refused alone. A single record's error is raised."""
        parsed = ParsedBody({}, {}, {})
        if not batch:
            preprocessor = self.loaded.model.preprocessor
            self._add(parsed, 0, self.format.read(body, preprocessor, self.should_store))
            return parsed
        for position, document in enumerate(split_batch(body)):
            try:
                self._add(parsed, position, decode_record(document, self.loaded.site.zone))
            except InvalidInputError as error:
                parsed.answers[position] = Answer(error)
        return parsed

    def parse_and_score(self, body: bytes, batch: bool) -> ParsedBody:
        parsed = self.parse(body, batch)
        parsed.add_answers(parsed.stateless, self.score(list(parsed.stateless.values())))
        return parsed

    def _add(self, parsed: ParsedBody, position: int, record: PatientRecord) -> None:
        about = record.registration
        joins = record.encounter_id or (self.query.record and about.patient_ids)
        if joins and self.should_store and not about.training:
            parsed.to_store[position] = record
            return
        if self.query.record and not joins:
            detail = (
                "record=true needs the id of an encounter or a patient, and the record has none"
            )
            raise InvalidInputError.at("encounter_id", "missing_field", detail)
        if record.no_age:
            raise record.no_age
        parsed.stateless[position] = record

    def score(self, records: Sequence[PatientRecord]) -> list[Answer]:
        """An answer for each record, from that record alone."""
        answers = list(map(self.answer, records, self.predict(records))) if records else []
        if len(answers) <= _SMALL_BATCH:
            return answers
        step = len(answers) // _SAMPLE_SIZE
        return [
            Answer(item.content) if index % step else item for index, item in enumerate(answers)
        ]

    def predict(self, records: Sequence[PatientRecord]) -> Iterator[Reply | InvalidInputError]:
        records, built = self.loaded.build(records)
        model = self.loaded.model
        report = IgnoredReport(model.preprocessor, built)
        results = predict_from(model, report, self.skips_invalid, self.query.explain)
        return self.complete(records, results)

    def complete(
        self, records: Sequence[PatientRecord], results: Iterable[Reply | InvalidInputError]
    ) -> Iterator[Reply | InvalidInputError]:
        """Add the model's name, and what was said of the records that `LoadedModel.build` gave."""
        for record, result in zip(records, results, strict=True):
            if isinstance(result, dict):
                result["warnings"] += record.warnings
                result["ignored"] += record.ignored
                result["model"] = self.loaded.label
                result["warnings"] += self.loaded.warnings
            yield result

    def answer(self, record: PatientRecord, result: Reply | InvalidInputError) -> Answer:
        """The result in the caller's format, with its sample for the traffic counts."""
        sample = traffic_sample(record, result) if self.is_sampled else None
        if isinstance(result, InvalidInputError):
            return Answer(result, sample)
        try:
            return Answer(orjson.dumps(self.format.write(result, record)), sample)
        except InvalidInputError as refusal:
            return Answer(refusal, sample)


def traffic_sample(record: PatientRecord, result: Reply | InvalidInputError) -> TrafficSample:
    inputs = record.age, record.keys, bool(record.diagnoses), record.encounter_id
    if isinstance(result, InvalidInputError):
        return TrafficSample(*inputs, None, result.details, record.registration.patient_ids)
    return TrafficSample(
        *inputs, result["used"], result["ignored"], record.registration.patient_ids
    )


def answer_offline(loaded: LoadedModel, format: Format, body: bytes, query: Query) -> bytes:
    """What the endpoint would reply to a record or a batch, with no encounter joined."""
    context = PredictionContext(loaded, format, query.model_copy(update={"record": False}))
    document = parse_json(body) if format is JSON else None
    batch = isinstance(document, dict) and "records" in document
    return context.parse_and_score(body, batch).response(batch)
