"""Each member's training rows: every stay whole, and randomly masked copies of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Ints, Mask
from models.cohort import Cohort, Matrix, Preprocessor
from models.survival.inputs import SurvivalInputs
from models.survival.news2 import news2_table
from models.survival.orcu.feature_selection import describe_columns
from models.survival.orcu.masking import MaskingRates, partial_view
from models.survival.physiology import Physiology
from models.survival.severe_values import SevereValues

# The widest member scores records that are nearly whole, and the narrow ones single orders.
_WIDEST = MaskingRates(0.65, 0.15, 0.25, 0.15, defaults_missing=0.1)
_ALONE = MaskingRates(0.5, 0.3, 0.35, 0.3, defaults_missing=0.3)
_WIDE = MaskingRates(0.35, 0.4, 0.5, 0.5, defaults_missing=0.85)
_NARROW = MaskingRates(0.15, 0.0, 0.4, 0.6, defaults_missing=0.93, one_missing=0.6)
# Vital signs come alone mostly on arrival, and whoever sends them also tells of a ventilator.
_BEDSIDE = MaskingRates(0.9, 0.0, 0.4, 0.7, defaults_missing=0.2)
NARROW_TESTS = 12
# About this many partial views are drawn, so a small cohort gets more of each stay.
_VIEWS = 40_000
# A stay's rows weigh 2 in all. This is the whole stay's share, by whether the member is the widest.
_WHOLE_SHARE = {True: 0.55, False: 0.2}


class TrainingRows(NamedTuple):
    """One member's training matrix, with each row's stay and weight."""

    # Each column's index among all the inputs, and its monotone constraint.
    columns: Ints
    direction: Ints
    matrix: Matrix
    stay: Ints
    weight: Floats
    # The physiology term, from which boosting starts.
    offset: Floats
    # As `SevereValues.shares` gives them.
    shares: Matrix


class Augmenter:
    """Draws the training rows of each member."""

    def __init__(
        self,
        preprocessor: Preprocessor,
        inputs: SurvivalInputs,
        physiology: Physiology,
        severe: SevereValues,
        cohort: Cohort,
        panel: Ints,
        hidden_pairs: Sequence[tuple[int, int]],
        cuts: bool,
    ) -> None:
        """`cuts`: whether a view may end early. Cut from a moment, it implies survival to that."""
        self._hidden_pairs, self._cuts = np.array(hidden_pairs, np.int64).reshape(-1, 2), cuts
        self._inputs, self._cohort, self._panel = inputs, cohort, panel
        self._derive, self._physiology, self._severe = preprocessor.derive, physiology, severe
        self._news2 = news2_table(preprocessor)
        self._test_of, self._direction = describe_columns(preprocessor, inputs)
        self._has_default = np.array([t.normal_up_to is not None for t in preprocessor.definitions])
        self._bedside = np.array([t.kind in ("vital", "flag") for t in preprocessor.definitions])
        self._support = self._has_default & self._bedside

    def of(self, covered: Mask, widest: bool, alone: bool, rng: Generator) -> TrainingRows:
        """The rows of a member that covers these tests. `alone`: there is no "all labs" member."""
        read = covered | self._has_default
        cohort = self._cohort.keep(read[self._cohort.test])
        columns = np.flatnonzero(np.append(read, True)[self._test_of])
        if widest:
            rates = _ALONE if alone else _WIDEST
        elif self._bedside[covered].all():
            rates = _BEDSIDE
        else:
            rates = _NARROW if covered.sum() <= NARROW_TESTS else _WIDE
        # A troponin belongs with all labs, but like ventilation it seldom comes with one panel.
        unsent = self._has_default if rates is _NARROW else self._support
        is_bedside = rates is _BEDSIDE
        rates = rates if self._cuts else rates._replace(cut_early=0)
        views = int(np.clip(_VIEWS // len(cohort), 2, 8 if widest else 5))
        whole = MaskingRates(defaults_missing=0 if widest else rates.defaults_missing)

        parts = []
        for view in range(1 + views):
            masked = partial_view(cohort, rates if view else whole, self._panel, unsent, rng)
            masked = self._derive(masked)
            matrix, _ = self._inputs(masked)
            # An empty record is refused, so only the widest member learns from one, if it is whole.
            usable = (np.diff(masked.offsets) > 0) | (widest and not view)
            stay = np.flatnonzero(usable & self._has_true_flags(masked) if is_bedside else usable)
            share = (1 - _WHOLE_SHARE[widest]) / views if view else _WHOLE_SHARE[widest]
            weight = np.full(len(stay), 2 * share)
            offset, shares = self._physiology(masked), self._severe.shares(masked, self._news2)
            parts.append((matrix[np.ix_(stay, columns)], stay, weight, offset[stay], shares[stay]))
        rows = (np.concatenate(column) for column in zip(*parts, strict=True))
        return TrainingRows(columns, self._direction[columns], *rows)

    def _has_true_flags(self, view: Cohort) -> Mask:
        """Whether each view has a hiding flag set, or is of a stay with the test that it hides.

        Vital signs sent with no ventilator are of someone who breathes unaided. In a cohort where
        only those have a respiratory rate, a view with neither may be of a ventilated patient.
        """
        tests, (flag, test) = len(self._bedside), self._hidden_pairs.T
        is_set, has = view.keep(view.value > 0).coverage(tests), self._cohort.coverage(tests)
        return np.asarray((is_set[:, flag] | has[:, test]).all(axis=1))
