"""Datasets from tables with one row for each patient, and one untimed result in each cell."""

import hashlib
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from models.arrays import Floats, offsets_of
from models.catalogue import ObservationKey
from models.cohort import Dataset, Source, Stays
from models.record import Diagnosis, Records


def table_records(
    age: Floats,
    sex: Floats,
    keys: Sequence[ObservationKey],
    values: Floats,
    diagnoses: Sequence[Sequence[Diagnosis]],
) -> Records:
    """`values` has a column for each key, with NaN where there is no result."""
    measured = ~np.isnan(values)
    offsets, key_index = offsets_of(measured.sum(axis=1)), np.nonzero(measured)[1].copy()
    results = values[measured], np.full(len(key_index), np.nan), np.zeros(len(key_index), np.int8)
    return Records(
        age, sex, np.full(len(age), np.nan), diagnoses, offsets, keys, key_index, *results
    )


def table_stays(prefix: str, site: Sequence[str], died: Floats, acuity: Floats) -> Stays:
    ids, blank = np.array([f"{prefix}{row}" for row in range(len(site))]), np.full(len(site), "")
    return Stays(ids, blank, np.array(site), blank, died, acuity)


def file_source(path: Path, name: str, credit: str) -> Source:
    return Source(path.name, name, hashlib.sha256(path.read_bytes()).hexdigest(), credit)


def pooled(first: Dataset, second: Dataset) -> Dataset:
    """The stays of two datasets from `table_records`, as one."""
    a, b = first.records, second.records
    records = Records(
        *(np.r_[getattr(a, name), getattr(b, name)] for name in ("age", "sex", "admitted_at")),
        [*a.diagnoses, *b.diagnoses],
        np.r_[a.offsets, a.offsets[-1] + b.offsets[1:]],
        [*a.keys, *b.keys],
        np.r_[a.key_index, len(a.keys) + b.key_index],
        *(np.r_[getattr(a, name), getattr(b, name)] for name in ("value", "time", "exclusion")),
    )
    columns = (
        np.concatenate([getattr(part.stays, column.name) for part in (first, second)])
        for column in fields(Stays)
        if column.name != "columns"
    )
    one, other = first.source, second.source
    source = Source(
        f"{one.name}, {other.name}",
        f"{one.format} and {other.format}",
        hashlib.sha256("".join(sorted((one.checksum, other.checksum))).encode()).hexdigest(),
        f"{one.credit}. {other.credit}",
        left_out=one.left_out | other.left_out,
    )
    return Dataset(records, Stays(*columns), source)
