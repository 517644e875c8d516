"""The prediction routes."""

from functools import lru_cache
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from app.api.openapi import describe_request
from app.api.schemas import predictions
from app.api.service import Service
from app.auth.permissions import needs
from app.formats import hl7v2
from app.formats.examples import EXAMPLES
from app.formats.format import Format
from app.formats.native import JSON, MAX_RECORDS, Batch
from app.serving.predictor import Query
from models.inference import Acuity, Survival
from models.record.schema import Record
from models.record.validation import from_pydantic
from models.tasks import Task

router = APIRouter(prefix="/predict", tags=["predictions"])

_RECORD = describe_request(Record, EXAMPLES, Query)
_RECORD["requestBody"]["content"][hl7v2.MEDIA_TYPE] = {"schema": {"type": "string"}}
_BATCH = describe_request(Batch, {"two patients": {"records": list(EXAMPLES.values())}}, Query)
_BATCH_RULES = (
    f"Up to {MAX_RECORDS:,} records, answered in order."
    " A bad record gets an `error` in its place and does not fail the others."
)


@router.post("/survival", response_model=Survival, openapi_extra=_RECORD)
@needs("predict")
async def survival(request: Request) -> Response:
    """The risk of death in hospital, and each member's part in it."""
    return await respond(request, await _body(request), "survival", _format(request))


@router.post("/acuity", response_model=Acuity, openapi_extra=_RECORD)
@needs("predict")
async def acuity(request: Request) -> Response:
    """The level of nursing care needed, and each member's part in it."""
    return await respond(request, await _body(request), "acuity", _format(request))


@router.post(
    "/survival/batch",
    response_model=predictions.SurvivalBatch,
    description=_BATCH_RULES,
    openapi_extra=_BATCH,
)
@needs("predict")
async def survival_batch(request: Request) -> Response:
    return await respond(request, await request.body(), "survival", JSON, batch=True)


@router.post(
    "/acuity/batch",
    response_model=predictions.AcuityBatch,
    description=_BATCH_RULES,
    openapi_extra=_BATCH,
)
@needs("predict")
async def acuity_batch(request: Request) -> Response:
    return await respond(request, await request.body(), "acuity", JSON, batch=True)


async def respond(
    request: Request,
    body: bytes,
    task: Task,
    format: Format,
    media_type: str = "application/json",
    batch: bool = False,
) -> Response:
    """Answer a request in any format. The refusal of a single record is raised."""
    service: Service = request.scope["service"]
    context = await service.context(task, format, parse_query(request.scope["query_string"]))
    reply = await service.answer(context, body, batch, request.scope["caller"])
    return Response(reply, media_type=media_type)


async def _body(request: Request) -> bytes:
    """Most bodies arrive in one piece, and those skip the stream behind `Request.body`."""
    first = await request.receive()
    if first["type"] == "http.disconnect":
        raise ClientDisconnect
    start: bytes = first.get("body", b"")
    return start + await request.body() if first.get("more_body") else start


def _format(request: Request) -> Format:
    """Interface engines vary HL7's media type, as in `application/hl7-v2`."""
    media_type = dict(request.scope["headers"]).get(b"content-type", b"")
    return hl7v2.HL7V2 if b"hl7" in media_type.lower() else JSON


@lru_cache(maxsize=64)
def parse_query(query_string: bytes) -> Query:
    pairs = parse_qsl(query_string.decode("latin-1"), keep_blank_values=True)
    try:
        return Query.model_validate(dict(pairs))
    except ValidationError as error:
        raise from_pydantic(error, "query", f"there are {', '.join(Query.model_fields)}") from None
