"""The base class of the survival models."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numba import njit

from models.arrays import Floats, Ints, Mask
from models.catalogue import Definition
from models.cohort import Cohort
from models.cohort.series import STOP, TEST
from models.inference import Answers, Model, Scores
from models.inference.reply import SurvivalFields
from models.scores.severity import severity, severity_limits
from models.serialization import Json, require
from models.survival.news2 import news2, news2_table
from models.tasks import SETTINGS

# The setting of a record for which nothing names one. Its risk is the ICU's, which comes last.
UNKNOWN_SETTING, ICU = -1, SETTINGS.index("icu")
_SUPPORT = ("ventilated", "vasopressors")
_SETTING_NAMES = (*SETTINGS, None)
# Up to this, an offset that fades as `odds_factor` has it cannot reverse the order of two risks.
MAX_OFFSET = 3.0
# The severity at which a test has removed the offsets. They fade from 1 less. For the brain that is
# coma, which is seldom sedation outside an ICU, and so is no less dangerous there. Nor is a high
# need of oxygen.
_OXYGEN_LIMIT, _LAB_LIMIT, _BRAIN_LIMIT, _OTHER_LIMIT = 1.0, 1.5, 2.0, 3.0
_OXYGEN = ("fio2", "oxygen_flow", "oxygen_device")
# They also fade over this many points of NEWS2.
_NEWS2_FADE = 4


@dataclass(slots=True)
class SurvivalScores(Scores):
    """Risks in each record's own setting, which is an index into SETTINGS or UNKNOWN_SETTING."""

    setting: Ints
    # By record and setting.
    by_setting: Floats


@dataclass(frozen=True, eq=False)
class SurvivalModel(Model):
    """A model whose score, like each member's, is a risk of death in hospital."""

    task = "survival"

    threshold: float
    # The training death rate, which is the risk assumed for a record that it cannot score.
    base_rate: float
    # By setting: its offset in log-odds, and its own threshold if it has one.
    offsets: tuple[float, float, float] = field(default=(0.0, 0.0, 0.0), kw_only=True)
    thresholds: tuple[float, float, float] | None = field(default=None, kw_only=True)
    # Whether the offsets fade as a newest value grows severe. It is for those that were learnt from
    # a cohort with no labs, and too few extremes to learn from.
    offsets_fade: bool = field(default=False, kw_only=True)
    # The NEWS2 at which offsets that fade are gone. None if NEWS2 does not fade them.
    offsets_end_at_news2: int | None = field(default=None, kw_only=True)
    # How far into the stay its moments reached. None if it learnt from each stay's first hours.
    learnt_hours: float | None = field(default=None, kw_only=True)
    # Numbers of tests, each with what is added to the log-odds of a record that has so many.
    shifts: tuple[tuple[int, float], ...] = field(default=((0, 0.0),), kw_only=True)

    def __post_init__(self) -> None:
        in_range = np.all((self._thresholds >= 0) & (self._thresholds <= 1))
        require(in_range and 0 < self.base_rate < 1, "a risk is out of range")
        require(all(-20 <= x <= MAX_OFFSET for x in self.offsets), "an offset is out of range")
        require(self.valid_hours > 0, "the span of the stay is out of range")
        counts, shifts = self._shifts
        require(len(counts) and np.all(np.diff(counts) > 0), "the calibration is unsorted")
        require(np.all(abs(shifts) <= 100), "the calibration is out of range")

    @cached_property
    def valid_hours(self) -> float:
        return self.preprocessor.hours if self.learnt_hours is None else self.learnt_hours

    @abstractmethod
    def base_scores(self, cohort: Cohort) -> Scores:
        """The risks before any setting's offset."""

    def shift(self, tests: Ints) -> Floats:
        """What is added to the log-odds of records with these numbers of tests."""
        return np.interp(tests, *self._shifts)

    def score(self, cohort: Cohort) -> SurvivalScores:
        base, (setting, share) = self.base_scores(cohort), self._settings(cohort)
        by_setting = _apply_offsets(base.answer, base.member_score, setting, share, self._offsets)
        members = base.distance, base.weight, base.member_score
        return SurvivalScores(base.answer, *members, setting, by_setting)

    def settings(self, cohort: Cohort) -> Ints:
        """Each record's own setting; else the ICU if it has organ support; else its default."""
        return self._settings(cohort)[0]

    def offset_shares(self, cohort: Cohort) -> Floats:
        """The share of the offsets that applies to each record."""
        return self._settings(cohort)[1]

    def _settings(self, cohort: Cohort) -> tuple[Ints, Floats]:
        read = self.results(cohort).series
        records = cohort.setting, cohort.default_setting, read.offsets, read.spans, read.value
        limits, ends, news2_end = self._fading
        return _settings(*records, self._is_support, limits, ends, self._news2_table, news2_end)

    def high_risk(self, scores: SurvivalScores) -> Mask:
        return scores.answer >= self._thresholds[scores.setting]

    def answers(self, cohort: Cohort) -> Answers:
        scores = self.score(cohort)
        high_risk = self.high_risk(scores)
        fields = partial(self._fields, scores, high_risk)
        return Answers(scores.answer, high_risk.astype(np.int64), fields)

    def card_fields(self) -> Json:
        rows = zip(SETTINGS, self.offsets, self._thresholds.tolist(), strict=True)
        settings = {name: {"offset": offset, "threshold": at} for name, offset, at in rows}
        threshold = settings["icu"]["threshold"]
        return {"threshold": threshold, "base_rate": self.base_rate, "settings": settings}

    def _fields(self, scores: SurvivalScores, is_high: Mask) -> Iterator[SurvivalFields]:
        columns = scores.answer, is_high, scores.setting, scores.by_setting
        members = self.members(scores, "mortality_risk")
        rows = zip(*(column.tolist() for column in columns), members, strict=True)
        for risk, high_risk, setting, by_setting, own_members in rows:
            yield {
                "mortality_risk": risk,
                "survival_probability": 1 - risk,
                "high_risk": high_risk,
                "setting": _SETTING_NAMES[setting],
                "mortality_risk_by_setting": dict(zip(SETTINGS, by_setting, strict=True)),
                "members": own_members,
                "warnings": [],
            }

    @cached_property
    def _shifts(self) -> Floats:
        return np.array(self.shifts, np.float64).reshape(-1, 2).T

    @cached_property
    def _offsets(self) -> Floats:
        return np.array(self.offsets, np.float64)

    @cached_property
    def _thresholds(self) -> Floats:
        return np.array(self.thresholds or [self.threshold] * len(SETTINGS), np.float64)

    @cached_property
    def _is_support(self) -> Mask:
        return np.isin(self.preprocessor.tests, _SUPPORT)

    @cached_property
    def _news2_table(self) -> Floats:
        return news2_table(self.preprocessor)

    @cached_property
    def _fading(self) -> tuple[Floats, Floats, float]:
        """Each test's `severity_limits` and the severity that ends the offsets; then NEWS2's."""
        tests = self.preprocessor.definitions
        ends = list(map(_offsets_end, tests))
        by_test = severity_limits(tests), np.where(self.offsets_fade, ends, np.inf)
        news2_end = (self.offsets_fade and self.offsets_end_at_news2) or np.inf
        return *by_test, float(news2_end)


def _offsets_end(test: Definition) -> float:
    if test.kind == "lab":
        return _LAB_LIMIT
    if test.name in _OXYGEN:
        return _OXYGEN_LIMIT
    return _BRAIN_LIMIT if test.organ == "brain" else _OTHER_LIMIT


@njit(cache=True)
def odds_factor(risk: float, offset: float) -> float:
    """The factor on the odds. It fades as the risk rises: the very ill are in danger anywhere."""
    return float(np.exp(offset * (1 - risk)))


@njit(cache=True)
def scale_odds(risk: float, factor: float) -> float:
    return risk if factor == 1 else risk * factor / (1 - risk + risk * factor)


@njit(cache=True, nogil=True)
def _apply_offsets(
    risk: Floats, member_risk: Floats, setting: Ints, share: Floats, offsets: Floats
) -> Floats:
    """The risk in every setting. Moves `risk` and `member_risk` to each record's own, in place."""
    by_setting = np.empty((len(risk), len(offsets)))
    for record in range(len(risk)):
        for index, offset in enumerate(offsets):
            factor = odds_factor(risk[record], offset * share[record])
            by_setting[record, index] = scale_odds(risk[record], factor)
        factor = odds_factor(risk[record], offsets[setting[record]] * share[record])
        for member in range(member_risk.shape[1]):
            member_risk[record, member] = scale_odds(member_risk[record, member], factor)
        risk[record] = by_setting[record, setting[record]]
    return by_setting


@njit(cache=True, nogil=True)
def _settings(
    stated: Floats,
    default: Floats,
    offsets: Ints,
    spans: Ints,
    value: Floats,
    is_support: Mask,
    limits: Floats,
    ends: Floats,
    table: Floats,
    news2_end: float,
) -> tuple[Ints, Floats]:
    setting, share = np.empty(len(stated), np.int64), np.ones(len(stated))
    for record in range(len(stated)):
        found = default[record]
        for series in range(offsets[record], offsets[record + 1]):
            test, newest = spans[series, TEST], value[spans[series, STOP] - 1]
            found = ICU if is_support[test] and newest > 0 else found
            left = ends[test] - severity(newest, limits[test])
            share[record] = min(share[record], max(left, 0.0))
        if news2_end < np.inf:
            left = news2_end - news2(spans[offsets[record] : offsets[record + 1]], value, table)
            share[record] = min(share[record], max(left / _NEWS2_FADE, 0.0))
        found = found if np.isnan(stated[record]) else stated[record]
        setting[record] = UNKNOWN_SETTING if np.isnan(found) else found
    return setting, share


@njit(cache=True, nogil=True)
def combine_members(member_score: Floats, weight: Floats) -> Floats:
    """Each record's risk. The members' log-odds become risks in place."""
    risk = np.empty(len(weight))
    for record in range(len(weight)):
        mixed = 0.0
        for member in range(weight.shape[1]):
            if weight[record, member] > 0:
                odds = member_score[record, member]
                member_score[record, member] = 1 / (1 + np.exp(-odds))
                mixed += weight[record, member] * odds
        risk[record] = 1 / (1 + np.exp(-mixed))
    return risk


def log_odds(risk: Floats) -> Floats:
    risk = np.clip(risk, 1e-9, 1 - 1e-9)
    return np.log(risk / (1 - risk))
