import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from models.acuity.knn.axes import AGE, VITALS

NORMAL = {"heart_rate": 75, "respiratory_rate": 16, "spo2": 98}


@pytest.fixture(scope="module")
def cohort(model, make_ward):
    return model.preprocessor.transform(make_ward(200, seed=1).records).cohort


def weights(reply):
    return {member["name"]: member["weight"] for member in reply["members"]}


def embedded(model, cohort):
    matrix, _ = model.curves.features(cohort)
    return model.curves(matrix, np.arange(len(cohort)), model.severities(cohort.conditions))[0]


def test_each_member_votes_as_scikit_learn_does(model, cohort):
    def fading(distance):
        return distance[:, -1:] ** 2 * (1 + 1e-6) + 1e-12 - distance**2

    prototypes, points = model.prototypes, embedded(model, cohort)
    for member, scales in enumerate(prototypes.scales):
        owned = slice(*prototypes.offsets[member : member + 2])
        library = KNeighborsRegressor(prototypes.neighbours[member], weights=fading)
        library.fit(prototypes.centres.T[owned], prototypes.shares[owned])
        scaled = np.nan_to_num(points) * scales
        query = np.column_stack((prototypes.axis_weight * scaled, scaled.sum(axis=1)))
        expected = library.predict(query)
        alone = np.tile(np.eye(len(prototypes.scales))[member], (len(points), 1))
        np.testing.assert_allclose(prototypes.vote(points, alone)[2], expected, atol=1e-9)


def test_curves_are_read_as_numpy_interpolates(model, make_records):
    pulses, ages = np.arange(30, 200), np.linspace(18, 94, 170).round()
    records = make_records([(a, [], {"heart_rate": p}) for a, p in zip(ages, pulses, strict=True)])
    points = embedded(model, model.preprocessor.transform(records).cohort)
    knots, heights = model.curves.knots, model.curves.heights
    pulse = model.preprocessor.column["heart_rate"]
    np.testing.assert_allclose(points[:, VITALS], np.interp(pulses, knots[pulse], heights[pulse]))
    np.testing.assert_allclose(points[:, AGE], np.interp(ages, knots[-1], heights[-1]))


def test_the_deserialized_model_answers_as_the_estimator(model, fitted, make_ward, cohort):
    records, scores = make_ward(200, seed=1).records, model.score(cohort)
    np.testing.assert_array_equal(scores.probabilities, fitted.predict_proba(records))
    np.testing.assert_array_equal(scores.level, fitted.predict(records))


def test_bulk_equals_one_by_one(model, make_ward, make_records):
    labs = [{}, {"potassium": 5.9}, {"ph": 7.1}, {"sodium": 140}]
    patients = [
        (age, codes * (index % 3 > 0), (vitals if index % 5 else {"wbc": 7}) | labs[index % 4])
        for index, (age, codes, vitals) in enumerate(make_ward(60, seed=2).patients)
    ]
    cohort = model.preprocessor.transform(make_records(patients)).cohort
    singly = [
        next(model.answers(cohort.take(np.array([row]))).fields()) for row in range(len(cohort))
    ]
    assert list(model.answers(cohort).fields()) == singly
    assert {bool(reply["findings"]) for reply in singly} == {True, False}


def test_the_score_is_the_weighted_mean_of_the_members_and_the_expected_level(model, cohort):
    replies = [reply for reply in model.answers(cohort).fields() if not reply["rules"]]
    assert len(replies) > 120
    for reply in replies:
        voting = [member for member in reply["members"] if member["weight"]]
        assert sum(member["weight"] for member in voting) == pytest.approx(1)
        assert sum(m["weight"] * m["score"] for m in voting) == pytest.approx(reply["score"])
        expected = np.dot(list(reply["probabilities"].values()), range(4))
        assert expected == pytest.approx(reply["score"])


@pytest.mark.parametrize(
    ("diagnoses", "results", "member"),
    [
        (["486"], NORMAL, "vitals"),
        (["486"], {"heart_rate": 75}, "vitals"),
        ([], NORMAL, "vitals"),
        (["486"], {}, "age and diagnoses"),
        ([], {"sodium": 140}, "age and diagnoses"),
    ],
)
def test_the_member_that_covers_the_inputs_sent_has_most_weight(ask, diagnoses, results, member):
    assert weights(ask(50, diagnoses, **results))[member] > 0.9


def test_a_vital_sign_that_is_missing_counts_as_typical(ask, make_ward):
    median = np.median([vitals["spo2"] for _, _, vitals in make_ward(3000).patients])
    whole = ask(60, heart_rate=75, spo2=median)["score"]
    assert ask(60, heart_rate=75)["score"] == pytest.approx(whole)


def test_a_deterioration_counts_at_once_and_a_recovery_once_sustained(ask):
    def score(*pulses):
        return ask(70, heart_rate=list(enumerate(pulses)))["score"]

    assert score(*[85] * 47, 120) == score(120) < score(*[72] * 47, 120)
    assert score(72) < score(*[120] * 47, 72) <= score(120)
    assert score(*[120] * 6, *[72] * 42) == pytest.approx(score(72), abs=0.02)


def test_a_long_list_of_mild_diagnoses_does_not_dilute_a_severe_one(ask):
    mild = ["401.9", "465.9", "845.00", "845.01", "845.02", "845.03", "845.09", "465.8"]
    assert ask(60, ["038.9", *mild])["score"] >= ask(60, ["038.9", "401.9"])["score"]


@pytest.mark.parametrize(
    ("part", "field", "damage", "message"),
    [
        ("prototypes", "offsets", lambda offsets: offsets + 1, "a prototype has no member"),
        ("prototypes", "neighbours", lambda neighbours: neighbours * 1000, "too few prototypes"),
        ("prototypes", "centres", lambda centres: centres[:, 1:], "prototypes are misshapen"),
        ("prototypes", "shares", lambda shares: shares * 2, "do not sum to 1"),
        ("prototypes", "scales", lambda scales: scales + 1, "an axis that it may lack"),
        ("curves", "axis", lambda axis: axis + 9, "a curve has no axis"),
        ("curves", "axis", np.ones_like, "a curve has no feature"),
        ("curves", "knots", np.negative, "knots are out of order"),
        ("curves", "heights", lambda heights: heights * np.nan, "a curve is not finite"),
        ("findings", "places", lambda places: places + 1000, "a finding has no test"),
        ("severities", "values", lambda values: values[1:], "severities are misshapen"),
        ("ensemble", "covers", np.zeros_like, "by age alone"),
    ],
)
def test_a_damaged_model_is_refused(model, part, field, damage, message):
    whole = getattr(model, part)
    with pytest.raises(ValueError, match=message):
        replace(model, **{part: replace(whole, **{field: damage(getattr(whole, field))})})


def test_cuts_out_of_order_are_refused(model):
    with pytest.raises(ValueError, match="out of order"):
        replace(model, cuts=model.cuts[::-1])


def test_serving_imports_no_learning_library():
    code = "import sys, models.acuity.knn.model; print({'sklearn', 'lightgbm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_cuts_on_the_card_give_each_level(model, cohort):
    cuts, replies = model.card_fields()["cuts"], list(model.answers(cohort).fields())
    assert len({reply["level"] for reply in replies}) == 4
    for reply in replies:
        reached = [level for level, cut in cuts.items() if reply["score"] >= cut]
        assert reply["level"] == ["minimum", *reached][-1]
