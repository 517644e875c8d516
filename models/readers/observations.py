"""From columns of text to `Records`: the last step of every cohort reader."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Bytes, Floats, Ints, Mask, offsets_of
from models.catalogue import Exclusion, ObservationKey, Reason, parse_value
from models.readers.table import Column
from models.record import Diagnosis, Records
from models.record.records import split_by_text


@dataclass
class Observations:
    """Rows in any order. `stay` is each row's record, or -1 for a row that is left out."""

    stay: Ints
    keys: Column[ObservationKey]
    values: Column[float | Exclusion]
    times: Column[float]
    # When each result could first be seen, where the source says.
    available_at: Column[float] | None = None


def parse_values(cells: Column[str], decimal_comma: bool = False) -> Column[float | Exclusion]:
    return cells.map(lambda cell: parse_value(cell, decimal_comma=decimal_comma))


def build_records(
    age: Floats,
    sex: Floats,
    admitted_at: Floats,
    diagnoses: Sequence[Sequence[Diagnosis]],
    parts: Sequence[Observations],
) -> Records:
    """Group the rows by stay. Within a stay they keep the order of `parts` and of the file."""
    kept = [part.stay >= 0 for part in parts]
    stay = np.concatenate(
        [np.empty(0, np.int64), *(p.stay[k] for p, k in zip(parts, kept, strict=True))]
    )
    offsets = offsets_of(np.bincount(stay, minlength=len(age)))
    positions = np.empty_like(stay)
    positions[np.argsort(stay, kind="stable")] = np.arange(len(stay))
    del stay

    keys: dict[ObservationKey, int] = {}
    key_index, exclusion = np.empty(len(positions), np.int64), np.empty(len(positions), np.int8)
    value, time = np.empty(len(positions)), np.empty(len(positions))
    available_at = np.full(len(positions) * any(p.available_at is not None for p in parts), np.nan)
    row_texts: dict[int, str] = {}
    ends = np.cumsum([keep.sum() for keep in kept], dtype=np.int64)
    for part, keep, rows in zip(parts, kept, np.split(positions, ends), strict=False):
        key_index[rows] = _key_indices(part.keys, keep, keys)
        numbers, reasons = _numbers_and_reasons(part.values.distinct)
        value[rows] = numbers[part.values.index[keep]]
        exclusion[rows] = reasons[part.values.index[keep]]
        time[rows] = np.array(part.times.distinct, np.float64)[part.times.index[keep]]
        if part.available_at is not None:
            available_at[rows] = part.available_at.array()[keep]
        cells = part.values.map(lambda cell: cell.text if isinstance(cell, Exclusion) else "")
        worded = cells.where(bool) & keep
        row_texts.update(
            zip(rows[worded[keep]].tolist(), cells.select(worded).cells(), strict=True)
        )
    distinct, texts = split_by_text(list(keys), key_index, row_texts)
    results = offsets, distinct, key_index, value, time, exclusion
    return Records(
        age, sex, admitted_at, diagnoses, *results, texts=texts, available_at=available_at
    )


def _key_indices(
    column: Column[ObservationKey], keep: Mask, known: dict[ObservationKey, int]
) -> Ints:
    """The index in `known` of each kept row's key. New keys are added to it."""
    index = column.index[keep]
    numbers = np.zeros(len(column.distinct), np.int64)
    for position in np.flatnonzero(np.bincount(index)).tolist():
        numbers[position] = known.setdefault(column.distinct[position], len(known))
    return numbers.take(index)


def _numbers_and_reasons(values: Sequence[float | Exclusion]) -> tuple[Floats, Bytes]:
    numbers = [np.nan if isinstance(value, Exclusion) else value for value in values]
    reasons = [value.reason if isinstance(value, Exclusion) else Reason.USED for value in values]
    return np.array(numbers, np.float64), np.array(reasons, np.int8)
