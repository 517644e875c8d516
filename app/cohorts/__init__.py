"""Reads a cohort in any format, including those that need a wire format's reader."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from app.cohorts import bulk_fhir
from app.settings import Settings
from app.store import site
from app.store.database import Database
from models.cohort import Dataset, Source
from models.cohort.columns import NamedColumns
from models.readers import CohortFormat, read_dataset
from models.readers.files import File
from models.readers.workspace import Workspace


def read_cohort(
    paths: Sequence[Path],
    settings: Settings,
    columns: Path | None = None,
    *,
    census: bool = False,
    named: NamedColumns | None = None,
) -> Dataset:
    """`read_dataset`, with Bulk FHIR among its formats."""

    def read_export(files: Sequence[File], workspace: Workspace, source: Source) -> Dataset:
        # The code map decides which of a result's several codes is kept.
        with closing(Database(settings)) as database, database.read() as connection:
            codes = site.code_map(connection)
        return bulk_fhir.read(files, workspace, source, codes)

    description = "a Bulk FHIR export, with one resource on each line"
    pattern, recognises = bulk_fhir.NAME_PATTERN, bulk_fhir.recognises
    export = CohortFormat("bulk-fhir", description, pattern, recognises, read_export)
    scratch = settings.folder("scratch")
    return read_dataset(
        paths,
        scratch,
        columns,
        census=census,
        zone=settings.timezone,
        named=named,
        extra_formats=[export],
    )
