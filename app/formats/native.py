"""Wardcast's own JSON: one record, or a batch of them."""

from collections.abc import Iterable
from typing import Annotated

import orjson
from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder
from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from app.errors import problem
from app.formats.format import Format
from models.cohort import Preprocessor
from models.errors import WardcastError
from models.inference import Reply
from models.record import PatientRecord
from models.record.schema import Record, decode_record
from models.record.validation import diagnose_json

MAX_RECORDS = 10_000


class Batch(BaseModel):
    """Several records in one request."""

    model_config = ConfigDict(extra="forbid", strict=True)

    # Each is read by itself, so that one bad record does not fail the others.
    records: Annotated[list[SkipValidation[Record]], Field(max_length=MAX_RECORDS)]


class _RawBatch(Struct, forbid_unknown_fields=True):
    records: Annotated[list[Raw], Meta(max_length=MAX_RECORDS)]


_decode_batch = Decoder(_RawBatch).decode


def split_batch(body: bytes) -> list[Raw]:
    """The JSON of each record in a batch, not yet parsed."""
    try:
        return _decode_batch(body).records
    except (ValueError, RecursionError):
        raise diagnose_json(Batch.model_validate, body, 'a batch is {"records": [...]}') from None


def join_batch(results: Iterable[bytes | WardcastError]) -> bytes:
    """The reply to a batch, from each record's reply or refusal."""
    parts = (
        result if isinstance(result, bytes) else orjson.dumps({"error": problem(result)})
        for result in results
    )
    return b'{"results":[%b]}' % b",".join(parts)


def read_json(body: bytes, preprocessor: Preprocessor, stored: bool = True) -> PatientRecord:
    return decode_record(body, preprocessor.zone)


def write_json(reply: Reply, _: PatientRecord) -> Reply:
    return reply


JSON = Format(read_json, write_json, is_feed=False)
