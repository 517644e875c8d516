"""Builds the ASGI application."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import metadata

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app.api import openapi
from app.api.middleware import RequestMiddleware, internal_error
from app.api.responses import error_response
from app.api.routes import (
    admin,
    alerts,
    catalog,
    cds,
    encounters,
    fhir,
    health,
    messages,
    metrics,
    models,
    outcomes,
    predict,
    session,
    wards,
)
from app.api.routes.admin.encounters import finish_erasures
from app.api.service import Service
from app.auth.cds_tokens import CdsTokenVerifier
from app.console import files as console
from app.errors import plain_problem, problem
from app.formats.cds.settings import HookSettings
from app.logs import start_logging
from app.mllp.listener import MllpListener
from app.mllp.settings import MllpSettings
from app.settings import load_settings, read_environment
from models.errors import InvalidInputError, WardcastError, explained
from models.record.validation import MAX_ERRORS, error_detail

# The middleware calls these routers' endpoints directly. Each takes only the request.
_DIRECT = (predict.router, fhir.operations, cds.services, messages.router)
_ROUTERS = (
    *_DIRECT,
    fhir.discovery,
    cds.discovery,
    admin.router,
    outcomes.router,
    wards.router,
    encounters.router,
    alerts.router,
    session.router,
    models.router,
    catalog.router,
    health.router,
    metrics.router,
)
_HANDLED = (WardcastError, RequestValidationError, HTTPException, Exception)


def create_app(mllp: socket.socket | None = None) -> RequestMiddleware:
    """One API process, on a database that `wardcast serve` has prepared."""
    start_logging()
    metrics.reserve_space()
    service = Service(load_settings())
    verifier = CdsTokenVerifier(read_environment(HookSettings), service.database)
    listener = MllpListener(service.feed.receive, read_environment(MllpSettings))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            erasing = asyncio.create_task(finish_erasures(service))
            async with listener.serving(mllp) if mllp else nullcontext():
                yield
            erasing.cancel()

    package = metadata("wardcast")
    api = FastAPIOffline(
        title="Wardcast",
        summary=package["Summary"],
        version=package["Version"],
        lifespan=lifespan,
        static_url="/static/docs",
        exception_handlers=dict.fromkeys(_HANDLED, _handle_error),
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # ReDoc and Swagger's validator call other hosts, and telemetry would record error messages.
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in _ROUTERS:
        api.include_router(router)
    console.mount(api)
    openapi.complete(api)
    routes = (route for router in _DIRECT for route in router.routes if isinstance(route, APIRoute))
    direct = {route.path: route.endpoint for route in routes}
    return RequestMiddleware(api, service, verifier, direct)


async def _handle_error(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, RequestValidationError):
        error = InvalidInputError.of(list(map(error_detail, error.errors()[:MAX_ERRORS])))
    # FastAPI wraps whatever is raised while it reads a body, a size limit included.
    if known := explained(error) or explained(error.__cause__):
        return error_response(path, problem(known))
    if isinstance(error, HTTPException):
        detail = f"{error.detail}; /docs lists the routes and their methods"
        return error_response(path, plain_problem(error.status_code, detail), error.headers)
    return internal_error(path)
