"""The base class of every frozen model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from models.arrays import Floats, Ints
from models.cohort import Cohort, Preprocessor
from models.inference.ensemble import Ensemble
from models.inference.reply import AcuityFields, SurvivalFields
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
    def answers(self, cohort: Cohort) -> tuple[Floats, Ints]:
        """Each record's answer, and its level: an index into LEVELS, or 1 for a high risk."""

    @abstractmethod
    def replies(self, cohort: Cohort) -> Sequence[SurvivalFields | AcuityFields]:
        """The task's own fields of each record's reply."""

    def results(self, cohort: Cohort) -> Cohort:
        """The results that the answer rests on, which may include derived ones."""
        return self.preprocessor.derive(cohort) if self.preprocessor.derives else cohort

    @cached_property
    def valid_hours(self) -> float:
        """How far into a stay an answer may be before its reply says that it is too late."""
        return inf

    def card_fields(self) -> Json:
        """The task's own part of the card."""
        return {}

    def members(self, scores: Scores, field: str) -> list[list[Any]]:
        """The `members` of each record's reply, their scores under the name `field`."""
        names = self.ensemble.names
        columns = scores.distance.tolist(), scores.weight.tolist(), scores.member_score.tolist()
        return [
            [
                {
                    "name": name,
                    "distance": distance,
                    "weight": weight,
                    field: score if weight else None,
                }
                for name, distance, weight, score in zip(names, *row, strict=True)
            ]
            for row in zip(*columns, strict=True)
        ]
