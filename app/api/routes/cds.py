"""The CDS Hooks routes."""

from functools import cache, partial

from fastapi import APIRouter, Request, Response

from app.api.cards import cards
from app.api.openapi import describe_request
from app.api.responses import json_response
from app.api.routes import metrics
from app.api.routes.predict import parse_query
from app.auth.permissions import CDS_PREFIX, needs, public
from app.formats.cds.call import (
    HOOK,
    CallOptions,
    FetchNeededError,
    read_call,
    read_fetched_call,
    with_fetched,
)
from app.formats.cds.cards import write_cards
from app.formats.cds.feedback import read_outcomes
from app.formats.cds.fetch import fetch
from app.formats.cds.prefetch import prefetch_templates
from app.formats.cds.settings import HookSettings
from app.formats.examples import CALL, FEEDBACK
from app.formats.format import Format
from app.serving.predictor import Query
from models.serialization import Json
from models.tasks import Task

discovery = APIRouter(prefix=CDS_PREFIX, tags=["CDS Hooks"])
services = APIRouter(prefix=CDS_PREFIX, tags=["CDS Hooks"])

_CALL = describe_request(None, {"an inpatient": CALL}, Query)
_FEEDBACK = describe_request(None, {"an overridden card": FEEDBACK})
_SERVICES = {
    "survival": ("Risk of death in hospital", "Estimates it from the patient's latest results."),
    "acuity": ("Nursing care needed", "Gives one of four levels, and names any critical value."),
}


@discovery.get("")
@public
async def cds_services(request: Request) -> Json:
    """The services, and the data that each needs prefetched."""
    settings: HookSettings = request.scope["hooks"]
    common = {"hook": HOOK, "prefetch": prefetch_templates(settings.observations_query)}
    return {
        "services": [
            {"id": f"wardcast-{task}", "title": title, "description": description, **common}
            for task, (title, description) in _SERVICES.items()
        ]
    }


@services.post("/wardcast-survival", response_model=Json, openapi_extra=_CALL)
@needs("predict")
async def survival_card(request: Request) -> Response:
    """A card with the risk of death in hospital, or none if the model does not fit the patient."""
    return await _cards(request, "survival")


@services.post("/wardcast-acuity", response_model=Json, openapi_extra=_CALL)
@needs("predict")
async def acuity_card(request: Request) -> Response:
    """A card with the level of nursing care, or none if the model does not fit the patient."""
    return await _cards(request, "acuity")


@services.post("/wardcast-survival/feedback", response_model=Json, openapi_extra=_FEEDBACK)
@needs("predict")
async def survival_feedback(request: Request) -> Response:
    """Count the survival cards that users accepted or overrode."""
    return await _feedback(request, "survival")


@services.post("/wardcast-acuity/feedback", response_model=Json, openapi_extra=_FEEDBACK)
@needs("predict")
async def acuity_feedback(request: Request) -> Response:
    """Count the acuity cards that users accepted or overrode."""
    return await _feedback(request, "acuity")


async def _cards(request: Request, task: Task) -> Response:
    settings = request.scope["hooks"]
    ask = partial(cards, request.scope["service"], request.scope["caller"], task)
    query, body = parse_query(request.scope["query_string"]), await request.body()
    format, fetched_format = _formats(
        settings.encounter_classes, settings.observations_query, settings.fhir_servers
    )
    try:
        return json_response({"cards": await ask(format, query, body)})
    except FetchNeededError as needed:
        plan = needed.plan
    body = with_fetched(body, await fetch(plan, settings.fetch_seconds))
    return json_response({"cards": await ask(fetched_format, query, body)})


async def _feedback(request: Request, task: Task) -> Response:
    for outcome in read_outcomes(await request.body()):
        metrics.CARD_FEEDBACK.labels(f"wardcast-{task}", outcome).inc()
    return json_response({})


@cache
def _formats(classes: tuple[str, ...], query: str, servers: tuple[str, ...]) -> list[Format]:
    """Cached, since the batcher groups requests by the identity of their format."""
    options = CallOptions(classes, query, servers)
    readers = read_call, read_fetched_call
    return [Format(partial(read, options), write_cards, is_feed=True) for read in readers]
