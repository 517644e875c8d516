"""The route that records an encounter's outcome."""

import time
from collections.abc import Iterator
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from app.api.service import CurrentCaller, CurrentService
from app.auth.permissions import needs
from app.patients.chart import outcome_fields
from models.record.registration import EventKind, StayEvent
from models.record.schema import Time
from models.record.times import TimeParser
from models.tasks import LEVELS, Level

router = APIRouter(tags=["monitoring"])

_TIMED: dict[str, EventKind] = {"died_at": "death", "discharged_at": "discharge", "icu_at": "icu"}


class Outcome(BaseModel, extra="forbid", strict=True):
    """What became of an encounter."""

    encounter_id: Annotated[str, Field(min_length=1)]
    died: bool | None = Field(None, description="Whether the patient died in hospital")
    acuity: Level | None = Field(
        None, description="The level of care that the patient truly needed"
    )
    died_at: Time | None = None
    discharged_at: Time | None = None
    icu_at: Time | None = Field(None, description="When the patient first moved into an ICU")

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if len(self.model_dump(exclude_none=True)) == 1:
            raise ValueError("an outcome needs died, acuity, died_at, discharged_at or icu_at")
        if self.died_at and self.died is False:
            raise ValueError("died_at says that the patient died, and died says not")
        return self

    def events(self, now: float, zone: ZoneInfo | None) -> Iterator[StayEvent]:
        texts, parser = [getattr(self, name) for name in _TIMED], TimeParser(zone)
        parser.add(texts, list(_TIMED).__getitem__)
        seconds = parser.seconds()
        for kind, text in zip(_TIMED.values(), texts, strict=True):
            if text:
                yield StayEvent(kind, seconds[text], now)
        if self.died_at or self.died is not None:
            yield StayEvent("survived" if self.died is False else "died", now, now)
        if self.acuity:
            yield StayEvent("acuity", now, now, level=LEVELS.index(self.acuity))


@router.post("/outcomes", response_model_exclude_unset=True)
@needs("feed")
async def add_outcome(body: Outcome, service: CurrentService, caller: CurrentCaller) -> Outcome:
    """Add or correct a stored encounter's outcome. The reply has all that is now known of it."""
    events = list(body.events(time.time(), service.settings.timezone))
    state = await service.recorder.add_events(body.encounter_id, events, caller, "outcome")
    fields = outcome_fields(state, service.model_cache.current.site)
    known = {name: value for name, value in fields.items() if value or name not in _TIMED}
    return Outcome(encounter_id=body.encounter_id, **known)
