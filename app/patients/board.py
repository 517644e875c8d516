"""Builds a ward board from records, stored encounters or a census in any cohort format."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf, nan
from pathlib import Path

from app.patients.recorder import WINDOWS_LOADED
from app.patients.schemas import Staff
from app.serving.model_cache import LoadedModel
from app.settings import Settings
from app.store import site
from app.store.database import Database
from app.store.patients import encounters
from models.cohort.preprocessing import end_of_tomorrow
from models.cohort.report import unit_warnings
from models.errors import InvalidInputError, NotFoundError
from models.record import PatientRecord, RecordsBuilder, iso
from models.record.corrections import apply_corrections
from models.record.encounter import EncounterState
from models.record.schema import read_record
from models.serialization import Json
from models.tasks import TASKS
from models.ward.rows import assess, assess_census, check_size, ranked, unscored
from models.ward.staffing import DEFAULT_RATIOS, plan_staffing


class BoardBuilder:
    """Scores patients with both models, and stores nothing."""

    def __init__(self, loaded: Sequence[LoadedModel]) -> None:
        self._loaded = {entry.model.task: entry for entry in loaded}
        self.models = {entry.model.task: entry.model for entry in loaded}
        self._site = self._loaded["acuity"].site

    def rows_from_records(self, documents: Sequence[object]) -> list[Json]:
        check_size(len(documents))
        canonical_name = self.models["acuity"].preprocessor.keys.canonical_name
        records, refused = [], []
        for index, document in enumerate(documents):
            given = document.get("encounter_id") if isinstance(document, dict) else None
            id = given if given and isinstance(given, str) else f"records[{index}]"
            try:
                records.append(
                    (id, apply_corrections(read_record(document, self._site.zone), canonical_name))
                )
            except InvalidInputError as error:
                refused.append(unscored({"id": id}, str(error)))
        return refused + self._assess(records)

    def rows_from_ward(self, database: Database, ward: str) -> list[Json]:
        hours = max(model.preprocessor.hours for model in self.models.values())
        lookback = WINDOWS_LOADED * 3600 * hours
        with database.read() as connection:
            ids = encounters.current_ids(connection, ward)
            if not ids:
                raise NotFoundError(f"the ward {ward!r} has no current encounter; see /wards")
            check_size(len(ids))
            states = encounters.load(connection, ids)
            for id, state in states.items():
                state.draws = encounters.load_draws(
                    connection, id, lookback, end_of_tomorrow(), inf
                )
        return self._assess([(id, _to_record(states[id])) for id in sorted(states)])

    def board(
        self,
        rows: Sequence[Json],
        staffing: Staff,
        left_out: Mapping[str, int],
        ward: str | None = None,
    ) -> Json:
        warnings = [warning for loaded in self._loaded.values() for warning in loaded.warnings]
        patients, copies = ranked(rows), Counter(row["id"] for row in rows)
        for row in patients:
            row["warnings"] += warnings
            if copies[row["id"]] > 1:
                row["warnings"].append("This id is on the board more than once, and each counts.")
        given = self._site.wards.get(ward or "", site.WardSettings()).ratios | staffing.ratios
        ratios = DEFAULT_RATIOS | {str(level): ratio for level, ratio in given.items()}
        return {
            "patients": patients,
            **plan_staffing([row["counted_as"] for row in patients], ratios, staffing.nurses),
            "left_out": left_out,
            "levels_learnt_from": self._loaded["acuity"].artifact.card.get("levels_learnt_from"),
            "models": [loaded.label for loaded in self._loaded.values()],
            "warnings": warnings,
        }

    def _assess(self, records: Sequence[tuple[str, PatientRecord]]) -> list[Json]:
        """Score each record alone: records that are built together share one `locate`."""
        rows = []
        for id, record in records:
            identity = {"id": id, "encounter_id": record.encounter_id, "ward": record.ward}
            built = self._site.with_settings(RecordsBuilder().add(record).build(), [record.ward])
            rows += assess(self.models, built, [identity])
        return rows


def _to_record(encounter: EncounterState) -> PatientRecord:
    readings = list(encounter.active_readings())
    return PatientRecord(
        encounter.age,
        encounter.sex,
        nan if encounter.admitted_at is None else encounter.admitted_at,
        encounter.diagnoses,
        [reading.key for _, reading in readings],
        [reading.sent for _, reading in readings],
        [time for time, _ in readings],
        encounter_id=encounter.id,
        **encounter.care(),
        locate=lambda row: f"the result of {iso(readings[row][0])}",
    )


def board_from_files(
    settings: Settings, paths: Sequence[Path], staff: Staff, columns: Path | None
) -> Json:
    """The board of the patients in these files. An API process calls this in a subprocess."""
    # Imported here, so that the API process does not load DuckDB.
    from app.cohorts import read_cohort

    census = read_cohort(paths, settings, columns, census=True)
    with Database(settings).read() as connection:
        current = site.load(connection, settings.setting)
        builder = BoardBuilder([LoadedModel.fetch(connection, current, task) for task in TASKS])
    rows = assess_census(builder.models, current.cohort_with_settings(census))
    board = builder.board(rows, staff, census.source.left_out)
    board["warnings"] += unit_warnings(builder.models["acuity"].preprocessor, census.records)
    return board
