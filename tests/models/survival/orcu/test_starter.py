"""The charting practices in the starter's data must not affect its risks."""

import numpy as np
import pytest

from models.readers import read_dataset
from tests.records import ask, record, result, risk, starter_model

CHEMISTRY = [("bun", 30, "mg/dL"), ("creatinine", 1.4, "mg/dL"), ("sodium", 138), ("potassium", 4)]
VITALS = {"heart_rate": 96, "systolic_bp": 112, "diastolic_bp": 58, "mean_bp": 75}


def hourly(code, value, unit=None, every=1):
    return [result(code, value, unit, hour) for hour in range(0, 25, every)]


def patient(gcs):
    vitals = [row for code, value in VITALS.items() for row in hourly(code, value)]
    return [*vitals, *hourly("gcs", gcs, every=4), *(result(*row, hour=20) for row in CHEMISTRY)]


PATIENTS = [patient(15), patient(7), [result(*row) for row in CHEMISTRY]]


@pytest.mark.parametrize("gcs", [3, 7, 11])
@pytest.mark.parametrize("rate", [14, 18, 24])
def test_a_respiratory_rate_does_not_make_a_ventilated_patient_look_well(gcs, rate):
    ventilated = [*patient(gcs), *hourly("ventilated", 1, every=4), *hourly("fio2", 50, "%", 4)]

    assert risk(*ventilated, *hourly("respiratory_rate", rate)) >= risk(*ventilated)


@pytest.mark.parametrize("results", [*PATIENTS, [result(*row) for row in VITALS.items()]])
def test_sending_a_respiratory_rate_never_lowers_the_risk_and_an_abnormal_one_raises_it(results):
    def with_rate(rate):
        return risk(*results, result("respiratory_rate", rate))

    assert min(map(with_rate, range(12, 21))) >= risk(*results)
    assert min(map(with_rate, [4, 9, 22, 30, 45])) > risk(*results)


@pytest.mark.parametrize("results", PATIENTS)
@pytest.mark.parametrize(
    "normal",
    [
        result("ventilated", 0),
        result("fio2", 21, "%"),
        result("troponin_i", 0.02, "ng/mL"),
        result("troponin_t", "<0.01", "ng/mL"),
    ],
)
def test_charting_that_all_is_well_does_not_raise_the_risk(results, normal):
    assert risk(*results, normal) == risk(*results)


@pytest.mark.parametrize("seed", range(5))
def test_a_monitor_that_reports_each_minute_gives_nearly_the_hourly_risk(seed):
    rng = np.random.default_rng(seed)
    labs = [result(*row, hour=20) for row in CHEMISTRY]
    minutes = [
        [result(code, level + rng.normal(0, 5), hour=minute / 60) for code, level in VITALS.items()]
        for minute in range(24 * 60 + 1)
    ]

    def charted(every):
        return risk(*labs, *(row for round_ in minutes[::every] for row in round_))

    assert charted(1) == pytest.approx(charted(60), rel=0.15)


@pytest.mark.parametrize("results", PATIENTS)
@pytest.mark.parametrize(
    ("code", "unit", "worsening"),
    [
        ("lactate", "mmol/L", np.linspace(0.5, 20, 25)),
        ("bun", "mg/dL", np.linspace(5, 180, 25)),
        ("bilirubin", "mg/dL", np.linspace(0.2, 40, 25)),
        ("troponin_t", "ng/mL", np.linspace(0, 3, 25)),
        ("gcs", None, range(15, 2, -1)),
    ],
)
@pytest.mark.parametrize("hour", [1, 24])
def test_a_worse_value_never_lowers_the_risk(results, code, unit, worsening, hour):
    others = [row for row in results if row["code"] != code]
    between = result(code, float(worsening[0]), unit, 12)

    risks = [risk(*others, between, result(code, float(value), unit, hour)) for value in worsening]

    assert risks == sorted(risks)
    # A coma from which the patient woke is mostly an anaesthetic, and need not add to the risk.
    assert risks[0] < risks[-1] or (code, hour) == ("gcs", 1)


def test_a_panel_that_lacks_any_one_test_predicts_as_many_deaths(open_data, tmp_path):
    model = starter_model("survival")
    stays = read_dataset([open_data / "physionet2012" / "set-a.tar.gz"], tmp_path)
    cohort = model.preprocessor.transform(stays.records).cohort
    chemistry = ["bun", "creatinine", "glucose", "bicarbonate", "potassium", "sodium", "magnesium"]
    panel = [
        model.preprocessor.column[name] for name in (*chemistry, "hematocrit", "platelets", "wbc")
    ]

    def deaths(lacking=-1):
        sent = np.isin(cohort.test, panel) & (cohort.test != lacking) & cohort.newest()
        return model.score(cohort.keep(sent)).answer.sum()

    assert list(map(deaths, panel)) == pytest.approx([deaths()] * len(panel), rel=0.1)


def test_the_tests_sent_decide_which_member_has_most_weight():
    def top_member(*results):
        members = ask("survival", record(*results))["members"]
        return max(members, key=lambda member: member["weight"])["name"]

    gas = result("ph", 7.3), result("paco2", 50, "mmHg"), result("pao2", 70, "mmHg")

    assert "blood gas" in top_member(*gas)
    assert "chemistry" in top_member(*PATIENTS[2])
    assert top_member(*gas, *PATIENTS[0]) == "all tests"
