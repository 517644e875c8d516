"""Errors as RFC 9457 problem documents. Only this module maps an error to an HTTP status."""

from http import HTTPStatus

from models.errors import (
    ConflictError,
    DamagedModelError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
    WardcastError,
)
from models.serialization import Json


class UnauthorizedError(WardcastError):
    """No key, or one that is not valid."""


class ForbiddenError(WardcastError):
    """A valid key without the scope that the route needs."""


class SlowCallerError(WardcastError):
    """A request whose body did not arrive in time."""


class PreconditionError(InvalidInputError):
    """A CDS Hooks call without all the data that its service asked for."""


_STATUSES = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    SlowCallerError: 408,
    ConflictError: 409,
    DamagedModelError: 409,
    PreconditionError: 412,
    TooLargeError: 413,
    InvalidInputError: 422,
    UnavailableError: 503,
}


def problem(error: WardcastError) -> Json:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    details = error.details if isinstance(error, InvalidInputError) else []
    return plain_problem(status, str(error)) | {"errors": details}


def plain_problem(status: int, detail: str) -> Json:
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": status, "detail": detail, "errors": []}
