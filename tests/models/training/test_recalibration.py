from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from models.artifacts.artifact import Artifact
from models.catalogue import CodeMap
from models.cohort import fingerprints
from models.errors import InvalidInputError
from models.evaluation.views import views_of
from models.inference.predict import predict
from models.progress import no_progress
from models.readers import read_dataset
from models.starters import starter
from models.synth import synthesize
from models.tasks import SETTINGS
from models.training.gate.decision import decide
from models.training.plan import Plan, Recalibration, plan_for
from models.training.recalibration import ScoredViews, fit_correction, recalibrate
from models.training.train import train
from tests.retraining import QUICK, cohort

OPTIONS = {"orcu": QUICK, "orcu-paper": {"learner": "bayes", "parallel": False, "most_clusters": 2}}


@pytest.fixture(scope="module")
def cohorts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recalibration")
    for seed in (0, 1):
        (folder / f"{seed}.csv").write_bytes(cohort(400, seed))
    return [read_dataset([folder / f"{seed}.csv"], folder) for seed in (0, 1)]


@pytest.fixture(scope="module", params=OPTIONS)
def base(request, cohorts):
    return train(Plan.of("survival", request.param, OPTIONS[request.param], 0), cohorts[0])


def replies(artifact, dataset):
    return predict(Artifact.from_file(artifact.to_file()).open("it"), dataset.records, False)


def risks(artifact, dataset):
    return np.array([reply["mortality_risk"] for reply in replies(artifact, dataset)])


def hospital(base, dataset, odds):
    """Where the odds of death are so many times what the model says."""
    chance = expit(logit(risks(base, dataset)) + np.log(odds))
    died = np.random.default_rng(0).random(len(dataset)) < chance
    return replace(dataset, stays=replace(dataset.stays, died=died.astype(float)))


def recalibrated(base, dataset, **options):
    return recalibrate(Recalibration(**options), base, 7, dataset, no_progress)


@pytest.mark.parametrize(("odds", "replaced"), [(0.25, True), (1, False)])
def test_only_a_miscalibrated_model_is_replaced(base, tmp_path, odds, replaced):
    # With one test, every view is the whole stay, so at odds of 1 the model is right on all.
    (tmp_path / "1.csv").write_bytes(cohort(400, 1, LAB_B=None, LAB_C=None))
    local = hospital(base, read_dataset([tmp_path / "1.csv"], tmp_path), odds)

    gate = decide(*recalibrated(base, local), base, [], CodeMap())

    assert (gate["fair"], gate["passed"]) == (True, replaced)


def test_risks_meet_the_death_rate_and_keep_their_order_flags_and_formula(base, cohorts):
    local = hospital(base, cohorts[1], 0.25)

    new, _ = recalibrated(base, local)

    before, after = risks(base, local), risks(new, local)
    assert after.mean() == pytest.approx(local.stays.died.mean(), rel=0.03)
    assert np.all(np.diff(after[np.argsort(before)]) > -1e-12)
    assert {reply["high_risk"] for reply in replies(base, local)} == {False, True}
    for old, reply in zip(replies(base, local), replies(new, local), strict=True):
        members = [(m["weight"], m["mortality_risk"]) for m in reply["members"] if m["weight"]]
        shift = new.card.get("shifts", [{"shift": 0}])[-1]["shift"]
        mixed = sum(weight * logit(risk) for weight, risk in members) + shift
        assert reply["mortality_risk"] == pytest.approx(expit(mixed))
        assert reply["high_risk"] >= old["high_risk"]
    assert new.card["recalibration"]["from"]["checksum"] == base.checksum
    assert (new.card["data"]["name"], new.card["recalibration"]["data"]["name"]) == (
        "0.csv",
        "1.csv",
    )


def test_it_remembers_both_cohorts_and_is_not_fitted_to_either_again(base, cohorts):
    new, _ = recalibrated(base, cohorts[1])

    for known in cohorts:
        with pytest.raises(InvalidInputError, match="without the 400 stays"):
            recalibrated(new, known)


def test_a_chosen_threshold_stays_the_same_risk(base, cohorts):
    if base.method == "orcu-paper":
        with pytest.raises(InvalidInputError, match="vote"):
            recalibrated(base, cohorts[1], threshold=0.2)
        return
    first, _ = recalibrated(base, cohorts[1].take(np.arange(200)), threshold=0.2)
    second, _ = recalibrated(first, hospital(base, cohorts[1], 0.25))

    assert first.card["threshold"] == second.card["threshold"] == 0.2


def test_few_fingerprints_can_take_in_many_without_matching_other_patients(cohorts):
    few, many = cohorts[0].take(np.arange(20)), cohorts[0].take(np.arange(20, 400))

    both = fingerprints.extend(fingerprints.compute(few), many)

    assert fingerprints.matches(cohorts[0], both).all()
    assert fingerprints.matches(cohorts[1], both).mean() < 0.05


def test_with_many_outcomes_the_line_is_that_of_logistic_regression():
    random = np.random.default_rng(0)
    odds, stay = random.normal(-2, 1.5, 20_000), np.arange(20_000)
    died = (random.random(len(odds)) < expit(0.7 * odds - 1)).astype(float)
    library = LogisticRegression(C=1e9).fit(odds[:, None], died)

    line = fit_correction(ScoredViews(stay, stay >= 0, 0 * stay, 0 * stay + 5, odds), died)

    assert (line.intercept, line.slope) == pytest.approx(
        (library.intercept_[0], library.coef_[0, 0]), abs=0.01
    )


def test_a_wards_few_tests_and_few_deaths_are_not_taken_for_an_effect_of_few_tests():
    random, stay = np.random.default_rng(0), np.arange(6000)
    odds, in_icu = random.normal(-1.5, 1, len(stay)), stay % 2
    died = (random.random(len(stay)) < expit(odds - 2 * (1 - in_icu))).astype(float)
    tests = np.r_[np.where(in_icu, 20, 5), np.where(in_icu, 5, 2)]
    rows = np.tile(stay, 2)
    views = ScoredViews(rows, np.arange(len(rows)) < len(stay), in_icu[rows], tests, odds[rows])

    assert fit_correction(views, died).shifts == pytest.approx(0, abs=0.15)


def served(model, records):
    cohort = model.preprocessor.transform(records).cohort
    return model.score(cohort).answer, model.preprocessor.can_score(records, cohort)


def test_no_patient_is_scored_by_a_fit_that_saw_their_own_stays(base, cohorts):
    ids = np.array([f"P{stay // 2}" for stay in range(400)])
    local = replace(cohorts[1], stays=replace(cohorts[1].stays, patient_id=ids))
    _, first = recalibrated(base, local)
    own = first.test.stays.patient_id == first.test.stays.patient_id[0]
    records = first.test.records
    values = np.where(np.repeat(own, np.diff(records.offsets)), records.value + 1, records.value)

    _, second = recalibrated(base, replace(first.test, records=replace(records, value=values)))

    unchanged = [
        np.array_equal(served(one, records)[0], served(other, records)[0])
        for one, other in zip(first.models, second.models, strict=True)
    ]
    assert np.flatnonzero(unchanged).tolist() == np.unique(first.fold[own]).tolist()
    assert sum(unchanged) == 1


@pytest.fixture(scope="module")
def far_out():
    """Stays on which the starter's risks are far too low when whole, and less so in part."""
    stays = synthesize(800, 10, seed=2)
    return stays, recalibrated(starter("survival"), stays)[0].open("it")


def test_a_large_correction_leaves_partial_records_calibrated(far_out):
    (stays, new), old = far_out, starter("survival").open("it")

    def predicted_over_observed(model, records):
        risk, scorable = served(model, records)
        return risk[scorable].sum() / stays.stays.died[scorable].sum()

    assert predicted_over_observed(old, stays.records) < 0.4
    assert predicted_over_observed(new, stays.records) == pytest.approx(1, abs=0.05)
    for name, records in views_of(stays.records, 1).items():
        assert predicted_over_observed(new, records) == pytest.approx(1, abs=0.3), name


def test_no_partial_record_loses_its_flag(far_out):
    (stays, new), old = far_out, starter("survival").open("it")

    for records in views_of(stays.records, 1).values():
        cohort = old.preprocessor.transform(records).cohort
        before, after = old.answers(cohort).level, new.answers(cohort).level
        assert before.any()
        assert np.all(after >= before)


def test_a_second_recalibration_keeps_the_earlier_shifts(far_out):
    first = Artifact.of(far_out[1], starter("survival").card)

    second, _ = recalibrated(first, synthesize(800, 10, seed=3))

    tests = np.array([3, 7])
    assert np.all(far_out[1].shift(tests) < -0.3)
    assert second.open("it").shift(tests) == pytest.approx(far_out[1].shift(tests), abs=0.5)


def test_the_gate_scores_the_risks_that_each_setting_is_served(tmp_path):
    random, lines = np.random.default_rng(0), ["id,age,heart_rate,died,setting"]
    for stay, (setting, odds) in enumerate([*zip(SETTINGS, (-3, -2, 0.5), strict=True)] * 400):
        pulse = random.integers(70, 128)
        died = random.logistic() < odds + (pulse - 100) / 20
        lines.append(f"S{stay},{random.integers(20, 90)},{pulse},{died:d},{setting}")
    (tmp_path / "patients.csv").write_text("\n".join(lines))
    local, base = read_dataset([tmp_path], tmp_path), starter("survival")

    new, holdout_fit = recalibrated(base, local)

    gate = decide(new, holdout_fit, base, [], CodeMap())
    loss = log_loss(local.stays.died, risks(new, local))
    assert gate["new"]["views"]["whole"]["log_loss"] == pytest.approx(loss, abs=0.01)


@pytest.mark.parametrize(("task", "options"), [("acuity", {}), ("survival", {"trees": 10})])
def test_what_cannot_be_recalibrated_is_refused_at_once(task, options):
    with pytest.raises(InvalidInputError, match=r"only survival|takes threshold"):
        plan_for(task, "recalibrate", options, 0.2)
