"""The base class of the acuity models."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, ClassVar, TypedDict

import numpy as np
from numba import njit
from pydantic import Field

from models.arrays import Floats, Ints
from models.cohort import Cohort
from models.cohort.preprocessing import ADULT
from models.inference import Answers, Model, Scores
from models.inference.reply import AcuityFields, EscalationFields, Finding
from models.scores.escalation import Assessment, Escalation, with_escalation_inputs
from models.scores.kernels import FLOOR, NEWS2
from models.scores.limits import SiteLimits, standard_limits
from models.serialization import FloatVector, Json, require
from models.tasks import LEVELS, Level, Task

# The scores at which the second, third and fourth levels begin: a score rounds to its level.
CUTS = (0.5, 1.5, 2.5)
# Escalated scores keep the members' order within this lowest share of their level.
_ORDER_SHARE = 0.8
# At this burden, a score has moved halfway from there to the top of its level.
_HALFWAY_BURDEN = 8.0


class MethodFields(TypedDict, total=False):
    """The fields of a reply that only some methods give."""

    findings: list[Finding]
    warnings: list[str]


@dataclass(slots=True)
class Votes(Scores):
    """A method's scores before escalation."""

    # By record and level: the share of similar patients who had it.
    probabilities: Floats
    # The method's own fields for one record's reply.
    method_fields: Callable[[int], MethodFields]


@dataclass(slots=True)
class AcuityScores(Scores):
    """Scores after escalation, which changes `answer` and `level` but nothing of the members'."""

    probabilities: Floats
    # An index into LEVELS.
    level: Ints


@dataclass(slots=True)
class AcuityAnswers(Answers):
    """Answers, with what the limits, rules and clinical scores say of each record."""

    # Gives their part of one record's reply.
    escalation: Callable[[int], EscalationFields]
    # NaN for a child.
    news2: Floats


@dataclass(frozen=True, eq=False)
class AcuityModel(Model):
    """A model that cuts its method's score into levels, and escalates by the site's limits."""

    task: ClassVar[Task] = "acuity"

    # The members' scores at which the second, third and fourth levels begin.
    cuts: FloatVector
    # The site's, set when the model is loaded, and never stored with it.
    limits: Annotated[SiteLimits, Field(exclude=True)] = field(
        default_factory=standard_limits, kw_only=True
    )

    def __post_init__(self) -> None:
        require(len(self.cuts) == len(LEVELS) - 1, "there must be three cuts")
        rising = (np.diff(self.cuts) > 0).all()
        require(rising and self.cuts[0] >= 0 and self.cuts[-1] <= 3, "the cuts are out of order")
        tests = self.member_tests
        require(self.preprocessor.tests[: len(tests)] == tests, "members cover other tests")
        preprocessor = with_escalation_inputs(self.preprocessor, self.limits)
        object.__setattr__(self, "preprocessor", replace(preprocessor, reads_arrest=True))

    @property
    def member_tests(self) -> tuple[str, ...]:
        """The tests that the members are given. Any after these are read for escalation alone."""
        return self.ensemble.inputs[:-2]

    def vote(self, cohort: Cohort) -> Votes:
        """The scores before escalation."""
        return self._escalated(cohort)[0]

    @abstractmethod
    def _vote(self, cohort: Cohort) -> Votes:
        """The same, of a cohort that holds only what the members read."""

    def _member_inputs(self, cohort: Cohort, assessed: Assessment) -> Cohort:
        """The cohort as the members learnt to see it, without what only escalation reads."""
        if self.preprocessor.derives:
            cohort = self.results(cohort)
            if np.count_nonzero(assessed.withheld):
                cohort = cohort.keep_series(~assessed.withheld)
        if self.preprocessor.is_for_children:
            cohort = replace(cohort, age=np.minimum(cohort.age, self.preprocessor.oldest))
        if len(self.member_tests) < len(self.preprocessor.tests):
            cohort = cohort.keep_series(cohort.series.test < len(self.member_tests))
        if all(entry.lineages for conditions in cohort.conditions for entry in conditions):
            return cohort
        known = [[entry for entry in found if entry.lineages] for found in cohort.conditions]
        return replace(cohort, conditions=known)

    def results(self, cohort: Cohort) -> Cohort:
        return self.preprocessor.derive(cohort)

    def score(self, cohort: Cohort) -> AcuityScores:
        votes, _, score, level, _ = self._escalated(cohort)
        members = votes.distance, votes.weight, votes.member_score
        return AcuityScores(score, *members, votes.probabilities, level)

    def answers(self, cohort: Cohort) -> AcuityAnswers:
        votes, assessed, scores, levels, own_levels = self._escalated(cohort)
        escalation = self._escalation.fields(cohort, assessed, own_levels)
        fields = partial(self._fields, votes, scores, levels, escalation)
        news2 = np.where(cohort.age >= ADULT, assessed.summary[:, NEWS2], np.nan)
        return AcuityAnswers(scores, levels, fields, escalation, news2)

    def _fields(
        self,
        votes: Votes,
        scores: Floats,
        levels: Ints,
        escalation_of: Callable[[int], EscalationFields],
    ) -> Iterator[AcuityFields]:
        columns = levels.tolist(), scores.tolist(), votes.probabilities.tolist()
        rows = zip(*columns, self.members(votes, "score"), strict=True)
        for record, (level, score, similar, members) in enumerate(rows):
            escalation, own = escalation_of(record), votes.method_fields(record)
            escalation["warnings"] += own.pop("warnings", [])
            yield {
                "level": LEVELS[level],
                "score": score,
                "probabilities": _split_by_level(score),
                "similar_patients": dict(zip(LEVELS, similar, strict=True)),
                "members": members,
                **escalation,
                **own,
            }

    def card_fields(self) -> Json:
        return {"cuts": dict(zip(LEVELS[1:], self.cuts.tolist(), strict=True))}

    def _escalated(self, cohort: Cohort) -> tuple[Votes, Assessment, Floats, Ints, Ints]:
        """The votes, the assessment, and each record's score, level and level by the votes."""
        assessed = self._escalation(self.results(cohort))
        votes = self._vote(self._member_inputs(cohort, assessed))
        return (
            votes,
            assessed,
            *_escalate(votes.answer, self.cuts, assessed.summary, assessed.burden),
        )

    @cached_property
    def _escalation(self) -> Escalation:
        return Escalation(self.preprocessor, self.limits)


def _split_by_level(score: float) -> dict[Level, float]:
    """The two levels on either side share the score, so their mean is the score itself."""
    shares, lower = dict.fromkeys(LEVELS, 0.0), min(int(score), 2)
    shares[LEVELS[lower]], shares[LEVELS[lower + 1]] = lower + 1 - score, score - lower
    return shares


@njit(cache=True)
def rescale(score: float, cuts: Floats) -> float:
    """Stretch each level's band of scores, from these cuts to CUTS."""
    level = int(score >= cuts[0]) + int(score >= cuts[1]) + int(score >= cuts[2])
    bottom, top = cuts[level - 1] if level else 0.0, cuts[level] if level < 3 else 3.0
    start, stop = max(level - 0.5, 0.0), min(level + 0.5, 3.0)
    return float(start + (stop - start) * (score - bottom) / max(top - bottom, 1e-12))


@njit(cache=True, nogil=True)
def _escalate(
    vote: Floats, cuts: Floats, summary: Ints, burden: Floats
) -> tuple[Floats, Ints, Ints]:
    """Each record's score, its level, and its level by the vote alone."""
    scores = np.empty(len(vote))
    levels, own_levels = np.empty(len(vote), np.int64), np.empty(len(vote), np.int64)
    for record in range(len(vote)):
        # A model may have other cuts than CUTS, and rescaling must not lower its score.
        score = max(vote[record], rescale(vote[record], cuts))
        own_levels[record], floor = int(score + 0.5), summary[record, FLOOR]
        if floor:
            width = 0.5 if floor == 3 else 1.0
            score = max(score, floor - 0.5 + _ORDER_SHARE * width * score / 3)
            top = min(int(score + 0.5) + 0.5, 3.0)
            score += (top - score) / (1 + (_HALFWAY_BURDEN / burden[record]) ** 2)
        scores[record], levels[record] = score, int(score + 0.5)
    return scores, levels, own_levels
