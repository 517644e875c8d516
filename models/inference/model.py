"""The base class of every frozen model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import inf
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from models.arrays import Floats, Ints
from models.cohort import Cohort, Preprocessor
from models.inference.ensemble import Ensemble
from models.inference.reply import AcuityFields, SurvivalFields
from models.inference.used import BlankResult, UsedResults, blank_result
from models.record import Records
from models.serialization import Json
from models.tasks import Task


@dataclass(slots=True)
class Scores:
    """A model's numbers for a cohort, a row for each record."""

    # The risk of death, or the acuity score.
    answer: Floats
    # By record and member. A member with no weight is not evaluated, and its score is NaN.
    distance: Floats
    weight: Floats
    member_score: Floats


@dataclass(slots=True)
class Answers:
    """A model's answer for each record, whose replies are made only when they are asked for."""

    # The risk of death, or the acuity score.
    score: Floats
    # 1 for a high risk, or an index into LEVELS.
    level: Ints
    # Gives the task's own fields of each record's reply.
    fields: Callable[[], Iterator[SurvivalFields | AcuityFields]]


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A trained model as plain data. Serving one needs no learning library."""

    task: ClassVar[Task]
    method: ClassVar[str]

    preprocessor: Annotated[
        Preprocessor, AfterValidator(Preprocessor.updated), Field(alias="intake")
    ]
    ensemble: Ensemble

    @abstractmethod
    def score(self, cohort: Cohort) -> Scores:
        """Score a preprocessed cohort."""

    @abstractmethod
    def answers(self, cohort: Cohort) -> Answers:
        """Answer a preprocessed cohort."""

    def results(self, cohort: Cohort) -> Cohort:
        """The results that the answer rests on, which may include derived ones."""
        return self.preprocessor.derive(cohort) if self.preprocessor.derives else cohort

    def used(self, records: Records, cohort: Cohort) -> UsedResults:
        """The `used` of these records' replies, given their preprocessed cohort."""
        return UsedResults(self._blank_result, records, self.results(cohort).series)

    @cached_property
    def _blank_result(self) -> BlankResult:
        """Cached, since copying an entry is faster than making it."""
        return lru_cache(maxsize=4096)(partial(blank_result, self.preprocessor))

    @cached_property
    def valid_hours(self) -> float:
        """How far into a stay an answer may be before its reply says that it is too late."""
        return inf

    def card_fields(self) -> Json:
        """The task's own part of the card."""
        return {}

    def members(self, scores: Scores, field: str) -> Iterator[list[Any]]:
        """The `members` of each record's reply, their scores under the name `field`."""
        names = self.ensemble.names
        columns = scores.distance.tolist(), scores.weight.tolist(), scores.member_score.tolist()
        for row in zip(*columns, strict=True):
            yield [
                {
                    "name": name,
                    "distance": distance,
                    "weight": weight,
                    field: score if weight else None,
                }
                for name, distance, weight, score in zip(names, *row, strict=True)
            ]
