"""The risk of death in each part of the hospital."""

from functools import cache

import numpy as np
import pytest
from scipy.special import logit

from models.inference.predict import predict
from models.readers import read_dataset
from models.starters import starter
from models.survival.settings import with_settings
from models.tasks import SETTINGS
from models.training.plan import Plan, Recalibration
from models.training.recalibration import recalibrate
from models.training.train import train
from tests.records import WELL, ask, assess, columns, patient, released_model, starter_model

# The log-odds of death of a made-up hospital's typical patient.
ODDS = {"emergency": -3.0, "ward": -2.0, "icu": -0.5}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    @cache
    def read(seed, named):
        random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("hospital")
        lines = ["id,age,heart_rate,died" + ",setting" * named]
        for stay, setting in enumerate(SETTINGS * 500):
            pulse = round(random.uniform(70, 128), 1)
            died = random.logistic() < ODDS[setting] + (pulse - 100) / 20
            row = f"{seed}-{stay},{random.integers(20, 90)},{pulse},{died:d}"
            lines.append(row + f",{setting}" * named)
        (folder / "patients.csv").write_text("\n".join(lines))
        return read_dataset([folder], folder)

    return read


def trained(dataset):
    return train(Plan.of("survival", "orcu", {"trees": 30}, 0), dataset)


def recalibrated(dataset):
    base = starter("survival")
    return recalibrate(Recalibration(), base, 1, dataset, lambda *_: None)[0]


@pytest.mark.parametrize(
    ("stated", "values", "default", "setting"),
    [
        (None, {}, None, None),
        (None, {}, "ward", "ward"),
        (None, {"ventilated": 1}, "ward", "icu"),
        (None, {"vasopressors": 1}, None, "icu"),
        (None, {"oxygen_device": "ventilator"}, "emergency", "icu"),
        (None, {"ventilated": [(0, 1), (5, 0)]}, "ward", "ward"),
        ("emergency", {"ventilated": 1}, "ward", "emergency"),
    ],
)
def test_the_records_setting_comes_before_organ_support_and_then_the_default(
    stated, values, default, setting
):
    records = columns(patient(WELL | values, setting=stated))
    records.default_setting[:] = SETTINGS.index(default) if default else np.nan

    (reply,) = predict(starter_model("survival"), records, False)

    assert reply["setting"] == setting
    assert reply["mortality_risk"] == reply["mortality_risk_by_setting"][setting or "icu"]


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_members_and_the_flag_follow_the_setting(setting):
    threshold = starter_model("survival").card_fields()["settings"][setting]["threshold"]
    flags = set()
    for pressure in range(120, 30, -10):
        values = {"systolic_bp": pressure, "spo2": min(98, pressure), "heart_rate": 190 - pressure}
        reply = ask("survival", patient(values, setting=setting))
        members = [
            (m["weight"], logit(m["mortality_risk"])) for m in reply["members"] if m["weight"]
        ]
        assert logit(reply["mortality_risk"]) == pytest.approx(np.prod(members, axis=1).sum())
        assert reply["high_risk"] == (reply["mortality_risk"] >= threshold)
        flags.add(reply["high_risk"])
    assert flags == {False, True}


def test_the_settings_differ_for_the_well_and_converge_for_the_dying():
    def risks(values):
        return ask("survival", patient(values))["mortality_risk_by_setting"]

    well, dying = risks(WELL), risks({"ph": 6.8, "lactate": 18, "potassium": 7.5})

    assert well["emergency"] < well["ward"] < well["icu"] / 4
    assert dying["emergency"] > 0.9 * dying["icu"]


@pytest.mark.parametrize("fit", [trained, recalibrated])
def test_a_cohort_with_settings_learns_the_death_rate_of_each(hospital, fit):
    model, later = fit(hospital(0, True)).open("it"), hospital(1, True)

    risk = model.score(model.preprocessor.transform(later.records).cohort).answer

    observed = hospital(0, True).stays.died.reshape(-1, 3).mean(axis=0)
    assert risk.reshape(-1, 3).mean(axis=0) == pytest.approx(observed, abs=0.025)
    assert observed[2] > 3 * observed[0]


@pytest.mark.parametrize("fit", [trained, recalibrated])
def test_a_cohort_without_settings_gives_one_risk(hospital, fit):
    reply = assess(WELL, model=fit(hospital(0, False)).open("it"), setting="ward")

    assert set(reply["mortality_risk_by_setting"].values()) == {reply["mortality_risk"]}


@pytest.mark.parametrize("method", ["orcu", "orcu-paper"])
def test_a_format_1_model_gives_one_risk(method):
    reply = assess(WELL | {"sodium": 140}, model=released_model(method), setting="ward")

    assert set(reply["mortality_risk_by_setting"].values()) == {reply["mortality_risk"]}


def test_a_setting_with_few_deaths_takes_its_nearests_offset():
    served, setting = starter_model("survival"), np.arange(3000) // 1000
    cohort = served.preprocessor.transform(columns(patient(WELL))).cohort.take(setting * 0)
    died = 1.0 * (np.arange(3000) % 1000 < np.array([9, 20, 100])[setting])

    model = with_settings(
        served, cohort, np.full(3000, 0.1), died, np.eye(3, dtype=bool)[setting].T
    )

    ward = (logit(0.02) - logit(0.1)) / 0.9
    assert model.offsets == pytest.approx((ward, ward, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("values", "share"),
    [
        ({}, 1),
        ({"lactate": 2.2}, 1),
        ({"lactate": 4}, 0.5),
        ({"ph": 6.9}, 0),
        ({"heart_rate": 30}, 1),
        ({"heart_rate": 20}, 1 - np.log(2)),
        ({"spo2": 50}, 0),
        ({"gcs": 14}, 1),
        ({"gcs": 11}, 0.5),
        ({"gcs": 8}, 0),
        ({"acvpu": "V"}, 0.5),
        ({"acvpu": "P"}, 0),
        ({"gcs_eye": 1, "gcs_verbal": 2, "gcs_motor": 4}, 0),
        ({"oxygen_flow": 5}, 0.5),
        ({"fio2": 50}, 0),
        ({"oxygen_device": "reservoir mask"}, 0),
        # NEWS2 7, 9 and 12.
        ({"heart_rate": 115, "respiratory_rate": 26, "spo2": 93}, 1),
        ({"heart_rate": 115, "respiratory_rate": 26, "spo2": 93, "on_oxygen": 1}, 0.5),
        ({"heart_rate": 115, "respiratory_rate": 26, "spo2": 93, "fio2": 28, "gcs": 14}, 0),
    ],
)
def test_the_starters_offsets_fade_with_the_worst_value(values, share):
    risks = ask("survival", patient(WELL | values))["mortality_risk_by_setting"]

    offset = starter_model("survival").offsets[SETTINGS.index("ward")]
    expected = share * offset * (1 - risks["icu"])
    assert logit(risks["ward"]) - logit(risks["icu"]) == pytest.approx(expected)
