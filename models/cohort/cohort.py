"""Patients as a model reads them: known tests only, in stored units, within the window."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask, gather, owners
from models.cohort.series import START, ResultRows, SeriesTable
from models.record import Diagnosis

# The `source` of a result that is the mean of several, and of one that follows from other tests.
AVERAGED, DERIVED = -1, -2


class MappedDiagnosis(NamedTuple):
    """A diagnosis placed in the ICD-9 tree, whichever system it came in."""

    # One path for each code that it may stand for, from that code up to its chapter.
    lineages: tuple[tuple[str, ...], ...]
    original: Diagnosis
    # Its diagnosis groups. One that only the escalation rules know has these and no lineage.
    groups: frozenset[str]


def ancestors_of(conditions: Sequence[MappedDiagnosis]) -> set[str]:
    """Every code, parent and chapter that these conditions fall under."""
    return {code for mapped in conditions for path in mapped.lineages for code in path}


@dataclass(slots=True)
class Cohort:
    """Preprocessed records. Models score their `series`, and training also reads them as rows.

    Record `i` has rows `offsets[i]:offsets[i + 1]`, by test and time, and `test` indexes the
    preprocessor's tests. Two results of a test share a time only if they were untimed, and then
    the later row is the newer. A record with no times is at time 0.
    """

    age: Floats
    sex: Floats
    admitted_at: Floats
    setting: Floats
    default_setting: Floats
    spo2_scale: Floats
    conditions: Sequence[Sequence[MappedDiagnosis]]
    series: SeriesTable
    # What `Preprocessor.derive` made of this cohort, kept so that it is computed once.
    derived: "Cohort | None" = field(default=None, init=False)
    _rows: ResultRows | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.age)

    @property
    def rows(self) -> ResultRows:
        if self._rows is None:
            # The series move to the new rows, so that a large cohort is held once.
            self._rows = self.series.as_rows()
            self.series = SeriesTable.of_rows(self._rows)
        return self._rows

    @property
    def offsets(self) -> Ints:
        return self.rows.offsets

    @property
    def test(self) -> Ints:
        return self.rows.test

    @property
    def value(self) -> Floats:
        return self.rows.value

    @property
    def time(self) -> Floats:
        return self.rows.time

    def take(self, chosen: Ints) -> "Cohort":
        """The chosen records, which may repeat."""
        rows = self.rows.take(*gather(self.offsets, chosen))
        return self._patients(chosen, SeriesTable.of_rows(rows))

    def repeat(self, record: int, count: int) -> "Cohort":
        """Copies of one record, at a cost that does not grow with its results."""
        return self._patients(np.full(count, record), self.series.repeat(record, count))

    def _patients(self, chosen: Ints, series: SeriesTable) -> "Cohort":
        conditions = [self.conditions[record] for record in chosen.tolist()]
        patients = self.age, self.sex, self.admitted_at
        columns = (*patients, self.setting, self.default_setting, self.spo2_scale)
        age, sex, admitted_at, setting, default, scale = (column[chosen] for column in columns)
        return Cohort(age, sex, admitted_at, setting, default, scale, conditions, series)

    def keep(self, rows: Mask) -> "Cohort":
        """The same records with only these results."""
        kept = rows.nonzero()[0]
        return self.with_rows(self.rows.take(kept.searchsorted(self.offsets), kept))

    def keep_series(self, series: Mask) -> "Cohort":
        return self.with_series(self.series.keep(series))

    def with_rows(self, rows: ResultRows) -> "Cohort":
        """The same patients with other results."""
        cohort = self.with_series(SeriesTable.of_rows(rows))
        cohort._rows = rows
        return cohort

    def with_series(self, series: SeriesTable) -> "Cohort":
        patients = self.age, self.sex, self.admitted_at
        care = self.setting, self.default_setting, self.spo2_scale
        return Cohort(*patients, *care, self.conditions, series)

    def newest(self) -> Mask:
        """Marks each record's newest result of each test."""
        owner = owners(self.offsets)
        newest = np.ones(len(owner), np.bool_)
        newest[:-1] = (self.test[1:] != self.test[:-1]) | (owner[1:] != owner[:-1])
        return newest

    def starts(self) -> Floats:
        """The time of each record's oldest result, or NaN."""
        return self._reduce_times(np.fmin, self.series.spans[:, START])

    def ends(self) -> Floats:
        """The time of each record's newest result, or NaN."""
        return self._reduce_times(np.fmax, self.series.newest)

    def _reduce_times(self, reducer: np.ufunc, rows: Ints) -> Floats:
        times = np.full(len(self), np.nan)
        reducer.at(times, owners(self.series.offsets), self.series.time[rows])
        return times

    def coverage(self, tests: int) -> Mask:
        """Which of the tests each record has."""
        present = np.zeros((len(self), tests), np.bool_)
        present[owners(self.series.offsets), self.series.test] = True
        return present
