"""The registry, read-only."""

from fastapi import APIRouter

from app.api.service import CurrentService
from app.auth.permissions import needs
from app.store import registry
from models.serialization import Json
from models.tasks import Task

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
@needs("predict")
def list_models(service: CurrentService) -> list[Json]:
    """Every stored version of each task's model, and which is `active`."""
    with service.database.read() as connection:
        return registry.versions(connection)


@router.get("/{task}/{version}")
@needs("predict")
def model_card(task: Task, version: int, service: CurrentService) -> Json:
    """What a model was trained on, what it reads, and how well it did."""
    with service.database.read() as connection:
        return registry.card(connection, task, version)
