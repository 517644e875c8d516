"""Cohorts to train on."""

import asyncio

from fastapi import APIRouter, UploadFile

from app.api import uploads
from app.api.schemas.admin import DatasetReport
from app.api.service import Actor, CurrentService
from app.auth.permissions import needs
from app.jobs.dataset_import import import_dataset
from app.processes import run_in_subprocess
from app.store import datasets

router = APIRouter(prefix="/datasets", tags=["training"])

# Reading a cohort can take gigabytes, so uploads are read one at a time.
_import_lock = asyncio.Lock()


@router.post("", status_code=201, dependencies=[uploads.only_parts("file", "columns")])
@needs("admin")
async def add_dataset(
    file: list[UploadFile],
    service: CurrentService,
    actor: Actor,
    columns: uploads.ColumnsPart = None,
) -> DatasetReport:
    """Store a cohort, given as one or more files or archives, and report what was read."""

    def add() -> DatasetReport:
        with (
            uploads.saved(file, service.settings, "upload-") as paths,
            uploads.saved_columns(columns, service.settings) as mapping,
        ):
            id = run_in_subprocess(import_dataset, service.settings, paths, actor, mapping)
        return show_dataset(id, service)

    async with _import_lock:
        return await asyncio.to_thread(add)


@router.get("")
@needs("admin", audited=False)
def list_datasets(service: CurrentService) -> list[DatasetReport]:
    """Every stored dataset, the newest first."""
    with service.database.read() as connection:
        return [DatasetReport(**row) for row in datasets.listing(connection)]


@router.get("/{id}")
@needs("admin", audited=False)
def show_dataset(id: str, service: CurrentService) -> DatasetReport:
    """What a dataset holds, and what was left out of it."""
    with service.database.read() as connection:
        return DatasetReport(**datasets.find(connection, id))


@router.delete("/{id}", status_code=204)
@needs("admin")
def delete_dataset(id: str, service: CurrentService) -> None:
    """Erase a dataset, unless a job needs it. Models that were trained on it stay."""
    datasets.remove(service.database, id)
