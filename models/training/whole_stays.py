"""What training on whole stays adds: their moments, and performance by time in the stay."""

import numpy as np

from models.cohort import Dataset, Options
from models.cohort.moments import Moments, sample_moments
from models.inference import Model
from models.monitoring.performance import HOURS, LATER_SPANS, LivePredictions, performance
from models.serialization import Json
from models.survival.orcu.model import OrcuOptions


def wants_whole_stays(options: Options) -> bool:
    return isinstance(options, OrcuOptions) and options.whole_stays


def moments_for(dataset: Dataset, options: Options) -> Moments | None:
    return sample_moments(dataset, options) if wants_whole_stays(options) else None


def by_time_in_stay(model: Model, moments: Moments) -> list[Json]:
    """Performance in each span of the stay, by each stay's first moment in it."""
    records, died = moments.dataset.records, moments.dataset.stays.died
    cohort = model.preprocessor.transform(records).cohort
    scored, scorable = model.answers(cohort), model.preprocessor.can_score(records, cohort)
    risk, level = scored.score, scored.level
    rows = []
    for span in ((0, HOURS), *LATER_SPANS):
        within = (moments.hours > span[0]) & (moments.hours <= (span[1] or np.inf))
        chosen = np.flatnonzero(scorable & within)
        first = chosen[np.unique(moments.stay[chosen], return_index=True)[1]]
        if len(first):
            answers = LivePredictions(risk[first], level[first].astype(np.float64), died[first])
            rows.append(
                {"from_hours": span[0], "to_hours": span[1]} | performance("survival", answers)
            )
    return rows
