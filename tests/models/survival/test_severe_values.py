"""One severe value among normal ones. The acceptable risks are model-labelled."""

import numpy as np
import pytest
from scipy.special import logit

from models.survival.news2 import news2, news2_table
from models.survival.severe_values import own_log_odds, raise_towards
from models.training.recalibration import Correction, apply_correction
from tests.records import WELL, ask, assess, columns, patient, starter_model

VITALS = WELL | {"gcs": 15}
LABS = {"sodium": 140, "potassium": 4.2, "bun": 14, "creatinine": 0.9, "wbc": 7, "platelets": 250}
A_DAY = {code: [(hour, value) for hour in range(0, 25, 4)] for code, value in VITALS.items()}
# No value among these is extreme.
_UNWELL = {"heart_rate": 118, "respiratory_rate": 26, "systolic_bp": 98, "spo2": 93}
NEWS2_13 = [
    _UNWELL | {"temperature": 38.4, "gcs": 14},
    _UNWELL | {"temperature": 39.2, "on_oxygen": 1},
]


def risks(values, model=None, age=50):
    return assess(values, age=age, model=model or starter_model("survival"))[
        "mortality_risk_by_setting"
    ]


@pytest.mark.parametrize("normal", [VITALS, VITALS | LABS, A_DAY | LABS])
@pytest.mark.parametrize(
    ("severe", "least"),
    [
        ({"lactate": 6.5}, 0.06),
        ({"lactate": 13}, 0.15),
        ({"ph": 7.05}, 0.15),
        ({"potassium": 7.5}, 0.06),
        ({"sodium": 110}, 0.06),
        ({"platelets": 6}, 0.06),
        ({"calcium": 16}, 0.06),
    ],
)
def test_normal_results_do_not_cancel_a_severe_lab_in_any_setting(normal, severe, least):
    assert least < min(risks(normal | severe).values()) < 0.5
    assert max(risks(normal).values()) < 0.03


@pytest.mark.parametrize("severe", [{"systolic_bp": 66}, {"spo2": 76}, {"heart_rate": 28}])
def test_normal_results_do_not_cancel_an_extreme_vital_sign(severe):
    assert risks(VITALS | LABS | severe)["icu"] > 0.05


@pytest.mark.parametrize("oxygen", [{"oxygen_flow": 15}, {"fio2": 100}])
def test_a_saturation_that_needs_full_oxygen_is_a_high_risk_in_any_setting(oxygen):
    assert min(risks(VITALS | LABS | oxygen, age=70).values()) > 0.05
    assert risks(VITALS | LABS | {"oxygen_flow": 2}, age=70)["ward"] < 0.01


@pytest.mark.parametrize("age", [25, 55, 85])
@pytest.mark.parametrize("setting", ["emergency", "ward"])
@pytest.mark.parametrize("before", [{}, LABS, A_DAY | LABS], ids=["alone", "labs", "a calm day"])
@pytest.mark.parametrize("now", NEWS2_13)
def test_a_news2_of_13_is_a_high_risk_outside_an_icu(age, setting, before, now):
    newest = {code: [*before.get(code, []), (25, value)] for code, value in (VITALS | now).items()}

    reply = ask("survival", patient(before | newest, age=age, setting=setting))

    assert reply["high_risk"]


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (VITALS, 0),
        ({"sodium": 140}, 0),
        (VITALS | {"spo2": 90, "oxygen_flow": 2}, 5),
        (VITALS | {"acvpu": "V", "gcs": 12, "temperature": 34.5}, 6),
        *((VITALS | values, 13) for values in NEWS2_13),
    ],
)
def test_news2_is_the_published_total(values, total):
    model = starter_model("survival")
    series = model.results(model.preprocessor.transform(columns(patient(values))).cohort).series

    assert news2(series.spans, series.value, news2_table(model.preprocessor)) == total


def test_a_severe_lab_among_normal_results_is_the_first_driver():
    reply = ask("survival", patient(VITALS | LABS | {"lactate": 6.5}, age=50), explain=True)

    effect = reply["mortality_risk"] - risks(VITALS | LABS)["icu"]
    assert reply["drivers"][0] == {"code": "lactate", "effect": pytest.approx(effect)}


def test_age_and_the_other_results_still_count_beside_a_severe_lab():
    values = VITALS | LABS | {"lactate": 6.5}

    assert risks(values, age=85)["icu"] > risks(values)["icu"]
    assert risks(values | {"bun": 45})["icu"] > risks(values)["icu"]


def test_log_odds_rise_by_the_test_that_raises_them_most_and_never_fall():
    odds = np.array([[-5.0, -1.5, 1.0, np.nan]])
    shares = np.array([[0.75, 0.25]], np.float32)

    # At this age the tests' own log-odds are -2 and 0.
    raise_towards(odds, shares, np.array([50.0]), np.array([-3.0, -1.0]), 0.02)

    np.testing.assert_allclose(odds, [[-2.75, -1.125, 1.0, np.nan]])


def test_a_tests_own_risk_is_learnt_and_is_the_cohorts_where_nobody_had_it_severe():
    died = np.tile([1.0, 0, 0, 0, 0, 0, 0, 0, 0, 0], 5000)
    shares = np.zeros((len(died), 2), np.float32)
    shares[np.arange(len(died)) % 10 < 2, 0] = 0.75

    at_60 = own_log_odds(shares, np.full(len(died), 60.0), died, 0.02) + 1.2

    assert at_60 == pytest.approx(logit([0.5, 0.1]) - 0.5, abs=0.01)


def test_recalibration_moves_a_raised_risk_along_its_line():
    values, line = VITALS | {"lactate": 6.5}, Correction(-1, 0.7, np.array([0]), np.zeros(1))

    moved = risks(values, apply_correction(starter_model("survival"), line))

    assert logit(moved["icu"]) == pytest.approx(0.7 * logit(risks(values)["icu"]) - 1)
