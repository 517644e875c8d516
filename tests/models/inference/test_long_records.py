from array import array
from dataclasses import replace

import numpy as np
import pytest

from models.cohort.series import sort_rows
from models.inference.predict import predict
from models.record import RecordsBuilder
from models.record.patient_record import EarlierResults
from models.record.schema import read_record
from models.tasks import TASKS
from tests.records import START, ask, record, result, starter_model

# Each key's usual value. The two temperatures and the pressures share series with other keys.
MONITOR = {
    ("heart_rate", "/min"): 105,
    ("systolic_bp", "mm[Hg]"): 95,
    ("diastolic_bp", "mm[Hg]"): 55,
    ("temperature", "[degF]"): 101,
    ("temperature", "Cel"): 38.2,
}


def monitored():
    """Three hours of results each minute, and a lactate that is newer than all of them."""
    random = np.random.default_rng(0)
    vitals = [
        result(code, round(usual + random.normal(), 1), unit, minute / 60)
        for (code, unit), usual in MONITOR.items()
        for minute in range(0, 180, 7 if unit == "Cel" else 1)
    ]
    return [*vitals, result("lactate", 3.1, "mmol/L", 3.4)]


def with_earlier(one, code, unit, values):
    """The record after earlier messages that sent these values, an hour apart."""
    times = array("d", START.timestamp() + 3600.0 * np.arange(len(values)))
    rows = EarlierResults(
        [(code, unit, None)], array("q", [0] * len(values)), array("d", values), times
    )
    return RecordsBuilder().add(replace(read_record(one), earlier=rows)).build()


def answer(reply):
    return reply.get("mortality_risk", reply.get("score"))


def test_rows_are_sorted_as_numpy_sorts_them_stably():
    random = np.random.default_rng(0)
    for size in range(60):
        key = random.integers(0, 9, size).astype(float)
        order, other, source = np.argsort(key, kind="stable"), -key, np.arange(size)
        sort_rows(key, other, source)
        assert source.tolist() == order.tolist()
        assert key.tolist() == sorted(key) == (-other).tolist()


@pytest.mark.parametrize("task", TASKS)
def test_an_effect_on_a_long_record_is_the_change_from_leaving_its_test_out(task):
    observations = monitored()
    reply = ask(task, record(*observations), explain=True)

    assert {"lactate", "systolic_bp"} <= {driver["code"] for driver in reply["drivers"]}
    for driver in reply["drivers"]:
        others = [found for found in reversed(observations) if found["code"] != driver["code"]]
        without = answer(ask(task, record(*others)))
        assert driver["effect"] == pytest.approx(answer(reply) - without, abs=1e-9)


@pytest.mark.parametrize(("values", "warnings"), [([80, 9999, 82], 0), ([80, 82, 9999], 1)])
def test_an_earlier_artefact_is_never_listed_and_warns_only_while_newest(values, warnings):
    records = with_earlier(record(result("spo2", 97, "%", 3)), "heart_rate", "/min", values)
    (reply,) = predict(starter_model("acuity"), records, skip_invalid=False)

    assert reply["ignored"] == []
    assert sum("newest heart_rate" in text for text in reply["warnings"]) == warnings


@pytest.mark.parametrize("order", [1, -1])
def test_an_unknown_code_newer_than_its_likely_test_warns_in_any_order(order):
    unknown = [result("potasium", 4.0, "mmol/L", 1), result("potasium", 7.1, "mmol/L", 5)]
    reply = ask("acuity", record(result("potassium", 4.1, "mmol/L", 3), *unknown[::order]))

    assert any("may be a critical potassium" in text for text in reply["warnings"])
