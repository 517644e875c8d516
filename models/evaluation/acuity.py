"""How well acuity scores and levels agree with the true levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from models.acuity.costs import COSTS, confusion_of
from models.acuity.model import AcuityScores
from models.arrays import Floats, Ints
from models.evaluation.groups import shares_of
from models.evaluation.predictions import LabelledPredictions
from models.metrics.bootstrap import Metrics, ratio
from models.metrics.ranking import Ranking
from models.serialization import Json
from models.tasks import LEVELS

# Each is named for the patients at or above the second, third and fourth level.
_CUTS = ("above_minimum", "semi_intensive_or_more", "intensive")
# The acuity floor rules levels out, and one patient who had one must not swamp the log-loss.
MIN_PROBABILITY = 1e-3


@dataclass(frozen=True, eq=False)
class AcuityPredictions(LabelledPredictions):
    """Levels and scores of the stays whose true level is known."""

    true: Ints
    predicted: Ints
    score: Floats
    true_probability: Floats

    @classmethod
    def of(cls, levels_true: Floats, scores: AcuityScores) -> Self:
        known = np.flatnonzero(~np.isnan(levels_true))
        true = levels_true[known].astype(np.int64)
        return cls(
            true, scores.level[known], scores.answer[known], scores.probabilities[known, true]
        )

    def counts(self) -> Json:
        return {"patients": len(self.true)}

    def metrics(self, weights: Floats) -> Metrics:
        aurocs = {name: ranking.areas(weights)[0] for name, ranking in self._rankings.items()}
        stays = weights.sum(axis=0)
        means = {name: ratio(terms @ weights, stays) for name, terms in self._terms.items()}
        return {"auroc": aurocs} | means

    def tables(self, patient: Ints) -> Json:
        return {
            # A row for each true level, and a column for each predicted level.
            "confusion": confusion_of(self.true, self.predicted).tolist(),
            "shares": shares_of(self.predicted, LEVELS),
            "true_shares": shares_of(self.true, LEVELS),
        }

    def ranked(self) -> tuple[Floats, Ints]:
        return self.score, self.true

    @cached_property
    def _terms(self) -> dict[str, Floats]:
        true, predicted = self.true, self.predicted
        return {
            "accuracy": 1.0 * (predicted == true),
            "under_triage": 1.0 * (predicted < true),
            "over_triage": 1.0 * (predicted > true),
            "weighted_error": np.array(COSTS)[true, predicted],
            "log_loss": -np.log(np.maximum(self.true_probability, MIN_PROBABILITY)),
        }

    @cached_property
    def _rankings(self) -> dict[str, Ranking]:
        return {name: Ranking(self.score, self.true > below) for below, name in enumerate(_CUTS)}
