"""The backtest's columns give the timeline's answers, with no hindsight."""

from dataclasses import replace
from functools import cache
from math import inf, nan

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.store.site import Site
from models.evaluation.backtest.follow_up import FollowUp
from models.evaluation.backtest.scoring import MomentScorer
from models.inference.predict import predict
from models.record import Diagnosis, PatientRecord, RecordsBuilder
from models.record.timeline import Timeline, Window
from models.tasks import LEVELS
from tests.records import START, starter_model

ADMITTED = START.timestamp()
VALUES = {
    ("heart_rate", "/min", None): [72.0, 115.0, 150.0, 9999.0],
    ("8867-4", "/min", None): [72.0, 135.0],
    ("blood_pressure", "mm[Hg]", None): ["120/80", "82/45", "high"],
    ("acvpu", None, None): ["A", "V"],
    ("gcs_eye", None, None): [4.0, 2.0],
    ("potassium", "mmol/L", None): [4.1, 6.9, 2.4, "pending"],
    ("creatinine", "mg/dL", None): [0.9, 4.2],
    ("creatinine", "furlongs", None): [3.0],
    ("no such test", None, None): [1.0],
}
# Few times, so that results share them, and far enough apart for some to leave the window.
HOURS = st.sampled_from([0, 1, 2, 30, 48, 49, 50, 100])
RESULT = st.sampled_from(list(VALUES)).flatmap(
    lambda key: st.tuples(
        st.just(key), st.sampled_from(VALUES[key]), HOURS, st.sampled_from([0, 0, 1, 3, 60])
    )
)
REVISIONS = st.lists(
    st.tuples(
        st.just(("potassium", "mmol/L", None)),
        st.sampled_from([4.1, 6.9, 99.0]),
        st.just(1),
        st.integers(0, 3),
    ),
    max_size=4,
)
RESULTS = st.builds(list.__add__, st.lists(RESULT, max_size=20), REVISIONS)
DIAGNOSES = st.lists(
    st.builds(
        Diagnosis,
        st.sampled_from(["R65.21", "J44.9", "I10"]),
        st.just("icd10"),
        st.sampled_from([None, True, False]),
        st.none() | HOURS.map(lambda hour: ADMITTED + hour * 3600),
        st.sampled_from([None, True, False]),
        st.just(""),
        st.sampled_from([False, False, True]),
        st.just(False),
    ),
    max_size=3,
)
STAYS = st.lists(st.tuples(RESULTS, DIAGNOSES), min_size=1, max_size=3)


@cache
def starters():
    models = starter_model("survival"), starter_model("acuity")
    return MomentScorer(*models, Site().reader([model.preprocessor for model in models]))


def record_of(results, diagnoses):
    keys, values = [one[0] for one in results], [one[1] for one in results]
    times = [ADMITTED + one[2] * 3600 for one in results]
    return PatientRecord(70, "female", ADMITTED, diagnoses, keys, values, times)


def arrival(result):
    return ADMITTED + (result[2] + result[3]) * 3600


def backtested(stays, interval=0, event=nan):
    """For each stay, its measures by moment."""
    builder, count = RecordsBuilder(), len(stays)
    for stay in stays:
        builder.add(record_of(*stay))
    arrivals = np.array([arrival(one) for results, _ in stays for one in results], float)
    records = replace(builder.build(), available_at=arrivals)
    times = (np.full(count, time) for time in (ADMITTED, ADMITTED + 1e6, event))
    scored = starters().score(records, FollowUp(np.arange(count), *times), interval)
    rows = list(zip(scored.time.tolist(), scored.measures[:5].T.tolist(), strict=True))
    return [dict(rows[scored.offsets[stay] : scored.offsets[stay + 1]]) for stay in range(count)]


def fed(results, diagnoses):
    """The measures after each message of a live feed."""

    def known(diagnosis):
        return ADMITTED if diagnosis.present_on_admission else diagnosis.time or inf

    timeline, answers = Timeline(starters().reader.keys), {}
    windows = [Window(m.preprocessor.hours * 3600, m.preprocessor.keys) for m in starters().models]
    for moment in sorted({*map(arrival, results), *map(known, diagnoses)} - {inf}):
        new = [one for one in results if arrival(one) == moment]
        sent = record_of(new, [one for one in diagnoses if known(one) == moment])
        timeline.add(timeline.message(sent, moment))
        records = RecordsBuilder().add(timeline.record(windows)).build()
        survival, acuity = (predict(model, records, True)[0] for model in starters().models)
        answers[moment] = [nan] * 5
        if isinstance(survival, dict):
            answers[moment][:2] = survival["mortality_risk"], survival["high_risk"]
        if isinstance(acuity, dict):
            level = LEVELS.index(acuity["level"])
            answers[moment][2:] = acuity["score"], level, acuity["scores"]["news2"]["total"]
    return answers


def assert_same(found, expected):
    assert list(found) == list(expected)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), rtol=1e-9)


@given(STAYS)
def test_each_moment_has_the_answer_that_the_timeline_gives(stays):
    for found, stay in zip(backtested(stays), stays, strict=True):
        assert_same(found, fed(*stay))


@given(RESULTS, DIAGNOSES, HOURS, st.sampled_from([0, 5400]))
def test_what_arrives_after_a_moment_never_changes_its_answer(results, diagnoses, hour, interval):
    moment = ADMITTED + hour * 3600
    early = (
        [one for one in results if arrival(one) <= moment],
        [one for one in diagnoses if one.present_on_admission or (one.time or inf) <= moment],
    )
    whole, part = (
        {time: answer for time, answer in answers.items() if time <= moment}
        for answers in backtested([(results, diagnoses), early], interval)
    )
    assert_same(whole, part)


def pulses(*hours):
    return [(("heart_rate", "/min", None), 80.0 + hour, hour, 0) for hour in hours]


def hours_of(answers):
    return [(time - ADMITTED) / 3600 for time in answers]


def test_an_arrival_within_the_interval_is_scored_when_the_interval_is_over():
    stay = pulses(0, 0.25, 0.5, 1.25, 5), []
    (spaced,), (every,) = backtested([stay], 3600), backtested([stay])
    assert hours_of(spaced) == [0, 1, 2, 5]
    assert spaced[ADMITTED + 3600] == every[ADMITTED + 1800]


def test_nothing_is_scored_from_the_event_on():
    (answers,) = backtested([(pulses(1, 2, 3, 4), [])], event=ADMITTED + 3 * 3600)
    assert hours_of(answers) == [1, 2]
