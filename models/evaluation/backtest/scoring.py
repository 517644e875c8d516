"""Scores stays at each moment at which something arrived, on what had arrived by then.

It gives the answers of `models.record.timeline`, and works in columns for speed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.acuity.model import AcuityModel
from models.alerts import Measures
from models.arrays import Floats, Ints, offsets_of, owners
from models.catalogue import Reason
from models.cohort import Cohort, MappedDiagnosis, Preprocessor
from models.cohort.coded_values import codes_as_texts
from models.evaluation.backtest.arrivals import Arrivals, diagnoses_over_time, in_order_of_arrival
from models.evaluation.backtest.follow_up import FollowUp
from models.evaluation.backtest.kernels import current_rows, scoring_moments, windows
from models.inference import Model
from models.record import Diagnosis, Records
from models.record.times import HOUR
from models.survival.model import SurvivalModel

# How many results are laid out at once. A moment's record repeats most of the last one's.
_ROWS_AT_ONCE = 250_000

_Conditions = Sequence[Sequence[MappedDiagnosis]]


class ScoredMoments(NamedTuple):
    """Stay `i` has the moments `offsets[i]:offsets[i + 1]`, in order."""

    offsets: Ints
    time: Floats
    # The time of the newest result that was read, by which alerts measure their quiet time.
    as_of: Floats
    # By field of `Measures`, and moment.
    measures: Floats


class _Plan(NamedTuple):
    """By moment: what is to be scored."""

    time: Floats
    # A range of rows of the `Arrivals`.
    first: Ints
    stop: Ints
    # An index into the sets of diagnoses.
    diagnosed: Ints


@dataclass(frozen=True)
class MomentScorer:
    """The two models, and what reads a message for both."""

    survival: SurvivalModel
    acuity: AcuityModel
    reader: Preprocessor

    @cached_property
    def models(self) -> tuple[Model, Model]:
        return self.survival, self.acuity

    def score(
        self,
        records: Records,
        followed: FollowUp,
        interval: float = 0,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> ScoredMoments:
        """Score the followed stays, at most every `interval` seconds. `checkpoint` may raise."""
        # What arrives with an event is too late to warn of it.
        until = np.fmin(followed.end, np.nextafter(followed.event, -np.inf))
        arrivals = in_order_of_arrival(records.take(followed.stay), until, self.reader.keys)
        arrivals = arrivals._replace(records=self._with_codes_read(arrivals.records))
        offsets, plan, diagnoses = self._plan(arrivals, followed.start, until, interval)
        conditions = [list(map(model.preprocessor.conditions, diagnoses)) for model in self.models]
        answers, stay = np.empty((1 + len(Measures._fields), len(plan.time))), owners(offsets)
        part = np.cumsum(plan.stop - plan.first + 1) // _ROWS_AT_ONCE
        for start, stop in pairwise([*np.flatnonzero(np.diff(part, prepend=-1)), len(part)]):
            checkpoint()
            own = slice(start, stop)
            known = _records_at(
                arrivals, stay[own], plan.time[own], plan.first[own], plan.stop[own]
            )
            sets = plan.diagnosed[own].tolist()
            answers[:, own] = self._answers(known, [[of[at] for at in sets] for of in conditions])
        as_of = np.where(np.isnan(answers[0]), plan.time, answers[0])
        return ScoredMoments(offsets, plan.time, as_of, answers[1:])

    def _with_codes_read(self, records: Records) -> Records:
        """Done once for each result, which spares the preprocessors doing it at each moment."""
        readers = [model.preprocessor.keys for model in self.models]
        coded = [
            index
            for index, key in enumerate(records.keys)
            if all(reader.is_coded(key) for reader in readers)
        ]
        return codes_as_texts(records, coded) if coded else records

    def _plan(
        self, arrivals: Arrivals, start: Floats, until: Floats, interval: float
    ) -> tuple[Ints, _Plan, list[Sequence[Diagnosis]]]:
        records, preprocessors = arrivals.records, [model.preprocessor for model in self.models]
        undiagnosed = replace(records, diagnoses=[()] * len(records))
        reasons = np.array([one.transform(undiagnosed).reason for one in preprocessors])
        usable = reasons <= Reason.STALE
        seconds = np.array([one.hours * HOUR for one in preprocessors])
        parts, diagnoses = [], list[Sequence[Diagnosis]]()
        for stay, (low, high) in enumerate(pairwise(records.offsets.tolist())):
            states = diagnoses_over_time(
                records.diagnoses[stay], start[stay], until[stay], self.reader.keys
            )
            changes, arrived = np.array([time for time, _ in states]), arrivals.arrived[low:high]
            times = np.union1d(np.maximum(arrived, start[stay]), changes)
            moments = scoring_moments(times, float(interval), until[stay])
            own = records.time[low:high], usable[:, low:high].copy()
            first, stop = windows(moments, arrived, *own, seconds)
            diagnosed = len(diagnoses) + changes.searchsorted(moments, "right")
            diagnoses += [(), *(current for _, current in states)]
            parts.append((moments, low + first, low + stop, diagnosed))
        offsets = offsets_of(np.array([len(part[0]) for part in parts]))
        return offsets, _Plan(*map(np.concatenate, zip(*parts, strict=True))), diagnoses

    def _answers(self, records: Records, conditions: Sequence[_Conditions]) -> list[Floats]:
        """Each record's `as_of` and then its `Measures`, which are NaN where a model refuses."""

        def read(model: Model, known: _Conditions) -> tuple[Cohort, Floats, Floats]:
            cohort, _, as_of = model.preprocessor.transform(records)
            cohort.conditions = known
            answered = np.where(model.preprocessor.can_score(records, cohort), 1.0, np.nan)
            return cohort, as_of, answered

        cohort, survival_as_of, answered = read(self.survival, conditions[0])
        risk = self.survival.answers(cohort)
        survival = [column * answered for column in (risk.score, risk.level)]
        cohort, as_of, answered = read(self.acuity, conditions[1])
        need = self.acuity.answers(cohort)
        acuity = [column * answered for column in (need.score, need.level, need.news2)]
        # `unscored` is for an age that the model refuses, and no such stay is followed.
        unscored = np.zeros(len(records))
        return [np.where(np.isnan(as_of), survival_as_of, as_of), *survival, *acuity, unscored]


def _records_at(arrivals: Arrivals, stay: Ints, time: Floats, first: Ints, stop: Ints) -> Records:
    """A record for each moment, without its diagnoses."""
    records = arrivals.records
    offsets, rows = current_rows(time, first, stop, arrivals.replaced)
    return replace(
        records,
        age=records.age[stay],
        sex=records.sex[stay],
        admitted_at=records.admitted_at[stay],
        diagnoses=[()] * len(stay),
        offsets=offsets,
        key_index=records.key_index.take(rows),
        value=records.value.take(rows),
        time=records.time.take(rows),
        exclusion=records.exclusion.take(rows),
        setting=records.setting[stay],
        default_setting=records.default_setting[stay],
        spo2_scale=records.spo2_scale[stay],
    )
