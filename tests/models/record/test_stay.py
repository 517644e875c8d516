"""Where a patient is and how the stay ended, whatever the order in which its messages came."""

from dataclasses import replace
from itertools import permutations
from math import nan

import pytest

from app.store.site import Site
from models.record import PatientRecord
from models.record.registration import Registration, StayEvent
from models.record.timeline import Timeline

KEYS = Site().reader().keys
HOUR, NOW = 3600.0, 1000 * 3600.0


def adt(kind, hour, ward=None, patient_class=None, recorded=None):
    event = StayEvent(kind, hour * HOUR, (recorded or hour) * HOUR, ward, None, patient_class)
    about = Registration(patient_class=patient_class, events=(event,))
    return PatientRecord(70, None, nan, (), (), (), (), ward=ward, registration=about)


def lab(hour, ward=None, patient_class=None, **more):
    results = [("K", None, None)], [4.0], [hour * HOUR]
    about = Registration(patient_class=patient_class)
    return PatientRecord(70, None, nan, (), *results, ward=ward, registration=about, **more)


def after(*records):
    timeline = Timeline(KEYS)
    for second, record in enumerate(records):
        timeline.add(timeline.message(record, NOW + second))
    return timeline


def summary(timeline):
    state = timeline.state
    icu_at = state.icu_time(lambda ward: None)
    return state.facts.ward, timeline.is_current, state.outcome.died, icu_at and icu_at / HOUR


ADMIT, TO_ICU = adt("admit", 1, "7A"), adt("transfer", 5, "ICU")
IN_ED = adt("admit", 0.5, "ED", "emergency")
STORIES = {
    "a transfer": ([ADMIT, TO_ICU, lab(3, "7A")], ("ICU", True, None, 5)),
    "a lab that names the old ward": ([ADMIT, TO_ICU, lab(6, "7a")], ("ICU", True, None, 5)),
    "a laboratory's own name for a ward": (
        [ADMIT, replace(lab(6, "LAB"), registration=Registration(is_order=True))],
        ("7A", True, None, None),
    ),
    "a visit to a clinic": (
        [adt("admit", 1, "7A", "inpatient"), adt("admit", 4, "XRAY", "outpatient")],
        ("7A", True, None, None),
    ),
    "a missed transfer": ([ADMIT, lab(6, "8B")], ("8B", True, None, None)),
    "a result from a clinic": ([ADMIT, lab(6, "LAB", "outpatient")], ("7A", True, None, None)),
    "results alone": ([lab(1, "7A"), lab(2, "ICU"), lab(3, "7A")], ("7A", True, None, 2)),
    "a direct admission to the ICU": ([adt("admit", 1, "ICU")], ("ICU", True, None, None)),
    "a cancelled transfer": (
        [ADMIT, TO_ICU, adt("update", 6, "ICU"), lab(6, "ICU"), adt("cancel_transfer", 7)],
        ("7A", True, None, None),
    ),
    "a cancellation that repeats the wrong ward": (
        [ADMIT, TO_ICU, adt("cancel_transfer", 7, "ICU")],
        ("7A", True, None, None),
    ),
    "a transfer recorded late": (
        [ADMIT, adt("transfer", 3, "8B", recorded=9), TO_ICU],
        ("ICU", True, None, 5),
    ),
    "a discharge": ([ADMIT, adt("discharge", 9), lab(10, "7A")], ("7A", False, False, None)),
    "a death": ([ADMIT, adt("discharge", 9), adt("death", 9.1)], ("7A", False, True, None)),
    "a death at home": ([ADMIT, adt("discharge", 9), adt("death", 99)], ("7A", False, False, None)),
    "a cancelled death": (
        [ADMIT, adt("discharge", 9), adt("death", 9), adt("cancel_discharge", 10, "7A")],
        ("7A", True, None, None),
    ),
    "a second discharge": (
        [ADMIT, adt("discharge", 9), adt("cancel_discharge", 10), adt("discharge", 20)],
        ("7A", False, False, None),
    ),
    "a cancelled admission": ([ADMIT, lab(2), adt("cancel_admit", 3)], ("7A", False, None, None)),
    "a cancelled admission from the emergency department": (
        [adt("admit", 0.5, "ED"), ADMIT, adt("cancel_admit", 3)],
        ("ED", True, None, None),
    ),
    "an admission after an emergency visit was closed": (
        [adt("admit", 0.2, "ED"), adt("discharge", 0.8), ADMIT],
        ("7A", True, None, None),
    ),
    "an admission in the minute in which an emergency visit was closed": (
        [IN_ED, adt("discharge", 1, None, "emergency"), adt("admit", 1, "7A", "inpatient")],
        ("7A", True, None, None),
    ),
    "an emergency visit that is closed after the patient became an inpatient": (
        [IN_ED, adt("transfer", 1, "7A", "inpatient"), adt("discharge", 2, None, "emergency")],
        ("7A", True, None, None),
    ),
    "an admission that keeps the emergency visit's start": (
        [IN_ED, adt("discharge", 1, None, "emergency"), adt("admit", 0.5, "ED", "inpatient")],
        ("ED", True, None, None),
    ),
    "a discharge from the emergency department": (
        [IN_ED, adt("discharge", 2, None, "emergency")],
        ("ED", False, False, None),
    ),
    "an update in the minute of a transfer": (
        [ADMIT, adt("update", 5, "7A"), TO_ICU],
        ("ICU", True, None, 5),
    ),
    "an admission dated after its message": (
        [adt("admit", 3, "7A", recorded=1), adt("transfer", 1, "8B"), adt("discharge", 1)],
        ("8B", False, False, None),
    ),
    "a death that an update denies": (
        [ADMIT, adt("death", 9), adt("cancel_death", 10)],
        ("7A", True, None, None),
    ),
    "a death at discharge that a registration has not caught up with": (
        [ADMIT, adt("discharge", 9), adt("death", 9), adt("cancel_death", 10)],
        ("7A", False, True, None),
    ),
    "an outcome of a stay that is dated ahead": (
        [adt("admit", 2001, "7A"), adt("transfer", 2002, "8B"), adt("acuity", 1000)],
        ("8B", True, None, None),
    ),
    "an acuity outcome": ([lab(1, "7A"), adt("acuity", 2)], ("7A", True, None, None)),
    "a late result after an end": (
        [lab(1, "7A"), adt("end", 4), lab(3)],
        ("7A", False, None, None),
    ),
    "a new result after an end": ([lab(1, "7A"), adt("end", 4), lab(5)], ("7A", True, None, None)),
    "a transfer dated ahead": (
        [ADMIT, adt("transfer", 1012, "8B"), adt("transfer", 1000.01, "9C")],
        ("9C", True, None, None),
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_a_stay_is_the_same_in_any_order_and_with_every_message_resent(story):
    records, expected = STORIES[story]

    for order in permutations(records):
        assert summary(after(*order)) == summary(after(*order, *order[::-1])) == expected


@pytest.mark.parametrize("kind", ["admit", "transfer"])
def test_a_move_is_cancelled_and_made_again_within_a_minute(kind):
    records = ADMIT, adt(kind, 5, "8B"), adt(f"cancel_{kind}", 5, "7A"), adt(kind, 5, "9C")

    assert summary(after(*records, *records))[:2] == ("9C", True)


def test_a_result_taken_after_a_cancelled_admission_brings_the_patient_back():
    assert summary(after(ADMIT, adt("cancel_admit", 1), ADMIT, lab(1001)))[:2] == ("7A", True)


def test_a_setting_and_an_emergency_visit_end_with_a_change_of_ward():
    arrived = lab(1, "ED", "emergency"), lab(2, setting="icu")

    staying, moved = after(*arrived, lab(3, "ed")).state, after(*arrived, lab(3, "7A")).state

    assert (staying.default_setting, staying.facts.setting) == ("emergency", "icu")
    assert (moved.default_setting, moved.facts.setting) == (None, None)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([lab(1, "7A", "outpatient")], "outpatient"),
        ([lab(1, "7A", "inpatient"), lab(2, "7A", "outpatient")], "inpatient"),
        ([adt("admit", 1, "7A", "inpatient"), lab(2, "7A", "outpatient")], "inpatient"),
        ([adt("admit", 1, "7A", "inpatient"), adt("update", 2, None, "outpatient")], "inpatient"),
        (
            [adt("admit", 1, "7A", "inpatient"), adt("transfer", 2, None, "outpatient")],
            "outpatient",
        ),
    ],
)
def test_one_result_does_not_make_an_inpatient_an_outpatient(records, expected):
    assert after(*records).state.facts.patient_class == expected
