from dataclasses import replace

import numpy as np
import pytest

from models.arrays import owners
from models.artifacts.artifact import Artifact
from models.catalogue import CodeMap
from models.cohort import Options, moments
from models.cohort.moments import sample_moments
from models.errors import InvalidInputError
from models.inference.predict import predict
from models.progress import no_progress
from models.starters import starter
from models.synth import synthesize
from models.training.gate.decision import decide
from models.training.plan import Plan, Recalibration
from models.training.recalibration import recalibrate
from models.training.train import train_with_holdout
from tests.records import ask, at, columns, record, result

HOUR = 3600


@pytest.fixture(scope="module")
def cohort():
    return synthesize(500, 10, seed=1, days=6)


@pytest.fixture(scope="module")
def trained(cohort):
    plan = Plan.of("survival", options={"whole_stays": True, "trees": 10, "hours": 12}, holdout=0.4)
    return train_with_holdout(plan, cohort, no_progress)


def on_day(day):
    return record(result("heart_rate", 90, hour=24 * day - 1), admitted_at=at(0))


def test_a_moment_holds_only_what_had_arrived_and_is_well_before_the_end(cohort):
    drawn = sample_moments(cohort, Options())
    records, stay = drawn.dataset.records, owners(cohort.records.offsets)
    now = records.admitted_at + drawn.hours * HOUR
    assert (now < drawn.dataset.stays.discharged_at - 2 * HOUR).all()
    for row in range(0, len(now), 37):
        came = np.fmax(cohort.records.time, cohort.records.available_at) <= now[row]
        known = cohort.records.time[(stay == drawn.stay[row]) & came]
        held = records.time[slice(*records.offsets[row : row + 2])]
        assert held.tolist() == known[known >= known.max() - 48 * HOUR].tolist()


@pytest.mark.parametrize("limit", [10**6, 1500])
def test_the_chance_of_a_moment_on_a_day_does_not_tell_how_long_the_stay_lasted(
    cohort, monkeypatch, limit
):
    monkeypatch.setattr(moments, "MAX_MOMENTS", limit)
    drawn = sample_moments(cohort, Options())
    days = (cohort.stays.discharged_at - cohort.records.admitted_at) / (24 * HOUR)
    early = np.bincount(drawn.stay[drawn.hours < 72], minlength=len(cohort))
    short, long = early[(days > 3.1) & (days < 5)], early[days > 8]
    assert short.mean() == pytest.approx(long.mean(), rel=0.15)
    assert len(drawn.stay) <= limit


def test_a_cohort_without_times_has_no_moments(cohort):
    untimed = replace(cohort.records, time=np.full(len(cohort.records.time), np.nan))
    with pytest.raises(InvalidInputError, match="needs results with times"):
        sample_moments(replace(cohort, records=untimed), Options())


def test_a_model_warns_only_beyond_the_span_on_its_card(trained):
    artifact = Artifact.from_file(trained[0].to_file())
    span = artifact.card["learnt_from"]
    assert span["whole_stays"]
    assert 10 * 24 < span["until_hours"] < 20 * 24
    day_10, day_30 = predict(artifact.open("it"), columns(on_day(10), on_day(30)), False)
    assert (len(day_10["warnings"]), len(day_30["warnings"])) == (0, 1)


def test_the_starter_warns_after_48_hours_if_it_knows_the_admission():
    assert "first 48 hours" in ask("survival", on_day(3))["warnings"][0]
    assert ask("survival", on_day(2))["warnings"] == []
    assert ask("survival", record(*on_day(3)["observations"]))["warnings"] == []
    assert ask("acuity", on_day(3))["warnings"] == []


def test_the_card_and_the_gate_judge_late_moments_of_held_out_patients(trained):
    artifact, holdout = trained
    spans = artifact.card["performance"]["by_time_in_stay"]
    assert [span["from_hours"] for span in spans][:4] == [0, 48, 96, 168]
    assert set(holdout.moments.dataset.stays.patient_id) <= set(holdout.test.stays.patient_id)
    gate = decide(artifact, holdout, starter("survival"), (), CodeMap())
    assert gate["new"]["views"]["whole"]["answered"] > 4 * gate["patients"] > 600


def test_a_model_of_whole_stays_is_recalibrated_over_whole_stays(trained):
    other = synthesize(500, 10, seed=2, days=6)
    new, holdout = recalibrate(Recalibration(), trained[0], 1, other, no_progress)
    rows = holdout.moments.dataset
    risk = [reply["mortality_risk"] for reply in predict(new.open("it"), rows.records, True)]
    assert np.mean(risk) == pytest.approx(rows.stays.died.mean(), rel=0.03)
    assert new.card["learnt_from"] == trained[0].card["learnt_from"]
    assert decide(new, holdout, trained[0], (), CodeMap())["fair"]
