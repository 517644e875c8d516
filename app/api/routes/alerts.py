"""Alerts, and their acknowledgement."""

import time
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StringConstraints

from app.api.service import CurrentCaller, CurrentService
from app.auth.permissions import needs
from app.auth.refusals import RefusedRequest
from app.store import audit
from app.store.patients import alerts
from app.store.patients.alerts import ALERT_ID, Alert, UnknownAlertError
from app.store.tables import printable

router = APIRouter(prefix="/alerts", tags=["alerts"])

_NO_NUL = r"^[^\x00]*$"
_Person = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Acknowledgement(BaseModel, extra="forbid", strict=True):
    """Who saw an alert, for a system that calls on many people's behalf."""

    acknowledged_by: _Person | None = Field(default=None, description="By default, the caller")


@router.get("")
@needs("view")
def list_alerts(
    service: CurrentService,
    caller: CurrentCaller,
    ward: Annotated[
        str | None, Query(max_length=200, pattern=_NO_NUL, description="Where the patient is")
    ] = None,
    open: bool | None = None,
    encounter_id: Annotated[str | None, Query(pattern=_NO_NUL)] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    before: Annotated[
        str | None, Query(pattern=ALERT_ID, description="The last `id` of the previous page")
    ] = None,
) -> list[Alert]:
    """The alerts of the patients on the caller's wards, the newest first."""
    if ward is not None:
        caller.require_ward(ward)
    wards = caller.wards if ward is None else [ward]
    with service.database.read() as connection:
        found = alerts.page(connection, limit, before, wards, open, encounter_id)
    if found:
        service.audit(caller, "read", "GET /alerts", {alert["encounter_id"] for alert in found})
    return found


@router.post("/{id}/acknowledge")
@needs("view")
def acknowledge_alert(
    id: str, service: CurrentService, caller: CurrentCaller, body: Acknowledgement | None = None
) -> Alert:
    """Say that someone has seen the alert. The first acknowledgement stands, and is returned."""
    person = printable((body and body.acknowledged_by) or caller.name)
    with service.database.write() as connection:
        alert = alerts.find(connection, id)
        if caller.reaches(alert["present_ward"]):
            is_first = alerts.acknowledge(connection, id, person, time.time())
            action: audit.AuditAction = "acknowledge" if is_first else "read"
            detail = f"POST /alerts/{id}/acknowledge"
            audit.add(connection, caller.name, action, detail, [alert["encounter_id"]])
            return alerts.find(connection, id)
    detail = "404 for POST /alerts/{id}/acknowledge"
    service.refusals.add(RefusedRequest(caller.name, detail, alert["encounter_id"]))
    raise UnknownAlertError
