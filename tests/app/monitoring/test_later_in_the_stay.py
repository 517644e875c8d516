"""Stays past their first 48 hours, through a real server on both databases."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.records import record, result
from tests.retraining import ended, retrain

COUNT = 80
ADMITTED = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=201)
DIED = np.arange(COUNT) % 3 == 0


def at(hour):
    return (ADMITTED + timedelta(hours=hour)).isoformat()


def risks_at(client, hour):
    records = [
        record(
            result("heart_rate", 60 + number + int(hour % 17), time=at(hour)),
            encounter_id=f"e{number}",
            admitted_at=at(0),
            ward="4W",
        )
        for number in range(COUNT)
    ]
    replies = client.post("/predict/survival/batch", json={"records": records}).json()["results"]
    return np.array([reply["mortality_risk"] for reply in replies])


@pytest.fixture(scope="module")
def ward(new_installation):
    """A client, the risks by hour, and the board before the outcomes were posted."""
    with new_installation() as installation:
        client = installation.serve().client
        risks = {hour: risks_at(client, hour) for hour in (1, 40, 50, 90, 100, 160)}
        board = client.post("/wards/board", json={"ward": "4W"}).raise_for_status().json()
        for number, died in enumerate(DIED.tolist()):
            outcome = {
                "encounter_id": f"e{number}",
                "died_at" if died else "discharged_at": at(166),
            }
            client.post("/outcomes", json=outcome).raise_for_status()
        risks_at(client, 200)
        yield client, risks, board


def test_each_later_span_is_judged_by_its_first_answer_from_before_the_outcome(ward):
    client, risks, _ = ward
    report = client.get("/admin/monitoring").json()["survival"]
    spans = report["by_time_in_stay"]
    assert [(s["from_hours"], s["to_hours"], s["encounters"]) for s in spans] == [
        (48, 96, COUNT),
        (96, 168, COUNT),
    ]
    for row, hour in zip([*report["performance"], *spans], (40, 50, 100), strict=True):
        assert row["brier"] == pytest.approx(np.mean((risks[hour] - DIED) ** 2))


def test_a_board_says_once_that_its_patients_are_past_what_the_model_learnt(ward):
    board = ward[2]
    assert ["first 48 hours" in warning for warning in board["warnings"]] == [True]
    assert len(board["patients"]) == COUNT
    assert "first 48 hours" not in str(board["patients"])


def test_recorded_encounters_are_learnt_from_over_whole_stays(ward):
    client, options = ward[0], {"whole_stays": True, "trees": 10}
    job = ended(client, retrain(client, "recorded", options=options))
    assert job["error"] is None
    span = client.get("/models/survival/2").json()["learnt_from"]
    assert 100 < span["until_hours"] <= 164
