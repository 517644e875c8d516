"""Acuity by the starter's recipe, cross-validated on NHAMCS 2010 by hospital and on SUPPORT.

`python -m benchmarks.acuity` also prints the deaths at each level when only an ICU patient's labs
are sent. With `--labels` it adds what fewer labels cost, and how `pas` does with none.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from lightgbm import LGBMRegressor
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, PredefinedSplit, cross_val_predict

from benchmarks.data import nhamcs, physionet, support
from models.acuity.knn.model import KnnModel
from models.acuity.model import AcuityModel
from models.arrays import Floats, Mask
from models.cohort import Cohort, Dataset, Features, Stat, select_inputs
from models.serialization import Json
from models.tasks import LEVELS
from models.training.plan import Plan
from models.training.train import train
from scripts.cohorts import pooled
from scripts.starters import ACUITY_OPTIONS
from scripts.support import Support

VIEWS = ("age and vitals", "age and diagnoses", "age, vitals and diagnoses")
FOLDS = 5
# Which visits keep their label is a matter of luck, so several draws are averaged.
DRAWS = 3
# A visit has one temperature and no mark of what is acute, so two other features stand in for those
# of the PAS report's winner.
REPORTS_CHAPTERS = {"candidates": [["age", "systolic_bp_max", "icd9_240-279", "icd9_280-289"]]}


def served_model(
    dataset: Dataset, method: str = "knn", options: Json = ACUITY_OPTIONS
) -> AcuityModel:
    model = train(Plan.of("acuity", method, options, holdout=0), dataset).open("the model")
    assert isinstance(model, AcuityModel)
    return model


def views(cohort: Cohort) -> tuple[Cohort, ...]:
    undiagnosed = replace(cohort, conditions=[()] * len(cohort))
    return undiagnosed, cohort.keep(np.zeros(len(cohort.test), np.bool_)), cohort


class Answers(NamedTuple):
    """By patient. `members` is the score before escalation, and `uncapped` without the ceiling."""

    score: Floats
    level: Floats
    members: Floats
    uncapped: Floats
    news2: Floats
    sofa: Floats


def answer(model: AcuityModel, cohort: Cohort) -> Floats:
    """The columns of `Answers`."""
    scores, replies = model.score(cohort), list(model.answers(cohort).fields())
    members = np.nansum(scores.weight * scores.member_score, axis=1)
    totals = [[reply["scores"][name]["total"] for reply in replies] for name in ("news2", "sofa")]
    uncapped = replace(model, ceiling=None) if isinstance(model, KnnModel) else model
    return np.array([scores.answer, scores.level, members, uncapped.score(cohort).answer, *totals])


def cross_validate(
    visits: Dataset, inpatients: Support | None, method: str = "knn", options: Json = ACUITY_OPTIONS
) -> tuple[list[Answers], Answers]:
    """Each view of the visits, and the inpatients, by a model that saw neither of their folds."""
    by_view = np.empty((len(VIEWS), len(Answers._fields), len(visits)))
    by_inpatient = np.empty((len(Answers._fields), len(inpatients.tiss) if inpatients else 0))
    fold_of = np.arange(by_inpatient.shape[1]) % FOLDS
    splits = GroupKFold(FOLDS).split(visits.stays.site, groups=visits.stays.site)
    for fold, (train_rows, test_rows) in enumerate(splits):
        cohort = visits.take(train_rows)
        if inpatients:
            cohort = pooled(cohort, inpatients.for_training(fold_of != fold))
        model = served_model(cohort, method, options)
        transform = model.preprocessor.transform
        for index, view in enumerate(views(transform(visits.records.take(test_rows)).cohort)):
            by_view[index][:, test_rows] = answer(model, view)
        if inpatients:
            rows = np.flatnonzero(fold_of == fold)
            records = inpatients.patients.records.take(rows)
            by_inpatient[:, rows] = answer(model, transform(records).cohort)
    return [Answers(*view) for view in by_view], Answers(*by_inpatient)


def aurocs(true: Floats, score: Floats, rows: Mask) -> list[float]:
    """For any admission, and for critical care."""
    return [roc_auc_score(true[rows] >= level, score[rows]) for level in (1, 3)]


def header(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")


def row(name: str, metrics: Sequence[float], spec: str = ".3f") -> None:
    print(f"| {name} | {' | '.join(format(figure, spec) for figure in metrics)} |", flush=True)


def report_visits(true: Floats, triage: Floats, answers: Sequence[Answers]) -> None:
    triaged, whole = ~np.isnan(triage), answers[-1]
    print(f"{len(true):,} adult visits, {triaged.sum():,} with a recorded triage level")
    header("AUROC", "any admission", "critical care")
    row("the nurse's triage", aurocs(true, -triage, triaged))
    row("NEWS2", aurocs(true, whole.news2, triaged))
    for name, view in zip(VIEWS, answers, strict=True):
        row(name, aurocs(true, view.score, triaged))
    row("the same, without the ceiling", aurocs(true, whole.uncapped, triaged))
    row("the same, before escalation", aurocs(true, whole.members, triaged))

    groups = {"all visits": triaged, "sent home": true == 0, "critical care": true == 3}
    for title, view in (("with diagnoses", whole), ("from age and vitals", answers[0])):
        header(f"level given, {title}", *LEVELS)
        for name, rows in groups.items():
            shares = [np.mean(view.level[rows & triaged] == level) for level in range(len(LEVELS))]
            row(name, shares, ".1%")


def boosted_workload(inpatients: Support, without: Sequence[str] = ()) -> Floats:
    """TISS by an unconstrained model, which may also learn from which tests a row lacks."""
    records = inpatients.patients.records
    preprocessor = select_inputs(records, 48, 10)
    stats = [[Stat.LAST] * (name not in without) for name in preprocessor.tests]
    matrix, _ = Features.of(preprocessor.definitions, stats)(preprocessor.transform(records).cohort)
    learner = LGBMRegressor(num_leaves=12, learning_rate=0.03, n_estimators=300, verbose=-1)
    folds = PredefinedSplit(np.arange(len(matrix)) % FOLDS)
    return np.asarray(cross_val_predict(learner, matrix, inpatients.tiss, cv=folds))


def report_workload(inpatients: Support, answers: Answers) -> None:
    tiss, consistent = inpatients.tiss, inpatients.consistent
    parts = {"consistent rows": consistent, "the other rows": ~consistent, "all rows": tiss > 0}

    def correlations(first: Floats, second: Floats) -> list[float]:
        return [spearmanr(first[r], second[r], nan_policy="omit")[0] for r in parts.values()]

    header("Spearman", *(f"{name} ({rows.sum():,})" for name, rows in parts.items()))
    row("`score` and TISS", correlations(answers.score, tiss))
    row("the same, before escalation", correlations(answers.members, tiss))
    row("one LightGBM model and TISS", correlations(boosted_workload(inpatients), tiss))
    unmarked = boosted_workload(inpatients, without=("bun", "glucose"))
    row("the same, without urea and glucose", correlations(unmarked, tiss))
    row("NEWS2 plus SOFA and TISS", correlations(answers.news2 + answers.sofa, tiss))
    row("the study's APACHE III and TISS", correlations(inpatients.apache, tiss))
    row(
        "NEWS2 plus SOFA and APACHE III",
        correlations(answers.news2 + answers.sofa, inpatients.apache),
    )
    header("mean TISS", *LEVELS)
    for name in ("consistent rows", "all rows"):
        means = [
            tiss[parts[name] & (answers.level == level)].mean() for level in range(len(LEVELS))
        ]
        row(name, means, ".1f")


def report_labs_alone(model: AcuityModel) -> None:
    stays = physionet("ab")
    cohort = model.preprocessor.transform(stays.records).cohort
    is_lab = np.array([test.kind == "lab" for test in model.preprocessor.definitions])
    panels = cohort.keep(is_lab[cohort.test] & cohort.newest())
    has_labs, levels = np.diff(panels.offsets) > 0, model.score(panels).level
    groups = [stays.stays.died[has_labs & (levels == level)] for level in range(len(LEVELS))]
    header("last value of each lab", *LEVELS)
    row("ICU stays", [len(died) for died in groups], ",")
    row("died", [died.mean() for died in groups], ".1%")


def report_few_labels(visits: Dataset, triaged: Mask) -> None:
    """From the visits alone, with diagnoses."""
    true = visits.stays.acuity

    def figures(share: float, seed: int, method: str, options: Json) -> Floats:
        labels = np.where(np.random.default_rng(seed).random(len(true)) < share, true, np.nan)
        relabelled = replace(visits, stays=replace(visits.stays, acuity=labels))
        answers = cross_validate(relabelled, None, method, options)[0]
        return np.array(aurocs(true, answers[-1].score, triaged))

    header("labels", "any admission", "critical care")
    row("none: `pas`", figures(0, 0, "pas", {}))
    row("none: `pas` on the report's chapters", figures(0, 0, "pas", REPORTS_CHAPTERS))
    for share in (0.01, 0.1):
        draws = [figures(share, seed, "knn", ACUITY_OPTIONS) for seed in range(DRAWS)]
        row(f"{share:.0%}", np.mean(draws, axis=0))


def main() -> None:
    (visits, triage), inpatients = nhamcs().with_levels(), support()
    by_view, by_inpatient = cross_validate(visits, inpatients)
    report_visits(visits.stays.acuity, triage, by_view)
    report_workload(inpatients, by_inpatient)
    report_labs_alone(served_model(pooled(visits, inpatients.for_training())))
    if "--labels" in sys.argv:
        report_few_labels(visits, ~np.isnan(triage))


if __name__ == "__main__":
    main()
