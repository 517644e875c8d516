from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.alerts import AlertRules, Measures, advance, alerts_at, alerts_of


def hours_alerted(course, **options):
    hours, values = map(np.array, zip(*course, strict=True))
    raised = alerts_at(np.array([0, len(hours)]), hours * 3600.0, values * 1.0, 5.0, **options)
    return hours[raised].tolist()


def tripped(rules, *course):
    """The names in each message's alert, for a course of (hour, measures)."""
    state, names = {}, []
    for hour, measures in course:
        state, triggers = advance(rules.triggers, state, hour * 3600, Measures(**measures))
        names.append([trigger.name for trigger in triggers])
    return names


@pytest.mark.parametrize(
    ("course", "alerts", "with_deferral"),
    [
        ([(0, 4), (1, 5), (2, 9), (30, 9)], [1], [1]),
        ([(0, 7)], [0], [0]),
        ([(0, 7), (1, 0), (12, 7)], [0, 12], [0, 12]),
        ([(0, 7), (1, 0), (11, 7), (11.5, 7), (13, 7), (40, 7)], [0], [0, 13]),
        ([(0, 7), (1, 0), (11, 7), (13, 0)], [0], [0]),
        # A rise that raised nothing starts no quiet time.
        ([(0, 7), (1, 0), (10, 7), (11, 0), (14, 7)], [0, 14], [0, 14]),
        ([(0, 7), (1, nan), (20, 7)], [0], [0]),
        # The first result was dated a year ahead.
        ([(9000, 7), (1, 0), (2, 7)], [9000, 2], [9000, 2]),
    ],
)
def test_an_alert_is_a_rise_with_none_in_the_last_12_hours(course, alerts, with_deferral):
    assert hours_alerted(course) == alerts
    assert hours_alerted(course, defers=True) == with_deferral


def test_one_stays_alert_does_not_silence_the_next_stay():
    assert alerts_at(np.array([0, 1, 1, 2]), np.zeros(2), np.ones(2), 1.0).all()


def test_no_quiet_time_suppresses_a_rise_to_intensive():
    levels = [(hour, {"level": level}) for hour, level in enumerate([2, 3, 3, 1, 2, 3])]

    expected = [["semi-intensive"], ["intensive"], [], [], [], ["intensive"]]
    assert tripped(AlertRules(), *levels) == expected


def test_a_ward_has_the_sites_rules_where_it_gives_none():
    rules = AlertRules(news2=[7], quiet_hours=4, wards={"Burns Unit": {"acuity": []}})
    ill = 0, {"level": 2, "news2": 8, "high_risk": 1}

    assert tripped(rules.of_ward(" burns  unit"), ill) == [["high_risk", "news2>=7"]]
    assert tripped(rules.of_ward("4B"), ill) == [["semi-intensive", "high_risk", "news2>=7"]]
    assert rules.of_ward("Burns Unit").quiet_hours == 4


@given(
    st.lists(
        st.tuples(st.integers(0, 8), st.sampled_from([0, 1, 2, 3, nan]), st.integers(0, 9)),
        min_size=1,
        max_size=40,
    ),
    st.booleans(),
)
def test_a_backtest_and_a_live_feed_raise_the_same_alerts(course, defer):
    rules = AlertRules(news2=[5, 7], defer=defer)
    hours = np.cumsum([gap for gap, _, _ in course])
    measures = [{"level": level, "news2": news2} for _, level, news2 in course]
    columns = np.array([Measures(**one) for one in measures]).T.copy()

    backtested = alerts_of(rules.triggers, np.array([0, len(hours)]), hours * 3600.0, columns)

    live = tripped(rules, *zip(hours.tolist(), measures, strict=True))
    assert backtested.tolist() == list(map(bool, live))
