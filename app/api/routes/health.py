"""Liveness and readiness checks."""

from fastapi import APIRouter

from app.api.service import CurrentService
from app.auth.permissions import public
from models.errors import UnavailableError
from models.serialization import Json
from models.tasks import TASKS

router = APIRouter(prefix="/health", tags=["operations"])


@router.get("/live")
@public
async def live() -> Json:
    """The process is up."""
    return {"status": "live"}


@router.get("/ready")
@public
async def ready(service: CurrentService) -> Json:
    """Both tasks have a loaded model, so predictions that store nothing can be answered.

    `problems` names any newer model that was refused, and any fault of the database.
    """
    active, problems = dict(service.model_cache.active), list(service.model_cache.problems.values())
    if fault := service.database.fault:
        problems.append(fault)
    if len(active) < len(TASKS):
        raise UnavailableError("; ".join(problems))
    versions = {task: loaded.version for task, loaded in active.items()}
    return {"status": "ready", "models": versions, "problems": problems}
