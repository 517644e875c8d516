"""Leave-one-out explanations: the record is scored again without each test and diagnosis.

A caller can thus check an effect, and it means the same for every method.
"""

from dataclasses import replace

import numpy as np

from models.cohort import Cohort
from models.inference.model import Model
from models.inference.reply import Driver

MAX_DRIVERS = 10


def drivers(model: Model, cohort: Cohort, record: int) -> list[Driver]:
    """The answer less the answer without each test or diagnosis, largest first.

    An abnormal result is never listed as lowering the answer. Such an effect only says that the
    training patients who lacked the test fared worse.
    """
    series, conditions = cohort.series, cohort.conditions[record]
    tests, _, stops = series.spans[series.offsets[record] : series.offsets[record + 1]].T
    newest = dict(zip(tests.tolist(), series.worst[stops - 1].tolist(), strict=True))
    codes = [model.preprocessor.tests[test] for test in newest]
    codes += [condition.original.code for condition in conditions]

    # The record as it is, then without each test, then without each diagnosis.
    removed = np.array([-1, *newest, *[-1] * len(conditions)])
    variants = cohort.repeat(record, len(removed)).keep_series((tests != removed[:, None]).ravel())
    lacking = [[other for other in conditions if other is not omitted] for omitted in conditions]
    variants = replace(variants, conditions=[conditions] * (1 + len(tests)) + lacking)

    answer = model.score(variants).answer
    changes = answer[0] - answer[1:]
    for index, (test, value) in enumerate(newest.items()):
        if changes[index] < 0 and model.preprocessor.definitions[test].outside_normal(value):
            changes[index] = 0
    effects = zip(codes, changes.tolist(), strict=True)
    ranked = sorted(effects, key=lambda driver: -abs(driver[1]))[:MAX_DRIVERS]
    return [{"code": code, "effect": effect} for code, effect in ranked if effect]
