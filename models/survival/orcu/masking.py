"""Partial views of whole stays. A model that has seen only whole stays misreads a single panel."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Ints, Mask, owners
from models.cohort import Cohort


class MaskingRates(NamedTuple):
    """The probability that each kind of masking is applied to a record."""

    cut_early: float = 0
    panels_missing: float = 0
    tests_missing: float = 0
    last_values: float = 0
    # Drops the tests that have a default: their absence reads as normal.
    defaults_missing: float = 0
    # A panel that is sent usually lacks one test, not half of them.
    one_missing: float = 0


def partial_view(
    cohort: Cohort, rates: MaskingRates, panel: Ints, has_default: Mask, rng: Generator
) -> Cohort:
    """Each record as it might have been sent: early, with tests missing, or as last values."""

    def sample(rate: float) -> Mask:
        return rng.random(len(cohort)) < rate

    def share_kept(rate: float) -> Floats:
        return np.where(sample(rate), rng.uniform(0.15, 0.9, len(cohort)), 1)

    cohort = cut_early(cohort, sample(rates.cut_early), rng)
    cohort = keep_groups(cohort, share_kept(rates.panels_missing), panel, rng)
    cohort = keep_groups(cohort, share_kept(rates.tests_missing), np.arange(len(panel)), rng)
    unsent = sample(rates.defaults_missing)[owners(cohort.offsets)]
    cohort = cohort.keep(~(has_default[cohort.test] & unsent))
    if rates.one_missing:
        cohort = without_one_test(cohort, sample(rates.one_missing), len(panel), rng)
    last_only = sample(rates.last_values)
    cohort = last_values(cohort, last_only, untimed=last_only & sample(0.5))
    undiagnosed = zip(cohort.conditions, sample(0.4).tolist(), strict=True)
    return replace(
        cohort,
        sex=np.where(sample(0.1), np.nan, cohort.sex),
        admitted_at=np.where(sample(0.6), np.nan, cohort.admitted_at),
        conditions=[() if hidden else conditions for conditions, hidden in undiagnosed],
    )


def cut_early(cohort: Cohort, chosen: Mask, rng: Generator) -> Cohort:
    """End the chosen records at a random moment, more often an early one."""
    start, end = cohort.starts(), cohort.ends()
    cut = np.where(chosen, start + (end - start) * rng.random(len(cohort)) ** 1.5, np.inf)
    return cohort.keep(cohort.time <= cut[owners(cohort.offsets)])


def keep_groups(cohort: Cohort, share: Floats, group: Ints, rng: Generator) -> Cohort:
    """Keep about each record's `share` of the groups of tests, at random."""
    kept = rng.random((len(cohort), group.max(initial=0) + 1), np.float32) < share[:, None]
    return cohort.keep(kept[owners(cohort.offsets), group[cohort.test]])


def without_one_test(cohort: Cohort, chosen: Mask, tests: int, rng: Generator) -> Cohort:
    """Drop one of each chosen record's tests, at random."""
    drawn = (rng.random((len(cohort), tests), np.float32) * cohort.coverage(tests)).argmax(axis=1)
    return cohort.keep(cohort.test != np.where(chosen, drawn, -1)[owners(cohort.offsets)])


def last_values(cohort: Cohort, chosen: Mask, untimed: Mask) -> Cohort:
    """Reduce the chosen records to each test's newest result, some of them without its time."""
    cohort = cohort.keep(cohort.newest() | ~chosen[owners(cohort.offsets)])
    time = np.where(untimed[owners(cohort.offsets)], 0.0, cohort.time)
    return cohort.with_rows(cohort.rows._replace(time=time))
