import asyncio
import subprocess

import httpx
import pytest
from pydantic import TypeAdapter

from app.api.limits import MAX_BODY_BYTES
from app.formats.examples import EXAMPLES, LAB_PANEL
from app.formats.native import MAX_RECORDS
from app.serving.large_requests import LARGE_BODY
from models.inference import Acuity, Survival
from tests.records import ask, reasons, record, result, used

TASKS = ["survival", "acuity"]


def test_the_printed_curl_line_gives_both_predictions_and_shows_no_key(server):
    line = server.process.await_output(r"(?m)^curl .*$")[0]

    printed = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=True).stdout

    survival, acuity = printed.splitlines()
    TypeAdapter(Survival).validate_json(survival)
    TypeAdapter(Acuity).validate_json(acuity)
    assert server.installation.admin_key not in server.process.output


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_a_reply_is_the_starter_models_and_has_only_documented_fields(api, task, example):
    reply = api.post(f"/predict/{task}?explain=true", json=example).json()

    schema = Survival if task == "survival" else Acuity
    assert TypeAdapter(schema).validate_python(reply) == reply
    assert reply.pop("model")["version"] == 1
    assert reply == ask(task, example, explain=True)


def test_a_refusal_is_a_problem_document_with_each_error(api):
    body = record(result("creatinine", 88), result("sodium", 140), result("ph", 735))

    response = api.post("/predict/survival", json=body)

    assert response.status_code == response.json()["status"] == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert reasons(response.json()["errors"]) == [
        ("observations[0]", "bad_unit"),
        ("observations[2]", "bad_value"),
    ]
    assert api.post("/predict/survival?invalid=skip", json=body).status_code == 200


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff\xfe", b'{"age": NaN}', b"[" * 100_000, b'{"age": 70, "ward": "\\ud800"}'],
    ids=lambda body: repr(body[:20]),
)
def test_a_body_that_is_not_json_is_refused(api, body):
    response = api.post("/predict/acuity", content=body)

    assert (response.status_code, response.json()["errors"][0]["reason"]) == (422, "bad_json")


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("version=1", 200),
        ("version=2", 404),
        (f"version={10**30}", 404),
        ("version=one", 422),
        ("invalid=ignore", 422),
        ("explian=true", 422),
    ],
)
def test_the_query_is_checked(api, query, status):
    assert api.post(f"/predict/survival?{query}", json=LAB_PANEL).status_code == status


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("repeats", [1, LARGE_BODY // 300], ids=["small", "large"])
def test_a_batch_answers_in_order_and_a_bad_record_fails_alone(api, task, repeats):
    records = [LAB_PANEL, {"age": "old"}, None, record(result("K", 99)), record(result("K", 7))]
    responses = [api.post(f"/predict/{task}", json=body) for body in records if body]
    assert [alone.status_code for alone in responses] == [200, 422, 422, 200]
    singly = [alone.json() if alone.is_success else {"error": alone.json()} for alone in responses]

    response = api.post(f"/predict/{task}/batch", json={"records": records * repeats})

    results = response.json()["results"]
    assert len(results) == 5 * repeats
    assert results[-3]["error"]["status"] == 422
    assert results[-5:-3] + results[-2:] == singly


def test_a_large_record_is_refused_as_a_small_one_is(api):
    body = record(*[result("K", 4)] * (LARGE_BODY // 20), result("creatinine", 88))

    response = api.post("/predict/survival", json=body)

    assert reasons(response.json()["errors"]) == [(f"observations[{LARGE_BODY // 20}]", "bad_unit")]


def test_too_many_records_are_refused_with_the_limit(api):
    response = api.post("/predict/survival/batch", json={"records": [{}] * (MAX_RECORDS + 1)})

    assert response.status_code == 422
    assert "10000" in response.json()["detail"]


@pytest.mark.parametrize("chunked", [False, True])
def test_too_large_a_body_is_refused_with_the_limit(api, chunked):
    body = b" " * (MAX_BODY_BYTES + 1)

    response = api.post("/predict/survival", content=iter([body]) if chunked else body)

    assert response.status_code == 413
    assert "32 MB" in response.json()["detail"]


def test_requests_that_are_scored_together_each_get_their_own_answer(server):
    def body(number):
        unusable = [result("mcv", 90, "fL")] * (number % 3)
        return record(*unusable, result("bun", 5 + number, "mg/dL" if number % 7 else None))

    async def all_at_once():
        options = {"base_url": server.url, "headers": server.client.headers, "trust_env": False}
        async with httpx.AsyncClient(**options, timeout=120) as client:
            posts = (client.post("/predict/survival", json=body(number)) for number in range(60))
            return await asyncio.gather(*posts)

    together = asyncio.run(all_at_once())

    assert [reply.status_code for reply in together] == [200 if n % 7 else 422 for n in range(60)]
    for number, response in enumerate(together):
        assert response.json() == server.client.post("/predict/survival", json=body(number)).json()
        if response.is_success:
            assert used(response.json()) == {"bun": 5 + number}
        else:
            assert reasons(response.json()["errors"]) == [
                (f"observations[{number % 3}]", "bad_unit")
            ]
