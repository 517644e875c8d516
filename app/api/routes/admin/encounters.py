"""Erasing stored encounters."""

import asyncio

from fastapi import APIRouter

from app.api.routes.encounters import ENCOUNTER_ID
from app.api.service import Actor, CurrentService, Service
from app.auth.permissions import needs
from app.logs import log_failure
from app.store import scrubbing
from app.store.patients import erasure

router = APIRouter(prefix="/encounters", tags=["monitoring"])


@router.delete(ENCOUNTER_ID, status_code=204)
@needs("admin", audited=False)
def erase_encounter(id: str, service: CurrentService, actor: Actor) -> None:
    """Erase an encounter with its results, answers and outcome. Percent-encode the id."""
    timelines = service.recorder.timelines

    def drop(ids: list[str]) -> None:
        with timelines.lock:
            timelines.drop(ids)

    erasure.erase(service.database, id, actor, drop)


async def finish_erasures(service: Service) -> None:
    """Expire old encounters at the start, and finish any erasure that is ever cut short."""
    database, days = service.database, service.settings.encounter_days
    while True:
        try:
            if days:
                await asyncio.to_thread(erasure.expire, database, days)
                # From here on, a worker does it every hour.
                days = None
            await asyncio.to_thread(scrubbing.finish, database)
        except Exception as error:
            log_failure("Could not finish erasing encounters", error)
        await asyncio.sleep(60)
