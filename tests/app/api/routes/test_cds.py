import httpx
import pytest
from markdown_it import MarkdownIt

from tests.feeds import (
    GLUCOSE,
    POTASSIUM,
    SODIUM,
    ago,
    bundle,
    call,
    concept,
    condition,
    encounter,
    observation,
    patient,
    resource,
)

SERVICES = SURVIVAL, ACUITY = "/cds-services/wardcast-survival", "/cds-services/wardcast-acuity"


def recent(*arguments, hours=2, **more):
    return observation(*arguments, effectiveDateTime=ago(hours), **more)


NORMAL = recent(SODIUM, 140)


def card(api, service, body):
    (single,) = api.post(service, json=body).raise_for_status().json()["cards"]
    assert len(single["summary"]) < 140
    assert single["source"] == {"label": "Wardcast"}
    return single


def test_discovery_needs_no_key_and_asks_for_what_a_call_must_bring(server):
    services = httpx.get(f"{server.url}/cds-services", trust_env=False).json()["services"]

    assert tuple(f"/cds-services/{service['id']}" for service in services) == SERVICES
    for service in services:
        assert service["hook"] == "patient-view"
        assert service["prefetch"].keys() == {
            "patient",
            "laboratory",
            "vitals",
            "conditions",
            "encounters",
        }
        assert "&category=laboratory&" in service["prefetch"]["laboratory"]
        assert "&category=vital-signs&" in service["prefetch"]["vitals"]
        assert all("{{context.patientId}}" in query for query in service["prefetch"].values())


def test_a_critical_value_is_in_the_summary(api):
    reply = card(api, ACUITY, call(NORMAL, recent(POTASSIUM, 6.9), encounters=encounter()))

    assert reply["summary"].endswith("semi-intensive. Critical: Potassium 6.9 mmol/L (high)")
    assert reply["indicator"] == "critical"
    assert "- Sodium 140 mmol/L" in reply["detail"]


def test_being_later_in_the_stay_than_the_model_learnt_is_said_but_raises_no_indicator(api):
    on_day_10 = encounter(period={"start": ago(230)})
    reply = card(api, SURVIVAL, call(NORMAL, encounters=on_day_10))

    assert "first 48 hours" in reply["detail"]
    assert (reply["indicator"], reply["summary"].startswith("Check")) == ("info", False)


def test_many_critical_values_keep_the_summary_short_and_the_detail_whole(api):
    results = {POTASSIUM: 7, SODIUM: 110, "8867-4": 160, "8480-6": 60, "9279-1": 40, "59408-5": 70}
    observations = [recent(code, None, valueInteger=value) for code, value in results.items()]

    assert card(api, ACUITY, call(*observations))["detail"].count("**Critical:**") == 6


@pytest.mark.parametrize("service", SERVICES)
def test_an_unreadable_glucose_gives_a_warning_card(api, service):
    reply = card(api, service, call(NORMAL, recent(GLUCOSE, None, valueString="HI")))

    assert reply["indicator"] == "warning"
    assert reply["summary"].startswith("Check the warning.")
    assert reply["detail"].startswith("**Warning:** The newest glucose")


def test_a_senders_text_is_not_rendered_as_markdown(api):
    text = "![a](http://x.test) <b>*b*</b>\n# `c` &amp;"

    detail = card(api, ACUITY, call(NORMAL, recent(POTASSIUM, None, valueString=text)))["detail"]

    *_, item = (token for token in MarkdownIt().parse(detail) if token.content.startswith("Code"))
    assert [part.type for part in item.children] == ["text"]
    assert repr(text) in item.children[0].content


@pytest.mark.parametrize(
    "body",
    [
        call(NORMAL, patient=patient(deceasedBoolean=True)),
        call(NORMAL, patient=patient(deceasedDateTime="2026")),
        call(NORMAL, patient=patient(birthDate=ago(9 * 365 * 24)[:4])),
        call(NORMAL, encounters=bundle(encounter(kind="AMB"))),
        call(
            NORMAL,
            encounters=bundle(encounter("stay", status="finished"), encounter("visit", "AMB")),
            context={"encounterId": "visit"},
        ),
        call(recent(hours=49), conditions=bundle(condition())),
        call(recent(hours=-999)),
        call(recent(hours=49), recent(status="cancelled"), recent("8302-2", 170, "cm")),
        call(observations=None, conditions=bundle(condition())),
        call(observations=None, patient=None),
    ],
)
def test_a_patient_whom_the_model_does_not_fit_gets_no_card(api, body):
    assert api.post(ACUITY, json=body).json() == {"cards": []}


@pytest.mark.parametrize("service", SERVICES)
def test_a_recorded_call_that_gets_no_card_is_stored(api, service):
    id, born = f"no-card{service[-6:]}", ago(9 * 365 * 24)[:10]

    def chart_after(**more):
        who = patient(id=id, birthDate=born, **more)
        result = recent(POTASSIUM, 6.9, subject={"reference": f"Patient/{id}"})
        body = call(result, context={"patientId": id}, patient=who, encounters=encounter(id))
        assert api.post(f"{service}?record=true", json=body).json() == {"cards": []}
        return api.get(f"/encounters/{id}").raise_for_status().json()

    alive, dead = chart_after(), chart_after(deceasedDateTime=ago(1))

    assert (alive["status"], alive["observations"][0]["value"]) == ("current", 6.9)
    assert (dead["status"], dead["died"]) == ("discharged", True)


def without(key):
    body = call(NORMAL)
    del body["prefetch"][key]
    return body


FAILED = resource("OperationOutcome", issue=[{"severity": "error", "code": "timeout"}])
PAGED = bundle(NORMAL, type="searchset", link=[{"relation": "next", "url": "Observation?page=2"}])


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (without("patient"), 412),
        (without("observations"), 412),
        (call() | {"prefetch": None}, 412),
        (call(observations=PAGED | {"entry": [{"resource": recent(hours=99)}]}), 412),
        (call(observations=FAILED), 412),
        (call(NORMAL, patient=None), 412),
        (call(NORMAL, context={"patientId": "8"}), 422),
        (call(NORMAL) | {"hook": "order-sign"}, 422),
        (call(NORMAL, patient=patient(birthDate=None)), 422),
        (call(recent(GLUCOSE, 2, "furlongs")), 422),
        (call(recent(hours=60), recent(code=concept("L1", system="lab"))), 422),
        (call(recent(hours=60), observation(effectiveDateTime="today")), 422),
    ],
)
def test_a_failure_is_an_error_and_never_an_empty_list(api, body, status):
    response = api.post(ACUITY, json=body)

    assert (response.status_code, response.json()["status"]) == (status, status)
    assert response.json()["errors"]


@pytest.mark.parametrize(
    ("body", "missing"),
    [
        (without("conditions"), "diagnoses"),
        (without("encounters"), "encounters"),
        (call(NORMAL, conditions=bundle(FAILED)), "diagnoses"),
        (call(observations=PAGED), "results"),
        (
            without("observations") | {"prefetch": {"patient": patient(), "laboratory": NORMAL}},
            "vital signs",
        ),
    ],
)
def test_an_incomplete_prefetch_is_answered_with_a_warning(api, body, missing):
    reply = card(api, ACUITY, body)

    assert reply["indicator"] == "warning"
    assert f"Some {missing} may be missing" in reply["detail"]


def test_a_vendors_own_encounter_class_gets_a_card(api):
    stay = encounter(**{"class": {"system": "urn:oid:1.2.3", "code": "13"}})

    assert (
        card(api, ACUITY, call(recent(POTASSIUM, 6.9), encounters=stay))["indicator"] == "critical"
    )


def test_a_call_may_name_a_patient_who_was_merged_away(api):
    merged = patient(link=[{"type": "replaces", "other": {"reference": "Patient/6"}}])

    assert card(api, ACUITY, call(NORMAL, patient=merged, context={"patientId": "6"}))


def test_feedback_needs_a_key_and_is_counted_without_its_text(api):
    def count():
        series = 'wardcast_card_feedback_total{outcome="overridden",service="wardcast-acuity"} '
        text = api.get("/metrics").text
        assert "Okafor" not in text
        return float(text.partition(series)[2].partition("\n")[0] or 0)

    item = {"card": "1", "outcome": "overridden", "overrideReason": {"userComment": "Ms Okafor"}}
    route, before = f"{ACUITY}/feedback", count()

    assert api.post(route, json={"feedback": [item, item]}).status_code == 200
    assert (
        api.post(route, json={"feedback": [item]}, headers={"Authorization": ""}).status_code == 401
    )
    assert api.post(route, json={"feedback": [item, item | {"outcome": "x"}]}).status_code == 422
    assert count() == before + 2


def test_no_origin_is_allowed_by_default(api):
    response = api.get("/cds-services", headers={"Origin": "https://ehr.example.org"})

    assert response.status_code == 200
    assert "access-control-allow-origin" not in response.headers
