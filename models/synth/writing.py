"""Write a dataset as Wardcast's own CSV tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from models.arrays import Floats, owners
from models.catalogue import Reason
from models.cohort import Dataset
from models.cohort.dataset import EVENT_TIMES
from models.errors import ConflictError, InvalidInputError
from models.readers.spreadsheet import Cell, csv_cells, write_csv
from models.record.records import SEXES
from models.tasks import LEVELS, SETTINGS

TABLES = ("patients", "observations", "diagnoses")
CHUNK_ROWS = 1 << 20

_KEY = ("patient_id", "encounter_id")
_PATIENTS = (
    *(*_KEY, "age", "sex", "admitted_at", "site", "ward", "died", "acuity", "synthetic"),
    *("setting", "spo2_scale"),
)
_OBSERVATIONS = (*_KEY, "code", "unit", "specimen", "value", "time")
_DIAGNOSES = (*_KEY, "code", "system", "acute", "time", "present_on_admission")
_YES_NO = {True: "yes", False: "no", None: None}


def write_tables(dataset: Dataset, out: Path) -> None:
    """Fill the folder `out`. A table that is already there is never written over."""
    patients, observations, diagnoses = paths = [out / f"{table}.csv" for table in TABLES]
    events = [name for name in EVENT_TIMES if not np.isnan(getattr(dataset.stays, name)).all()]
    try:
        if existing := [path for path in paths if path.exists()]:
            raise ConflictError(f"{existing[0]} already exists: remove it, or name another folder")
        out.mkdir(parents=True, exist_ok=True)
        with observations.open("x", encoding="utf-8", newline="") as stream:
            arrival = ("available_at",) if len(dataset.records.available_at) else ()
            write_csv(stream, _OBSERVATIONS + arrival, ())
            stream.writelines(_observation_lines(dataset))
        with diagnoses.open("x", encoding="utf-8", newline="") as stream:
            write_csv(stream, _DIAGNOSES, _diagnoses(dataset))
        # Last, so that a folder whose writing was cut short does not read as a cohort.
        with patients.open("x", encoding="utf-8", newline="") as stream:
            write_csv(stream, (*_PATIENTS, *events), _patients(dataset, events))
    except OSError as error:
        detail = f"the tables cannot be written: {error.strerror}"
        raise InvalidInputError.at(str(out), "bad_file", detail) from None


def _keys(dataset: Dataset) -> Iterator[tuple[str, str]]:
    return zip(dataset.stays.patient_id.tolist(), dataset.stays.encounter_id.tolist(), strict=True)


def _patients(dataset: Dataset, events: Sequence[str]) -> Iterator[Sequence[Cell]]:
    records, stays = dataset.records, dataset.stays
    sexes, levels = {number: word for word, number in SEXES.items()}, dict(enumerate(LEVELS))
    return zip(
        stays.patient_id.tolist(),
        stays.encounter_id.tolist(),
        map(_int_if_whole, records.age.tolist()),
        map(sexes.get, records.sex.tolist()),
        _times(records.admitted_at),
        stays.site.tolist(),
        stays.ward.tolist(),
        map(_int_if_whole, stays.died.tolist()),
        map(levels.get, stays.acuity.tolist()),
        [_YES_NO[dataset.source.synthetic]] * len(dataset),
        map(dict(enumerate(SETTINGS)).get, records.setting.tolist()),
        map(_int_if_whole, records.spo2_scale.tolist()),
        *(_times(getattr(stays, name)) for name in events),
        strict=True,
    )


def _diagnoses(dataset: Dataset) -> Iterator[Sequence[Cell]]:
    for key, diagnoses in zip(_keys(dataset), dataset.records.diagnoses, strict=True):
        for code, system, acute, time, on_admission, *_ in diagnoses:
            when = None if time is None else _times(np.array([time]))[0]
            yield *key, code, system, _YES_NO[acute], when, _YES_NO[on_admission]


def _observation_lines(dataset: Dataset) -> Iterator[str]:
    """There are millions, so each distinct part of a line is made only once."""
    records = dataset.records
    stay = owners(records.offsets)
    ids = np.array([csv_cells(key) for key in _keys(dataset)], object)
    keys = np.array([csv_cells(key) for key in records.keys], object)
    texts = np.array([csv_cells([text]) for text in records.texts], object)
    for start in range(0, len(stay), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        values, value = np.unique(records.value[rows], return_inverse=True)
        cells = np.array([csv_cells([_int_if_whole(v)]) for v in values.tolist()], object)[value]
        cells[records.exclusion[rows] == Reason.BAD_VALUE] = "unreadable"
        if records.texts:
            worded = texts[records.key_index[rows]]
            cells = np.where(worded == "", cells, worded)
        columns = [ids[stay[rows]], keys[records.key_index[rows]], cells]
        for seconds in filter(len, (records.time, records.available_at)):
            times, time = np.unique(seconds[rows], return_inverse=True)
            columns.append(np.array(_times(times), object)[time])
        lines = map(",".join, zip(*(column.tolist() for column in columns), strict=True))
        yield "\r\n".join(lines) + "\r\n"


def _int_if_whole(number: float) -> float:
    return int(number) if number.is_integer() else number


def _times(seconds: Floats) -> list[str]:
    unit: Literal["us", "s"] = "us" if (seconds % 1 > 0).any() else "s"
    moments = np.round(seconds * 1e6).astype("datetime64[us]")
    written = np.datetime_as_string(moments, unit, timezone="UTC").tolist()
    return ["" if moment == "NaT" else moment for moment in written]
