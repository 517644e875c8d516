"""How messages add up, with no database in the way."""

from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.native import JSON
from app.serving.predictor import PredictionContext, Query
from app.store.site import Site
from models.record import ResultStatus, iso
from models.record.message import decode_message, encode_message
from models.record.registration import Registration
from models.record.schema import read_record
from models.record.timeline import Timeline, as_of
from tests.feeds import loaded_starter
from tests.records import START, record, result, used

RETRACTED, PRELIMINARY, FINAL, CORRECTED = ResultStatus
SODIUM = result("sodium", 140, hour=0)
KEYS = Site().reader().keys
MODELS = {task: loaded_starter(task) for task in ("survival", "acuity")}


def message(*observations, statuses=None, issued=None, zoned=None, retracted=False, **more):
    """`issued` is an hour of the stay."""
    sent = read_record(record(*observations, **more))
    return replace(
        sent,
        statuses=statuses,
        diagnoses=[diagnosis._replace(retracted=retracted) for diagnosis in sent.diagnoses],
        registration=Registration(issued=issued and START.timestamp() + issued * 3600, zoned=zoned),
    )


def answer(full, task="acuity"):
    return next(PredictionContext(MODELS[task], JSON, Query(invalid="skip")).predict([full]))


class Feed:
    """By default its messages arrive long after their results were taken."""

    def __init__(self, hour=1000):
        self.timeline, self.stored = Timeline(KEYS), []
        self.clock = START.timestamp() + hour * 3600

    def add(self, sent, after=60):
        self.clock += after
        addition = self.timeline.add(self.timeline.message(sent, self.clock))
        self.stored += [encode_message(addition.new)] if addition.new else []
        return self.timeline.record([one.window for one in MODELS.values()], sent, addition)

    def send(self, *observations, after=60, **more):
        return answer(self.add(message(*observations, **more), after))

    def reloaded(self):
        return as_of(map(decode_message, self.stored), self.clock, KEYS)

    def now(self, seconds=0):
        return iso(self.clock + seconds)


def test_messages_add_up_to_the_record_that_holds_them_all():
    results = [result("K", 6.9, hour=1), result("heart_rate", 90, hour=0), result("HR", 99, hour=2)]
    feed = Feed()

    *_, last = (feed.send(observation) for observation in results)

    assert last == answer(message(*results))


def potassium_after(messages):
    """The value in use after these results of one time, sent under two codes in turn."""
    feed = Feed()
    for index, (value, status, *issued) in enumerate(messages):
        code = ["K", "2823-3"][index % 2]
        feed.send(
            result(code, value, hour=0), statuses=[status], issued=(issued and issued[0]) or None
        )
    value = used(feed.send(SODIUM)).get("potassium")
    assert used(answer(feed.reloaded().record())).get("potassium") == value
    return value


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([(7, PRELIMINARY), (4, FINAL), (7, PRELIMINARY)], 4),
        ([(7, FINAL), (4, CORRECTED), (7, FINAL)], 4),
        ([(4, CORRECTED), (7, FINAL)], 4),
        ([(7, PRELIMINARY), (6, FINAL), (4, CORRECTED)], 4),
        ([(7, FINAL), ("pending", FINAL)], 7),
        ([(7.2, PRELIMINARY), ("pending", FINAL)], 7.2),
        ([(7, FINAL), (700, FINAL)], 7),
        ([(7, FINAL), (7, RETRACTED)], None),
        ([(7, FINAL), (4, CORRECTED), (7, RETRACTED)], 4),
        # With their hours of issue.
        ([(4.1, FINAL, 1), (6.9, FINAL, 2), (4.1, FINAL, 3)], 6.9),
        ([(7, FINAL, 1), (4, CORRECTED, 2), (5, CORRECTED, 3)], 5),
        ([(4, CORRECTED, 1), (7, CORRECTED, 2), (4, CORRECTED, 3)], 4),
        ([(7, FINAL, 1), (None, RETRACTED, 2)], None),
        ([(7, FINAL, 1), (None, RETRACTED, 1)], None),
        ([(7, FINAL, 1), (None, RETRACTED, 2), (4, FINAL, 3)], 4),
        ([(4, FINAL, 1), (7, CORRECTED, 2), (7, RETRACTED, 3)], None),
        ([(7, FINAL, 1), (4, FINAL, 2), (4, RETRACTED, 3)], 7),
    ],
)
def test_the_right_value_of_one_time_counts_whatever_the_order(messages, expected):
    for order in permutations(messages):
        assert potassium_after(order) == expected, order


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([(7, FINAL), (4, FINAL)], 4),
        ([(4.1, FINAL), (6.9, FINAL), (4.1, FINAL)], 6.9),
        ([(4, CORRECTED), (5, CORRECTED)], 5),
        ([(7, FINAL), (None, RETRACTED)], None),
        ([(7, FINAL), (7.04, RETRACTED)], None),
        ([(7, FINAL), (None, RETRACTED), (7, FINAL)], None),
        ([(7, CORRECTED), (7, RETRACTED), (7, CORRECTED)], None),
        ([(7, FINAL), (7, RETRACTED), (7, CORRECTED)], 7),
        ([(7, FINAL), (7, RETRACTED), (4, FINAL), (7, RETRACTED)], 4),
    ],
)
def test_with_no_time_of_issue_arrival_decides_between_equal_statuses_and_around_retractions(
    messages, expected
):
    assert potassium_after(messages) == expected


def test_a_message_with_a_retraction_and_its_replacement_can_be_sent_twice():
    feed, both = Feed(), [result("K", None, hour=0), result("K", 4, hour=0)]
    feed.send(result("K", 7, hour=0))

    replies = [feed.send(*both, statuses=[RETRACTED, FINAL]) for _ in range(2)]

    assert replies[0] == replies[1]
    assert used(replies[1]) == {"potassium": 4}


def test_untimed_results_are_stamped_on_arrival_and_a_resend_changes_nothing():
    feed, vitals = Feed(hour=0), [result("HR", 120), result("HR", 80), result("K", 4)]

    first, resent = feed.send(*vitals), feed.send(*vitals, after=600)

    assert first["as_of"].startswith("2026-03-01T00:01:00")
    assert used(first)["heart_rate"] == 80
    assert (resent, len(feed.stored)) == (first, 1)


def test_the_same_untimed_value_a_day_later_is_a_new_measurement():
    feed = Feed()
    feed.send(result("ventilated", 1))
    feed.send(result("ventilated", 1), after=86_400)

    assert feed.send(result("K", 4), after=1.5 * 86_400)["level"] == "intensive"


def test_only_this_messages_exclusions_are_listed_but_a_warning_lasts():
    feed = Feed()
    feed.send(SODIUM, result("glucose", "HI", "mg/dL", 0), result("XYZ", 1, hour=0))

    reply = feed.send(result("K", 4, hour=1), result("ABC", 1, hour=1))

    assert [entry["code"] for entry in reply["ignored"]] == ["ABC"]
    assert "glucose" in reply["warnings"][0]


def test_a_diagnosis_stays_until_it_is_retracted():
    feed = Feed()
    feed.send(SODIUM, diagnoses=[{"code": "A41.9", "system": "icd10"}])
    stays = feed.send(SODIUM)
    feed.send(SODIUM, diagnoses=[{"code": "a419", "system": "icd10"}], retracted=True)

    assert [diagnosis["code"] for diagnosis in stays["used_diagnoses"]] == ["A41.9"]
    assert feed.send(SODIUM)["used_diagnoses"] == []


def test_a_resend_does_not_bring_back_a_retracted_diagnosis():
    feed, sepsis = Feed(), [{"code": "A41.9", "system": "icd10"}]
    feed.send(SODIUM, diagnoses=sepsis, issued=1)
    feed.send(SODIUM, diagnoses=sepsis, issued=2, retracted=True)

    assert feed.send(SODIUM, diagnoses=sepsis, issued=1)["used_diagnoses"] == []


@pytest.mark.parametrize("zoned", [True, False])
@pytest.mark.parametrize("lead", [600, 12 * 3600, 400 * 86_400])
def test_a_result_dated_ahead_hides_none_that_arrives_later_even_when_it_is_resent(lead, zoned):
    feed = Feed()
    feed.send(result("K", 4, time=feed.now(-600)), zoned=zoned)
    calm = message(result("HR", 70, time=feed.now(lead)), zoned=zoned)
    feed.add(calm)

    racing = feed.send(result("HR", 175, time=feed.now(-120)), zoned=zoned)
    resent = answer(feed.add(calm))

    for reply in (racing, resent, answer(feed.reloaded().record())):
        assert (used(reply)["heart_rate"], reply["critical"]) == (175, ["heart_rate"])


def test_a_critical_result_dated_ahead_outlasts_a_later_result_of_another_test():
    feed = Feed()
    feed.send(result("HR", 70, time=feed.now(-600)))
    feed.send(result("HR", 175, time=feed.now(12 * 3600)))

    reply = feed.send(result("K", 4, time=feed.now(-5 * 3600)))

    assert used(reply)["heart_rate"] == 175
    assert reply["as_of"] <= feed.now()


def test_zoneless_times_that_are_all_some_hours_ahead_keep_their_own_order():
    feed = Feed()
    feed.send(result("K", 6.9, time=feed.now(9 * 3600)), zoned=False)

    assert used(feed.send(result("K", 4, time=feed.now(7 * 3600)), zoned=False)) == {
        "potassium": 6.9
    }


def test_a_zoneless_result_dated_after_its_own_message_hides_none_of_a_sender_east_of_utc():
    feed = Feed(hour=0)

    feed.send(result("heart_rate", 70, hour=14), issued=2, zoned=False)
    reply = feed.send(result("heart_rate", 175, hour=2.1), issued=2.1, zoned=False)

    assert used(reply)["heart_rate"] == 175


@pytest.mark.parametrize("hours", [(500, 900), (900, 500)])
def test_a_stay_that_is_dated_ahead_has_the_age_of_its_last_message_in_any_order(hours):
    feed = Feed(hour=0)

    for hour in hours:
        feed.add(message(result("K", 4.0, hour=hour), age=70 + hour // 900))

    assert feed.timeline.age == 71


def test_what_arrives_later_is_not_known_earlier():
    feed = Feed()
    feed.send(result("K", 4, hour=0))
    moment = feed.clock
    feed.send(result("K", 7, hour=0), statuses=[CORRECTED])

    earlier = as_of(map(decode_message, feed.stored), moment, KEYS)

    assert used(answer(earlier.record())) == {"potassium": 4}


RANGES = {
    "K": (25, 75),
    "sodium": (1200, 1600),
    "HR": (300, 1800),
    "ph": (69, 76),
    "gcs": (30, 150),
}


@st.composite
def stays(draw):
    """A stay's messages, their number without repeats, and the results that stand in the end."""
    slots = st.tuples(st.sampled_from(list(RANGES)), st.integers(0, 30).map(lambda n: n * 4))
    messages, standing = [], []
    for code, hour in draw(st.lists(slots, min_size=1, max_size=10, unique=True)):
        tenths = draw(st.lists(st.integers(*RANGES[code]), min_size=4, max_size=4, unique=True))
        steps = zip(tenths, (PRELIMINARY, FINAL, CORRECTED, CORRECTED), strict=True)
        steps = [step for step in steps if draw(st.booleans())] or [(tenths[0], FINAL)]
        versions = [(result(code, value / 10, hour=hour), status) for value, status in steps]
        ending = draw(st.sampled_from(["stands", "stands", "quoted", "blank"]))
        last = versions[-1][0]
        if ending == "stands":
            standing.append(last)
        else:
            versions.append((last if ending == "quoted" else last | {"value": None}, RETRACTED))
        for step, (observation, status) in enumerate(versions, 1):
            messages.append(message(observation, statuses=[status], issued=hour + step / 2))
    messages.append(message(pressure := result("sbp", 101, "mm[Hg]", hour=60)))
    repeats = draw(st.lists(st.sampled_from(messages), max_size=10))
    return draw(st.permutations(messages + repeats)), len(messages), [*standing, pressure]


@settings(max_examples=150)
@given(stays())
def test_any_order_and_repetition_give_the_stateless_answer_for_the_standing_results(stay):
    messages, distinct, standing = stay
    feed = Feed()

    *_, last = map(feed.add, messages)

    assert len(feed.stored) == distinct
    for task in MODELS:
        expected = answer(message(*standing), task) | {"ignored": None}
        for full in (last, feed.reloaded().record()):
            assert answer(full, task) | {"ignored": None} == expected


@pytest.mark.parametrize(
    ("code", "first", "second", "expected"),
    [("potassium", 4.1, 6.9, 6.9), ("potassium", 6.9, 4.1, 6.9), ("heart_rate", 80, 175, 80)],
)
def test_an_untimed_normal_lab_that_comes_again_hides_no_worse_one(code, first, second, expected):
    feed = Feed()

    *_, last = (feed.send(result(code, value)) for value in (first, second, first))

    assert used(last)[code] == expected


def test_results_in_words_add_up_and_are_corrected_as_numbers_are():
    def round_of(hour, pressure, response):
        return [result("blood_pressure", pressure, hour=hour), result("acvpu", response, hour=hour)]

    feed = Feed()
    for observations in (
        round_of(0, "120/80", "A"),
        round_of(1, "120/80", "A"),
        round_of(1, "70/40", "P"),
    ):
        feed.send(*observations)
    full = feed.add(message(SODIUM))

    stateless = message(*round_of(0, "120/80", "A"), *round_of(1, "70/40", "P"), SODIUM)
    assert [answer(full, task) for task in MODELS] == [answer(stateless, task) for task in MODELS]
    newer = feed.add(message(*round_of(2, "90/50", "V")))
    assert used(answer(feed.add(message(SODIUM)))) == used(answer(newer)) != used(answer(full))
