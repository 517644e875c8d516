"""A cohort's predictions as CSV, a row for each stay."""

from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np

from models.cohort import Dataset
from models.cohort.selection import END, name_of_moment
from models.errors import InvalidInputError
from models.inference.model import Model
from models.inference.predict import predict
from models.inference.reply import Reply
from models.readers.spreadsheet import Cell, write_csv
from models.serialization import Json
from models.tasks import LEVELS, SETTINGS, Task

_TASK_COLUMNS: dict[Task, tuple[str, ...]] = {
    "survival": ("mortality_risk", "survival_probability", "high_risk"),
    "acuity": ("level", "score", *LEVELS, "escalated_by", "critical"),
}
_SHARED_COLUMNS = ("as_of", "ignored", "warnings", "error")
# These come last, so that a program that counts columns finds the others in their places.
_LAST_COLUMNS: dict[Task, tuple[str, ...]] = {
    "survival": ("setting", *(f"mortality_risk_{setting}" for setting in SETTINGS)),
    "acuity": ("news2", "sofa", "rules"),
}
# Stays per batch, to bound memory.
_CHUNK = 2000


def write_predictions(
    model: Model, dataset: Dataset, stream: TextIO, warnings: Sequence[str] = (), hours: float = END
) -> None:
    """`warnings` are added to every answer. `hours` is the moment at which the stays were cut."""
    columns = (*_TASK_COLUMNS[model.task], *_SHARED_COLUMNS, *_LAST_COLUMNS[model.task])
    at = name_of_moment(hours)
    rows = ([*row, at] for row in _rows(model, dataset, columns, warnings))
    write_csv(stream, ("patient_id", "encounter_id", *columns, "at"), rows)


def _rows(
    model: Model, dataset: Dataset, columns: tuple[str, ...], warnings: Sequence[str]
) -> Iterator[list[Cell]]:
    for start in range(0, len(dataset), _CHUNK):
        part = dataset.take(np.arange(start, min(start + _CHUNK, len(dataset))))
        results = predict(model, part.records, skip_invalid=True)
        ids = part.stays.patient_id.tolist(), part.stays.encounter_id.tolist()
        for patient, encounter, result in zip(*ids, results, strict=True):
            fields = _fields(result, warnings)
            yield [patient, encounter, *(as_cell(fields.get(column)) for column in columns)]


def _fields(result: Reply | InvalidInputError, warnings: Sequence[str]) -> Json:
    if isinstance(result, InvalidInputError):
        refusal, *ignored = result.details
        fields: Json = {"error": refusal["detail"]}
    else:
        ignored, fields = result["ignored"], {**result, **_nested_fields(result)}
        fields["warnings"] = [*result["warnings"], *warnings]
    codes = sorted({f"{item['code']} ({item['reason']})" for item in ignored})
    return fields | {"ignored": codes}


def _nested_fields(reply: Reply) -> Json:
    if "level" not in reply:
        risks = reply["mortality_risk_by_setting"]
        return {f"mortality_risk_{setting}": risk for setting, risk in risks.items()}
    news2, sofa = reply["scores"]["news2"], reply["scores"]["sofa"]
    return {str(level): share for level, share in reply["probabilities"].items()} | {
        "news2": news2 and news2["total"],
        "sofa": sofa and sofa["total"],
        "rules": [rule["name"] for rule in reply["rules"]],
    }


def as_cell(value: Cell | list[str]) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    return "; ".join(value) if isinstance(value, list) else value
