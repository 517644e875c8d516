"""How live predictions agreed with outcomes. It runs in the API, so it needs NumPy alone."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Mask
from models.metrics.ranking import OrdinalRanking
from models.privacy import MIN_GROUP_SIZE
from models.serialization import Json
from models.tasks import Task

# An encounter is judged by its last answer within so many hours of its start.
HOURS = 48
# After that, once in each of these spans of hours: days 3 to 4, 5 to 7, 8 to 14, and later.
LATER_SPANS = ((HOURS, 96), (96, 168), (168, 336), (336, None))
_MAX_GROUPS = 10


class LivePredictions(NamedTuple):
    """A row for each encounter. For survival, level 1 is a high risk and label 1 a death."""

    score: Floats
    level: Floats
    label: Floats


def performance(task: Task, predictions: LivePredictions) -> Json:
    score, level, label = predictions
    metrics: Json = {
        "encounters": len(score),
        "auroc": OrdinalRanking(score, label).auroc(),
        "predicted": float(score.mean()),
        "observed": float(label.mean()),
    }
    if task == "survival":
        metrics |= {
            "brier": float(np.mean((score - label) ** 2)),
            "predicted_over_observed": float(score.sum() / label.sum()) if label.any() else None,
            "sensitivity": _share(level[label == 1] == 1),
            "precision": _share(label[level == 1] == 1),
        }
    else:
        metrics |= {
            "accuracy": _share(level == label),
            "under_triage": _share(level < label),
            "over_triage": _share(level > label),
        }
    if len(score) < MIN_GROUP_SIZE:
        return dict.fromkeys(metrics) | {"hidden": True, "calibration": []}
    return metrics | {"hidden": False, "calibration": _calibration(score, label)}


def _calibration(score: Floats, label: Floats) -> list[Json]:
    # Rows come grouped by label, so ties are shuffled, or a bin edge would split them by label.
    order = np.lexsort((np.random.default_rng(0).random(len(score)), score))
    return [
        {
            "encounters": len(group),
            "predicted": float(score[group].mean()),
            "observed": float(label[group].mean()),
        }
        for group in np.array_split(order, min(_MAX_GROUPS, len(score) // MIN_GROUP_SIZE))
    ]


def _share(mask: Mask) -> float | None:
    return float(mask.mean()) if len(mask) >= MIN_GROUP_SIZE else None
