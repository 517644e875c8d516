"""Keeps normal results from cancelling a severe value.

Few stays have one severe value and nothing else wrong, so trees give such a patient the risk of the
many who are well. Their log-odds are therefore raised part of the way to the test's own: those of
the training stays in which that test was severe, at the patient's age. Log-odds that are higher
already stay as they are, and patients who share the severe value keep their order.

A high NEWS2 counts as one more severe value, since it needs no single vital sign to be extreme.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from models.arrays import Floats, Ints
from models.catalogue import Definition, Limits
from models.cohort import Cohort, Matrix
from models.cohort.preprocessing import ADULT
from models.cohort.series import STOP, TEST
from models.scores.severity import severity, severity_limits
from models.serialization import FloatMatrix, FloatVector, IntVector, require
from models.survival.model import log_odds
from models.survival.news2 import news2

# The largest share of the gap to a test's own log-odds that is closed.
_MAX_SHARE = 0.75
# By kind of test, the severity at which that share is reached. It grows from none at 1 less.
_FULL_AT = {"lab": 1.5, "vital": 2.0}
# Oxygen holds the saturation up, and has no intensive limit. Its share grows over these ranges.
_OXYGEN = {"fio2": (50, 100), "oxygen_flow": (5, 15)}
# NEWS2 reaches it at this total, and grows to it over this many points.
_NEWS2_FULL_AT, _NEWS2_RISE = 12, 4
# In an ICU, deep coma beside normal results is mostly sedation.
_EXEMPT_ORGAN = "brain"
# Those with little else wrong fare better than all who have a severe value, by these log-odds.
_DISCOUNT = 0.5
# Pulls a test's death rate towards the cohort's, as this many stays would.
_POOLING = 20


@dataclass(frozen=True, eq=False)
class SevereValues:
    """By test: its number among those that count or -1, its `severity_limits`, and `_FULL_AT`."""

    number: IntVector
    limits: FloatMatrix
    full_at: FloatVector

    def __post_init__(self) -> None:
        tests = len(self.number)
        fits = self.limits.shape == (tests, 6) and len(self.full_at) == tests
        require(fits and np.all(np.isfinite(self.full_at)), "limits are misshapen")
        numbered = np.array_equal(self.number[self.number != -1], np.arange(self.count - 1))
        require(numbered, "a test is misplaced")

    @classmethod
    def of(cls, tests: Sequence[Definition]) -> "SevereValues":
        full_at = np.array([1.0 if t.name in _OXYGEN else _FULL_AT.get(t.kind, 0.0) for t in tests])
        counts = (full_at > 0) & [t.has_limits and t.organ != _EXEMPT_ORGAN for t in tests]
        limits = severity_limits(list(map(_with_oxygen_range, tests)))
        return cls(np.where(counts, counts.cumsum() - 1, -1), limits, full_at)

    @cached_property
    def count(self) -> int:
        """The tests that count, and NEWS2, which comes last."""
        return int((self.number >= 0).sum()) + 1

    def shares(self, cohort: Cohort, table: Floats) -> Matrix:
        """By record and severe value: the share of the gap to close. `table` is a `news2_table`."""
        results = cohort.age, cohort.series.offsets, cohort.series.spans, cohort.series.value
        return _shares(*results, table, self.number, self.limits, self.full_at)

    def raise_scores(
        self, member_score: Floats, cohort: Cohort, table: Floats, own: Floats, per_year: float
    ) -> None:
        """`shares` and `raise_towards` in one call of a kernel."""
        results = cohort.age, cohort.series.offsets, cohort.series.spans, cohort.series.value
        tests = self.number, self.limits, self.full_at
        _raise_scores(member_score, own, per_year, *results, table, *tests)


def _with_oxygen_range(test: Definition) -> Definition:
    if test.name not in _OXYGEN:
        return test
    start, full = _OXYGEN[test.name]
    return replace(test, normal=Limits(high=start), critical=Limits(high=full))


def own_log_odds(shares: Matrix, age: Floats, died: Floats, per_year: float) -> Floats:
    """Each test's own log-odds, taken back to age 0. A stay counts by how severe its value was."""
    weight = shares.astype(np.float64) / _MAX_SHARE

    def pooled_mean(values: Floats) -> Floats:
        total = values @ weight + _POOLING * values.mean()
        return np.asarray(total / (weight.sum(axis=0) + _POOLING))

    return log_odds(pooled_mean(died)) - _DISCOUNT - per_year * pooled_mean(age)


@njit(cache=True, nogil=True)
def raise_towards(
    member_score: Floats, shares: Matrix, age: Floats, own: Floats, per_year: float
) -> None:
    """Raise the log-odds of each record and member in place, by the test that raises them most."""
    for record in range(len(shares)):
        for member in range(member_score.shape[1] if shares[record].any() else 0):
            odds, rise = member_score[record, member], 0.0
            for test in range(0 if np.isnan(odds) else len(own)):
                rise = max(rise, shares[record, test] * (own[test] + per_year * age[record] - odds))
            member_score[record, member] = odds + rise


@njit(cache=True, nogil=True)
def _shares(
    age: Floats,
    offsets: Ints,
    spans: Ints,
    value: Floats,
    table: Floats,
    number: Ints,
    limits: Floats,
    full_at: Floats,
) -> Matrix:
    shares = np.zeros((len(age), number.max() + 2), np.float32)
    for record in range(len(age)):
        if not age[record] >= ADULT:
            continue
        own = spans[offsets[record] : offsets[record + 1]]
        for series in range(len(own)):
            test = own[series, TEST]
            if number[test] >= 0:
                grade = severity(value[own[series, STOP] - 1], limits[test])
                shares[record, number[test]] = _share(full_at[test] - grade)
        shares[record, -1] = _share((_NEWS2_FULL_AT - news2(own, value, table)) / _NEWS2_RISE)
    return shares


@njit(cache=True)
def _share(shortfall: float) -> float:
    return _MAX_SHARE * min(max(1 - shortfall, 0.0), 1.0)


@njit(cache=True, nogil=True)
def _raise_scores(
    member_score: Floats,
    own: Floats,
    per_year: float,
    age: Floats,
    offsets: Ints,
    spans: Ints,
    value: Floats,
    table: Floats,
    number: Ints,
    limits: Floats,
    full_at: Floats,
) -> None:
    shares = _shares(age, offsets, spans, value, table, number, limits, full_at)
    raise_towards(member_score, shares, age, own, per_year)
