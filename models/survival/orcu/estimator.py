"""The estimator of `orcu`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn.model_selection import StratifiedGroupKFold

from models.arrays import Floats, Ints
from models.cohort import Matrix, select_inputs
from models.cohort.features import SPAN
from models.errors import InvalidInputError
from models.inference import Forest
from models.inference.forest import Tree
from models.metrics.calibration import LogisticCalibration, calibrate
from models.progress import Progress
from models.record import Records
from models.scores.severity import limited_tests
from models.survival.estimator import SurvivalEstimator
from models.survival.model import combine_members, log_odds
from models.survival.orcu.augmentation import NARROW_TESTS, Augmenter, TrainingRows
from models.survival.orcu.boosting import boost, calibrated, staged_scores
from models.survival.orcu.feature_selection import choose_inputs, hidden_by_flags
from models.survival.orcu.model import OrcuModel, OrcuOptions
from models.survival.orcu.panels import Draws, form_members
from models.survival.physiology import Physiology
from models.survival.settings import break_even, with_cohort_settings

_FOLDS = 4
# A test or diagnosis must be seen in this many stays to be learnt from.
_MIN_SUPPORT = 10
_DISTILLATION_WEIGHT = 0.75
# Learning rates. Out-of-fold risks are less noisy than outcomes, and bear larger steps.
_RATE, _DISTILLATION_RATE = 0.04, 0.15
_STAGES = (0.06, 0.12, 0.25, 0.5, 0.75, 1.0)
# Trees are overconfident on long records, so each band of length, as a share of the window, has
# its own intercept.
_SPANS: Floats = np.array([0, 0.05, 0.25, 0.75])
# More trees rank better, so the most are kept whose log-loss is within this factor of the best.
_LOSS_TOLERANCE = 1.004
_MAX_THREADS = 4

Result = TypeVar("Result")


class Orcu(OrcuOptions, SurvivalEstimator):
    """Mortality risk from an ensemble of boosted trees, a member for each learnt panel of tests.

    The widest member is cross-fitted, which gives its number of trees, its calibration and each
    stay's out-of-fold risk. The others learn mostly from those risks, as outcomes are much noisier.
    Adapted from Masud and Cheratta, "A Framework for Utilizing Lab Test Results for Clinical
    Prediction of ICU Patients" (AAAI-18 workshops). See docs/survival.md.
    """

    model_: OrcuModel

    def _fit(self, records: Records, died: Floats, patient: Ints, progress: Progress) -> None:
        progress(0, "finding panels")
        sample = records.take(self._one_for_each(patient)) if self.whole_stays else records
        preprocessor = select_inputs(sample, self.hours, _MIN_SUPPORT)
        if not preprocessor.tests:
            detail = f"no test has a usable result in {_MIN_SUPPORT} stays; check codes and units"
            raise InvalidInputError.at("dataset", "too_little_data", detail)
        preprocessor = replace(preprocessor.including(limited_tests()), derives=True)
        tests, cohort = preprocessor.definitions, preprocessor.transform(records).cohort
        learnt = np.array([test.name in preprocessor.expected for test in tests])
        inputs = choose_inputs(preprocessor, cohort, learnt)
        preprocessor = preprocessor.restrict(preprocessor.tests, inputs.diagnoses)
        derived = preprocessor.derive(cohort)
        seen = derived.coverage(len(tests)).sum(axis=0) >= _MIN_SUPPORT
        physiology = Physiology.of(tests, np.array(preprocessor.tests)[seen])
        (matrix, present), offset = inputs(derived), physiology(derived)

        draws, hidden = Draws(cohort, len(tests)), hidden_by_flags(preprocessor, cohort)
        panels = form_members(tests, draws, inputs(cohort)[1].sum(axis=0))
        # A hidden test stands outside the distances, so that its flag cannot change the weights.
        counted = ~np.isin(np.arange(len(tests)), [test for _, test in hidden])
        ensemble = replace(panels, covers=panels.covers & counted)
        # Every member that covers a test of its kind reads it.
        kinds = np.array([test.kind for test in tests])
        reads = panels.covers | (~counted & (panels.covers @ (kinds[:, None] == kinds)))
        augmenter = Augmenter(
            preprocessor, inputs, physiology, cohort, draws.panels(), cuts=not self.whole_stays
        )

        def rows_of(member: int) -> TrainingRows:
            rng = np.random.default_rng([self.seed, member])
            alone = "all labs" not in ensemble.names
            return augmenter.of(reads[member], member == 0, alone, rng)

        widest = rows_of(0)
        trees, calibration, out_of_fold = self._cross_fit(
            widest, died, patient, matrix, offset, progress
        )
        soft_target = _DISTILLATION_WEIGHT * out_of_fold + (1 - _DISTILLATION_WEIGHT) * died
        sizes = [trees if count > NARROW_TESTS else trees // 3 for count in panels.covers.sum(1)]
        sizes = [trees, *(max(size, self.trees // 8) for size in sizes[1:])]
        tick = _ticker(progress, 0.55, 1, sum(sizes), "training members")

        def member(number: int) -> list[Tree]:
            rows = rows_of(number) if number else widest
            target, rate = (soft_target, _DISTILLATION_RATE) if number else (died, _RATE)
            own = boost(rows, target, sizes[number], rate, self.seed, tick)
            placed = [tree._replace(feature=rows.columns[tree.feature]) for tree in own]
            return placed if number else calibrated(placed, calibration, SPAN, self._spans)

        forest = Forest.of(_parallel_map(member, range(len(sizes))), inputs.width)
        weight = ensemble.weigh(present & counted)[1]
        gains = np.r_[calibration.slope, np.ones(len(sizes) - 1)]
        member_score = forest(matrix, weight) + offset[:, None]
        member_score[:, 0] = log_odds(out_of_fold)
        risk = combine_members(member_score, weight)
        shared = (
            preprocessor,
            ensemble,
            self.threshold or break_even(risk, died),
            float(died.mean()),
        )
        model = OrcuModel(*shared, inputs, forest, hidden, physiology, gains)
        model = with_cohort_settings(model, cohort, risk, died)
        self.model_ = replace(model, thresholds=None) if self.threshold else model
        self.details_ = {"trees": sizes, "calibration": calibration._asdict()}

    def _one_for_each(self, patient: Ints) -> Ints:
        """A random record of each patient, so that one long stay cannot make an input common."""
        shuffled = np.random.default_rng(self.seed).permutation(len(patient))
        return shuffled[np.unique(patient[shuffled], return_index=True)[1]]

    def _cross_fit(
        self,
        rows: TrainingRows,
        died: Floats,
        patient: Ints,
        whole: Matrix,
        offset: Floats,
        progress: Progress,
    ) -> tuple[int, LogisticCalibration, Floats]:
        """The best number of trees, their calibration, and each whole stay's out-of-fold risk."""
        # A fold has fewer stays than the last fit, and fewer trees fit it just as closely.
        sizes = [max(1, round(share * self.trees)) for share in _STAGES]
        stages = [max(1, size * (_FOLDS - 1) // _FOLDS) for size in sizes]
        folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=self.seed)
        tick = _ticker(progress, 0.05, 0.55, _FOLDS * stages[-1], "cross-validating")
        views, stays = np.empty((len(stages), len(rows.stay))), np.empty((len(stages), len(died)))

        def fold(test: Ints) -> None:
            in_test = np.isin(rows.stay, test)
            trees = boost(rows.take(~in_test), died, stages[-1], _RATE, self.seed, tick)
            views[:, in_test] = (
                staged_scores(trees, rows.matrix[in_test], stages) + rows.offset[in_test]
            )
            stays[:, test] = (
                staged_scores(trees, whole[np.ix_(test, rows.columns)], stages) + offset[test]
            )

        _parallel_map(fold, [test for _, test in folds.split(died, died, patient)])
        bands = np.searchsorted(self._spans, rows.matrix[:, SPAN]), len(_SPANS) + 1
        fits = [calibrate(scores, died[rows.stay], rows.weight, *bands) for scores in views]
        max_loss = _LOSS_TOLERANCE * min(fit.log_loss for fit in fits)
        best = max(stage for stage, fit in enumerate(fits) if fit.log_loss <= max_loss)
        risk = fits[best].risk(stays[best], np.searchsorted(self._spans, whole[:, SPAN]))
        return sizes[best], fits[best], risk

    @property
    def _spans(self) -> Floats:
        return _SPANS * float(self.hours)


def _parallel_map(work: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    threads = min(cpu_count(), _MAX_THREADS)
    return list(Parallel(threads, backend="threading")(map(delayed(work), items)))


def _ticker(
    progress: Progress, start: float, stop: float, total: int, step: str
) -> Callable[[], None]:
    """A callback that reports progress after each tree, from any thread."""
    done = count(1)
    return lambda: progress(start + (stop - start) * next(done) / total, step)
