"""How well risks of death agree with who died. An undefined metric is None."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import binomtest

from models.arrays import Floats, Ints, Mask
from models.evaluation.calibration import CalibrationMetrics
from models.evaluation.groups import is_large_enough
from models.evaluation.predictions import LabelledPredictions
from models.metrics.bootstrap import Metrics, ratio
from models.metrics.ranking import Ranking
from models.serialization import Json

_MAX_POINTS, _MAX_CALIBRATION_POINTS = 50, 10
# Every number of two significant digits from 0.0001 to 0.99.
_ROUND = np.r_[0, np.concatenate([np.arange(10, 100) / 10**digits for digits in (5, 4, 3, 2)])]


@dataclass(frozen=True, eq=False)
class SurvivalPredictions(LabelledPredictions):
    """Each stay's outcome, risk and high-risk flag."""

    died: Mask
    risk: Floats
    high_risk: Mask

    def counts(self) -> Json:
        return {"patients": len(self.died), "deaths": int(self.died.sum())}

    def metrics(self, weights: Floats) -> Metrics:
        stays, deaths, flagged, hits, predicted, loss, squared = self._terms @ weights
        auroc, auprc = self._ranking.areas(weights)
        return {
            "auroc": auroc,
            "auprc": auprc,
            "log_loss": ratio(loss, stays),
            "brier": ratio(squared, stays),
            "predicted_over_observed": ratio(predicted, deaths),
            "calibration_slope": self._calibration.slope(weights),
            "calibration_intercept": self._calibration.intercept(weights),
            "sensitivity": ratio(hits, deaths),
            "precision": ratio(hits, flagged),
            "min_sensitivity_precision": np.minimum(ratio(hits, deaths), ratio(hits, flagged)),
        }

    def tables(self, patient: Ints) -> Json:
        return {"curves": curves(self.died, self.risk, patient)}

    def ranked(self) -> tuple[Floats, Ints]:
        return self.risk, self.died.astype(np.int64)

    @cached_property
    def _terms(self) -> Floats:
        died, risk, high_risk = self.died, self.risk, self.high_risk
        loss = -np.log(np.maximum(np.where(died, risk, 1 - risk), np.finfo(np.float64).eps))
        counted = np.ones(len(died)), died, high_risk, died & high_risk
        return np.array([*counted, risk, loss, (risk - died) ** 2])

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.risk, self.died)

    @cached_property
    def _calibration(self) -> CalibrationMetrics:
        return CalibrationMetrics(self.died, self.risk)


def curves(died: Mask, risk: Floats, patient: Ints) -> Json:
    """ROC, precision-recall and calibration curves, coarse enough to identify no patient.

    Risks are cut into bins of ten patients or more, at round numbers rather than at anyone's risk.
    """
    if not is_large_enough(patient):
        return {"roc": [], "precision_recall": [], "calibration": []}
    edges = _edges(risk, patient, _ROUND, _MAX_POINTS)
    # From among the same edges, since two sets of bins could be subtracted from each other.
    coarse = _bin_of(risk, _edges(risk, patient, edges, _MAX_CALIBRATION_POINTS))
    points = [_points_at(edge, died, risk) for edge in edges[::-1] if 0 < died.mean() < 1]
    return {
        "roc": [roc for roc, _ in points],
        "precision_recall": [precision for _, precision in points],
        "calibration": [
            _calibration_point(died[coarse == k], risk[coarse == k]) for k in np.unique(coarse)
        ],
    }


def _edges(risk: Floats, patient: Ints, allowed: Floats, bins: int) -> Floats:
    """Each bin's lower edge, from 0 up. Bins are as equal in size as ties allow."""
    wanted = allowed[_bin_of(np.quantile(risk, np.arange(1, bins) / bins), allowed)]
    edges = [0.0]
    for edge in np.unique(wanted).tolist():
        below, above = patient[(risk >= edges[-1]) & (risk < edge)], patient[risk >= edge]
        if is_large_enough(below) and is_large_enough(above):
            edges.append(edge)
    return np.array(edges)


def _bin_of(risk: Floats, edges: Floats) -> Ints:
    return np.searchsorted(edges, risk, side="right") - 1


def _points_at(threshold: float, died: Mask, risk: Floats) -> tuple[Json, Json]:
    flagged = risk >= threshold
    point = {"threshold": float(threshold), "sensitivity": float(flagged[died].mean())}
    return (
        point | {"false_positive_rate": float(flagged[~died].mean())},
        point | {"precision": float(died[flagged].mean())},
    )


def _calibration_point(died: Mask, risk: Floats) -> Json:
    interval = binomtest(int(died.sum()), len(died)).proportion_ci(method="wilson")
    return {
        "patients": len(died),
        "predicted": float(risk.mean()),
        "observed": float(died.mean()),
        "interval": [float(interval.low), float(interval.high)],
    }
