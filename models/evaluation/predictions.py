"""Predictions beside their labels, from which every metric is computed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from models.arrays import Floats, Ints
from models.metrics.bootstrap import Metrics, estimates, intervals
from models.serialization import Json


@dataclass(frozen=True, eq=False)
class LabelledPredictions(ABC):
    """Each field is a column, with a row for each stay."""

    @abstractmethod
    def counts(self) -> Json:
        """How many stays, under `patients`, and any other counts."""

    @abstractmethod
    def metrics(self, weights: Floats) -> Metrics:
        """Each metric, for each column of weights."""

    @abstractmethod
    def tables(self, patient: Ints) -> Json:
        """Curves or tables, which are given for a whole cohort and not for its subgroups."""

    @abstractmethod
    def ranked(self) -> tuple[Floats, Ints]:
        """Each stay's score and label, both higher when worse."""

    def measure(self) -> Json:
        counts = self.counts()
        return counts | estimates(self.metrics, counts["patients"])

    def with_intervals(self, patient: Ints, seed: int) -> Json:
        return self.measure() | {"intervals": intervals(self.metrics, patient, seed)}

    def take(self, chosen: Ints) -> Self:
        return type(self)(*(column[chosen] for column in self._columns()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))

    def _columns(self) -> list[Floats]:
        return [getattr(self, column.name) for column in fields(self)]
