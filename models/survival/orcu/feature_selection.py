"""Which features `orcu` makes of a cohort, and which way each may move the risk."""

from collections import Counter

import numpy as np

from models.arrays import Ints, Mask
from models.catalogue import Definition, Limits
from models.cohort import Cohort, Features, Preprocessor, Stat, ancestors_of
from models.cohort.features import AGE
from models.survival.inputs import SurvivalInputs

# Only the commonest tests are read as series, which bounds the cost of a site's 600 codes.
_MAX_SERIES = 48
_MAX_DIAGNOSES = 120
_VALUE_STATS = (Stat.LAST, Stat.LOWEST, Stat.HIGHEST, Stat.MEAN, Stat.RECENT)


def choose_inputs(
    preprocessor: Preprocessor, cohort: Cohort, learnt: Mask, hidden: Mask
) -> SurvivalInputs:
    """`learnt` marks the tests that the trees may read, and `hidden` those that a flag hides.

    Having a hidden test says that its flag is never set, even later in the stay, which live data
    does not. So where it has a normal range, no result reads as the middle of that, and the trees
    cannot tell who has one.
    """
    newest, tests = cohort.newest(), preprocessor.definitions
    repeated = np.bincount(cohort.test[1:][newest[1:] & ~newest[:-1]], minlength=len(tests))
    series = set(np.argsort(-repeated * learnt, kind="stable")[:_MAX_SERIES].tolist())
    # Adults' normal ranges say nothing of children.
    ranges = [
        Limits() if t.worse or preprocessor.is_for_children else _middle(t.normal) for t in tests
    ]
    assumed = hidden & np.array([limits != Limits() for limits in ranges])
    stats = [
        _stats(test, ranges[index], index in series and repeated[index] > 0, assumed[index])
        if learnt[index]
        else ()
        for index, test in enumerate(tests)
    ]
    defaults = [
        np.inf if not learnt[index] else 0 if assumed[index] else test.normal_up_to
        for index, test in enumerate(tests)
    ]
    # Where every stay starts at one moment, the times count from admission and are not dates.
    admissions = np.unique(cohort.admitted_at[~np.isnan(cohort.admitted_at)])
    features = Features.of(tests, stats, ranges, defaults)
    return SurvivalInputs(features, len(admissions) > 1, _commonest_diagnoses(preprocessor, cohort))


def _middle(normal: Limits) -> Limits:
    """The middle of a normal range. The risk may already rise towards its ends."""
    if normal.low is None or normal.high is None:
        return normal
    middle = (normal.low + normal.high) / 2
    return Limits(middle, middle)


def _stats(test: Definition, normal: Limits, series: bool, assumed: bool) -> tuple[Stat, ...]:
    """How often a test is charted is a site's habit, so `Stat.HOURS` is never among these."""
    if not series:
        return (Stat.LAST,)
    if assumed:
        return _VALUE_STATS
    if test.normal_up_to is not None:
        return Stat.LAST, Stat.HIGHEST, Stat.RECENT, Stat.SINCE
    # A worse first value shrinks the change since then, and any worse value can shrink a spread.
    if test.worse:
        return *_VALUE_STATS, Stat.SINCE
    return *_VALUE_STATS, Stat.SINCE, Stat.CHANGE, *([Stat.SPREAD] if normal == Limits() else [])


def _commonest_diagnoses(preprocessor: Preprocessor, cohort: Cohort) -> tuple[str, ...]:
    support = Counter(
        node for conditions in cohort.conditions for node in sorted(ancestors_of(conditions))
    )
    known = set(preprocessor.diagnoses)
    return tuple(node for node, _ in support.most_common(_MAX_DIAGNOSES) if node in known)


def describe_columns(preprocessor: Preprocessor, inputs: SurvivalInputs) -> tuple[Ints, Ints]:
    """For each column: the test that it describes or -1, and its monotone constraint or 0."""
    test_of, direction = np.full(inputs.width, -1), np.zeros(inputs.width, np.int64)
    features = inputs.features
    direction[AGE] = not preprocessor.is_for_children
    for index, test in enumerate(preprocessor.definitions):
        # A distance from the normal range is worse the larger it is.
        worse = test.worse if np.isnan(features.normal[index]).all() else 1
        since_abnormal = test.normal_up_to is not None
        for columns in (features.columns[index], features.low_columns[index]):
            for stat in np.flatnonzero(columns >= 0).tolist():
                test_of[columns[stat]] = index
                direction[columns[stat]] = worse * (-since_abnormal if stat == Stat.SINCE else 1)
    return test_of, direction


def hidden_by_flags(preprocessor: Preprocessor, cohort: Cohort) -> tuple[tuple[int, int], ...]:
    """Pairs of a flag and a common test that is almost never charted while the flag is set."""
    flags = np.array([test.kind == "flag" for test in preprocessor.definitions], np.bool_)
    counted = np.array([test.normal_up_to is None for test in preprocessor.definitions], np.bool_)
    has = cohort.keep(~flags[cohort.test] | (cohort.value > 0)).coverage(len(flags))
    pairs: list[tuple[int, int]] = []
    for flag in np.flatnonzero(flags).tolist():
        expected, observed = has.mean(axis=0) * has[:, flag].sum(), has[has[:, flag]].sum(axis=0)
        hidden = counted & (expected >= 20) & (observed < 0.05 * expected)
        pairs += [(flag, test) for test in np.flatnonzero(hidden).tolist()]
    return tuple(pairs)
