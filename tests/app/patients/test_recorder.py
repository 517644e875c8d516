"""Encounters and the code map, through real servers on both databases."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import httpx
import pytest

from tests.installation import Installation
from tests.records import ask, reasons, record, result, used

BLOOD_COUNT = [result("hematocrit", 41, "%", 1), result("wbc", 7, "10*3/uL", 1)]


@pytest.fixture(scope="module")
def ward(new_installation):
    with new_installation() as installation:
        yield installation.serve("--workers", 2, "--no-worker")


def send(server, encounter, *observations, task="acuity", **more):
    body = record(*observations, encounter_id=encounter, **more)
    url, headers = f"{server.url}/predict/{task}", server.client.headers
    return httpx.post(url, json=body, headers=headers, timeout=120, trust_env=False)


def test_a_normal_blood_count_does_not_hide_an_earlier_potassium(ward):
    send(ward, "one", result("potassium", 7.1, hour=0.9))

    assert send(ward, "one", *BLOOD_COUNT).json()["critical"] == ["potassium"]
    assert send(ward, "another", *BLOOD_COUNT).json()["critical"] == []


def test_both_tasks_share_what_either_was_sent(ward):
    refused = send(ward, "shared", result("alp", 900, "U/L", hour=0))

    assert refused.status_code == 422
    assert used(send(ward, "shared", *BLOOD_COUNT, task="survival").json())["alp"] == 900


def test_the_sound_results_of_a_refused_message_are_stored(ward):
    refused = send(ward, "refused", result("K", 7, hour=0), result("creatinine", 88, hour=0))

    assert reasons(refused.json()["errors"]) == [("observations[1]", "bad_unit")]
    assert send(ward, "refused", *BLOOD_COUNT).json()["critical"] == ["potassium"]


def test_messages_that_arrive_at_once_are_all_kept(ward):
    values = {"sodium": 141, "potassium": 4, "heart_rate": 88, "gcs": 15, "ph": 7.4}
    results = [
        result(code, value, hour=hour) for code, value in values.items() for hour in range(6)
    ]

    with ThreadPoolExecutor(10) as pool:
        responses = list(pool.map(lambda item: send(ward, "busy", item, task="survival"), results))

    assert all(response.is_success for response in responses)
    reply = send(ward, "busy", results[0], task="survival").json()
    assert reply["mortality_risk"] == ask("survival", record(*results))["mortality_risk"]


def test_a_mistyped_year_hides_nothing_that_is_stored(ward):
    send(ward, "typo", result("potassium", 7.1, hour=0))

    refused = send(ward, "typo", result("sodium", 140, time="2206-03-01T00:00:00Z"))

    assert reasons(refused.json()["errors"]) == [("observations[0]", "bad_value")]
    assert used(send(ward, "typo", *BLOOD_COUNT).json())["potassium"] == 7.1


def test_a_late_result_for_an_old_draw_loses_nothing_of_it(ward):
    send(ward, "long", result("potassium", 7.1, hour=0), task="survival")
    send(ward, "long", result("mcv", 90, "fL", hour=1000), task="survival")

    reply = send(ward, "long", result("sodium", 140, hour=0), task="survival").json()

    assert used(reply) == {"potassium": 7.1, "sodium": 140}


def test_a_batch_joins_encounters_in_order(ward):
    potassium, count = record(result("K", 7.1, hour=0)), record(*BLOOD_COUNT)
    records = [potassium | {"encounter_id": "b"}, count, count | {"encounter_id": "b"}]

    results = ward.client.post("/predict/acuity/batch", json={"records": records}).json()["results"]

    assert [item["critical"] == ["potassium"] for item in results] == [True, False, True]


def test_another_patient_under_the_same_id_is_a_warning(ward):
    send(ward, "clash", *BLOOD_COUNT, sex="female")

    assert "check its id" in send(ward, "clash", *BLOOD_COUNT, sex="male").json()["warnings"][0]


def test_an_id_that_a_database_cannot_hold_is_refused(ward):
    assert reasons(send(ward, "a\0b", *BLOOD_COUNT).json()["errors"]) == [
        ("encounter_id", "bad_field")
    ]
    assert send(ward, "odd", result("a\0b", "\0"), *BLOOD_COUNT).is_success


def test_local_codes_work_once_they_are_mapped(ward, tmp_path):
    local = [result("KREA", 177), result("NA", 139), result("K", 12), result("HST", 36, "mg/dL")]
    table = "Lab codes\r\nCode;Test;Unit\r\nKREA;creatinine;µmol/L\r\nK;;\r\n;;\r\nHST;urea;\r\n"

    stored = ward.client.put("/admin/code-map", content=table.encode("cp1252"))

    assert stored.json() == ward.client.get("/admin/code-map").json()
    time.sleep(2)  # Every process follows within this time.
    reply = send(ward, None, *local, task="survival").json()
    assert used(reply) == pytest.approx({"creatinine": 2, "sodium": 139, "bun": 16.8}, rel=0.01)
    assert [(entry["code"], entry["reason"]) for entry in reply["ignored"]] == [
        ("K", "not_in_model")
    ]
    (file := tmp_path / "record.json").write_text(json.dumps(record(*local)))
    assert json.loads(ward.installation.run("predict", "survival", file).stdout) == reply
    assert ward.client.put("/admin/code-map", json={"codes": []}).is_success


def test_no_acknowledged_record_is_lost_to_a_kill(any_installation):
    server = any_installation.serve("--no-worker")
    with ThreadPoolExecutor(8) as pool:
        responses = list(
            pool.map(lambda n: send(server, f"e{n}", result("K", 7, hour=0)), range(24))
        )
    server.process.kill()

    server = any_installation.serve("--no-worker")

    assert all(response.is_success for response in responses)
    assert all("potassium" in used(send(server, f"e{n}", *BLOOD_COUNT).json()) for n in range(24))


def test_a_long_stay_gives_the_stateless_answer_in_a_process_that_has_not_seen_it(ward):
    stay = [
        [result("HR", 60 + hour % 53, hour=hour), result("K", 3 + hour % 29 / 10, hour=hour)]
        for hour in range(500)
    ]
    first = {"ward": "4B", "spo2_scale": 2, "diagnoses": [{"code": "J44.9", "system": "icd10"}]}
    records = [record(*results, encounter_id="weeks") for results in stay]
    records[0] |= first
    ward.client.post("/predict/survival/batch", json={"records": records}).raise_for_status()
    late = result("K", 5.55, hour=3)

    fresh = ward.installation.serve("--no-worker")
    replies = [
        send(server, "weeks", *results).json()
        for server in (fresh, ward)
        for results in (stay[-1], [late], stay[3])
    ]

    whole = ward.client.post("/predict/acuity", json=record(*chain(*stay)) | first).json()
    assert [reply | {"ignored": []} for reply in replies] == [whole | {"ignored": []}] * 6
    observations = ward.client.get("/encounters/weeks").json()["observations"]
    assert (len(observations), observations[7]["value"]) == (1000, 5.55)


def test_recording_on_sqlite_makes_no_temporary_file(tmp_path):
    with Installation(tmp_path) as installation:
        client, scratch = installation.serve("--no-worker").client, installation.home / "scratch"
        # SQLite unlinks such a file at once, so only the folder's time shows it.
        before = scratch.stat().st_mtime_ns
        for hour in range(3):
            records = [
                record(result("sodium", 140, hour=hour), encounter_id=str(id)) for id in range(2000)
            ]
            client.post("/predict/acuity/batch", json={"records": records}).raise_for_status()

        assert len(client.get("/encounters/1999").json()["observations"]) == 3
        assert scratch.stat().st_mtime_ns == before
