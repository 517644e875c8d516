"""Alerts on their way to real receivers, and the worker's schedules."""

import time

import pytest
from sqlalchemy import MetaData, select, update

from app.settings import Settings, read_environment
from app.store.patients.tables import encounters, messages
from models.errors import WardcastError
from tests.installation import eventually
from tests.receivers import SECRET, Hl7Receiver, WebhookReceiver
from tests.records import patient
from tests.stored import writing

NAME = "Zoë|^~\\&\rOBX|9"


@pytest.fixture
def webhook():
    with WebhookReceiver() as receiver:
        yield receiver


@pytest.fixture
def engine():
    with Hl7Receiver() as receiver:
        yield receiver


def raise_alert(api, id, potassium=6.6, **more):
    sent = patient({"potassium": potassium}, encounter_id=id, **more)
    api.post("/predict/acuity", json=sent).raise_for_status()
    return [alert["id"] for alert in api.get("/alerts", params={"encounter_id": id}).json()]


def deliveries(api, **query):
    return api.get("/admin/deliveries", params=query).json()["deliveries"]


def dbos_tables(installation):
    with writing(installation) as connection:
        schema = MetaData(None if connection.dialect.name == "sqlite" else "dbos")
        schema.reflect(connection, only=["workflow_status", "operation_outputs"])
        return repr([connection.execute(select(one)).all() for one in schema.tables.values()])


def test_with_the_receivers_down_and_the_service_killed_every_alert_arrives_under_one_id(
    webhook, engine, any_installation
):
    any_installation.env |= webhook.settings | engine.settings
    first = any_installation.serve()
    ids = {id for n in range(3) for id in raise_alert(first.client, f"stay-{n}", name="Unseen")}
    eventually(lambda: all(one["error"] for one in deliveries(first.client)))
    ids.update(raise_alert(first.client, "stay-last"))
    first.process.kill()

    webhook.up(any_installation)
    engine.up(any_installation)
    any_installation.work()
    eventually(lambda: len(webhook.received) >= 4 and len(engine.received) >= 4)

    assert len(ids) == 4
    assert {(id, alert["id"]) for id, alert in webhook.received} == {(id, id) for id in ids}
    assert {message["MSH.F10"] for message in engine.received} == ids
    kept = dbos_tables(any_installation) + any_installation.logs
    assert all(id in kept for id in ids)
    assert [word for word in ("stay-", "Unseen", "Potassium", SECRET) if word in kept] == []


def test_only_new_alerts_leave_and_one_that_keeps_failing_is_shown_and_sent_again(
    webhook, engine, installation
):
    trial = installation.serve("--no-worker")
    raise_alert(trial.client, "in the trial")
    trial.process.kill()
    webhook.up(installation)
    engine.up(installation)
    webhook.status, engine.code = 307, "CA"
    # A proxy would be asked for the whole URL, and not for its path.
    proxy = {
        "HTTP_PROXY": f"http://127.0.0.1:{webhook.server_port}",
        "NO_PROXY": "",
        "no_proxy": "",
    }
    installation.env |= webhook.settings | engine.settings | proxy
    api = installation.serve().client
    (id,) = raise_alert(api, "live", name=NAME, ward="4^B", patient_id="7")

    eventually(lambda: len(deliveries(api, status="failing")) == 2)
    eventually(lambda: 'failing_deliveries{destination="hl7"} 1.0' in api.get("/metrics").text)
    assert ["307" in one["error"] or "CA" in one["error"] for one in deliveries(api)] == [True] * 2
    webhook.status = 204
    assert api.post("/admin/deliveries/resend").json() == {"deliveries": 2}
    eventually(lambda: [one["status"] for one in deliveries(api)] == ["delivered", "failing"])
    engine.code = "AA"
    api.post("/admin/deliveries/resend", params={"alert_id": id, "destination": "hl7"})
    eventually(lambda: len(deliveries(api, status="delivered")) == 2)

    assert ({id for id, _ in webhook.received}, set(webhook.paths)) == ({id}, {"/alerts"})
    assert len(set(map(str, engine.received))) == 1
    message = engine.received[0]
    assert (message["PID.F5"], message["PV1.F3.R1.C1"]) == (NAME.replace("\r", " "), "4^B")
    assert (message["PID.F3.R1.C1"], message["PV1.F19.R1.C1"]) == ("7", "live")
    assert message["OBX.F5"] == webhook.received[0][1]["reason"]
    assert "NEWS2" not in str(message), "a potassium alone gives no NEWS2"


def test_a_worker_expires_old_encounters_and_tells_of_an_overdue_patient_past_a_mute_destination(
    webhook, engine, installation
):
    webhook.up(installation)
    engine.listen()
    installation.env |= webhook.settings | engine.settings | {"WARDCAST_ENCOUNTER_DAYS": "3"}
    api = installation.serve("--no-worker").client
    for id, hours in (("quiet", 25), ("old", 100)):
        raise_alert(api, id, potassium=4)
        with writing(installation) as connection:
            then = time.time() - hours * 3600
            aged = update(encounters).where(encounters.c.id == id)
            connection.execute(aged.values(opened=then, updated=then))
            connection.execute(
                update(messages).where(messages.c.encounter == id).values(newest=then)
            )

    installation.work()

    assert eventually(lambda: webhook.received)[0][1]["triggers"] == ["overdue"]
    eventually(lambda: api.get("/encounters/old").status_code == 404)
    raise_alert(api, "ill")
    # The HL7 destination holds its first message for 10 s.
    eventually(lambda: len(webhook.received) == 2, seconds=5)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"WEBHOOK_URL": "http://127.0.0.1/a"}, "WARDCAST_WEBHOOK_SECRET: a webhook needs one"),
        ({"WEBHOOK_SECRET": "whsec_c2hvcnQ="}, "WARDCAST_WEBHOOK_SECRET: a webhook needs one"),
        ({"WEBHOOK_URL": "127.0.0.1/a", "WEBHOOK_SECRET": SECRET}, "URL: it must look like https"),
        ({"HL7_DESTINATION": "127.0.0.1"}, "DESTINATION: it must look like host:port"),
    ],
)
def test_a_destination_that_cannot_work_is_refused_at_the_start(monkeypatch, given, said):
    for name, value in given.items():
        monkeypatch.setenv(f"WARDCAST_{name}", value)

    with pytest.raises(WardcastError, match=said):
        read_environment(Settings)
