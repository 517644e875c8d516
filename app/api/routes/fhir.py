"""The FHIR routes."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from app.api.openapi import describe_request
from app.api.routes.predict import respond
from app.auth.permissions import needs, public
from app.formats.examples import BUNDLE
from app.formats.fhir import FHIR, MEDIA_TYPE
from app.formats.fhir.capabilities import capability_statement, operation_definition
from app.formats.fhir.parameters import options_in
from app.serving.predictor import Query
from models.errors import NotFoundError
from models.serialization import Json
from models.tasks import TASKS, Task


class _FhirResponse(JSONResponse):
    media_type = MEDIA_TYPE


discovery = APIRouter(prefix="/fhir", tags=["FHIR"], default_response_class=_FhirResponse)
operations = APIRouter(prefix="/fhir", tags=["FHIR"], default_response_class=_FhirResponse)

_BUNDLE = describe_request(None, {"a lab panel": BUNDLE}, Query, MEDIA_TYPE)
# FHIR's clients may add these to any request. Replies are compact JSON whatever they say.
_IGNORED_PARAMETERS = (b"_format=", b"_pretty=")


@discovery.get("/metadata")
@public
async def fhir_metadata() -> Json:
    """The CapabilityStatement."""
    return capability_statement()


@discovery.get("/OperationDefinition/{name}")
@public
async def fhir_definition(name: str) -> Json:
    """The definition of `predict-survival` or `predict-acuity`."""
    tasks = {f"predict-{task}": task for task in TASKS}
    if name not in tasks:
        raise NotFoundError(f"there is no such operation; there are {' and '.join(tasks)}")
    return operation_definition(tasks[name])


@operations.post("/$predict-survival", response_model=Json, openapi_extra=_BUNDLE)
@needs("predict")
async def fhir_survival(request: Request) -> Response:
    """From a Bundle about one patient, a RiskAssessment of death in hospital."""
    return await _assess(request, "survival")


@operations.post("/$predict-acuity", response_model=Json, openapi_extra=_BUNDLE)
@needs("predict")
async def fhir_acuity(request: Request) -> Response:
    """From a Bundle about one patient, a RiskAssessment of the nursing care needed."""
    return await _assess(request, "acuity")


async def _assess(request: Request, task: Task) -> Response:
    body, pairs = await request.body(), request.scope["query_string"].split(b"&")
    kept = (pair for pair in pairs if not pair.startswith(_IGNORED_PARAMETERS))
    # Of an option given twice the later counts, which is the URL's.
    options = (f"{name}={value}".encode() for name, value in options_in(body).items())
    request.scope["query_string"] = b"&".join((*options, *kept))
    return await respond(request, body, task, FHIR, MEDIA_TYPE)
