"""The route that records an encounter's outcome."""

from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from app.api.service import CurrentService
from app.auth.permissions import needs
from app.store.patients import outcomes
from app.store.patients.encounters import ENCOUNTERS_LOCK
from models.tasks import Level

router = APIRouter(tags=["monitoring"])


class Outcome(BaseModel, extra="forbid", strict=True):
    """What became of an encounter."""

    encounter_id: Annotated[str, Field(min_length=1)]
    died: bool | None = Field(None, description="Whether the patient died in hospital")
    acuity: Level | None = Field(
        None, description="The level of care that the patient truly needed"
    )

    @model_validator(mode="after")
    def _require_a_label(self) -> Self:
        if self.died is None and self.acuity is None:
            raise ValueError("an outcome needs died, acuity or both")
        return self


@router.post("/outcomes")
@needs("feed")
def add_outcome(body: Outcome, service: CurrentService) -> Outcome:
    """Add or correct a stored encounter's outcome. The reply has all that is now known of it."""
    with service.database.write(ENCOUNTERS_LOCK) as connection:
        stored = outcomes.record_outcome(connection, body.encounter_id, body.died, body.acuity)
    return Outcome(**stored)
