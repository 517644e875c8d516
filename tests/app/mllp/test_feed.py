"""A running service's feed, over both transports and on both databases."""

import re
import socket
from contextlib import closing

import pytest

from app.settings import Settings
from app.store.database import Database
from app.store.patients.unread import keep
from tests.installation import eventually
from tests.mllp import (
    admission,
    code_of,
    connect,
    feed_message,
    framed,
    mllp_port,
    new_number,
    parse_ack,
    potassium,
    read_acks,
    send,
)


@pytest.fixture(scope="module")
def feed_server(new_installation):
    with new_installation(WARDCAST_MLLP_PORT="0") as installation:
        yield installation.serve("--no-worker")
        assert not re.search("PLACEHOLDER|Traceback|ERROR", installation.logs)


@pytest.fixture
def api(feed_server):
    feed_server.client.delete("/admin/messages").raise_for_status()
    return feed_server.client


@pytest.fixture
def port(feed_server):
    return mllp_port(feed_server)


@pytest.fixture
def patient():
    return f"P{new_number()}"


@pytest.fixture
def visit():
    return f"V{new_number()}"


def values(api, visit):
    observations = api.get(f"/encounters/{visit}").raise_for_status().json()["observations"]
    return sorted(result["value"] for result in observations if result["value"] is not None)


def metric(api, name):
    return float(re.search(rf"\n{name} (\S+)", api.get("/metrics").text)[1])


def unread(api):
    return api.get("/admin/messages").json()


def test_both_transports_add_to_one_encounter(api, port, patient, visit):
    assert send(port, admission(patient, visit), potassium(patient, visit, 4.1, 60)) == ["AA", "AA"]
    reply = api.post("/messages", content=potassium(patient, visit))

    assert (reply.status_code, code_of(reply.content)) == (200, "AA")
    assert reply.headers["Content-Type"] == "x-application/hl7-v2+er7"
    assert values(api, visit) == [4.1, 6.9]


def test_the_audit_trail_names_the_sender_and_who_read_an_unread_message(api, port, patient, visit):
    assert send(port, admission(patient, visit), potassium("another", visit)) == ["AA", "AE"]
    unread(api)

    trail = api.get("/admin/audit", params={"encounter_id": visit}).json()

    assert [(entry["action"], entry["detail"]) for entry in trail] == [
        ("read", "GET /admin/messages"),
        ("record", None),
    ]
    assert trail[1]["actor"] == "127.0.0.1 (MLLP)"


def test_other_types_and_training_messages_are_accepted_and_not_stored(api, port, patient, visit):
    order = feed_message("ORM^O01", patient, visit).replace("2.5.1", "2.5.1|||NE|NE")
    training = [potassium(patient, visit, mode="T", born=born) for born in ("1955", "never")]

    assert send(port, order, *training) == ["AA"] * 3
    assert api.get(f"/encounters/{visit}").status_code == 404
    assert unread(api)["count"] == 0


def test_joined_frames_are_answered_in_order_and_an_ack_is_not_answered(port, patient, visit):
    ack = feed_message("ACK^R01", patient, None, "MSA|AA|1")
    messages = [admission(patient, visit), "nonsense", potassium(patient, visit)]

    with connect(port) as connection:
        connection.sendall(b"\r\n\0".join(map(framed, [ack, *messages])))
        connection.shutdown(socket.SHUT_WR)
        acks = read_acks(connection, 3)

    assert [ack["MSA.F1"] for ack in acks] == ["AA", "AE", "AA"]
    assert [acks[n]["MSA.F2"] for n in (0, 2)] == [messages[n].split("|")[9] for n in (0, 2)]


def test_an_unreadable_message_is_kept_once_with_its_cause(api, port, patient, visit):
    message = potassium(patient, visit, more=["a broken line"])

    reply = api.post("/messages", content=message)
    assert send(port, message) == ["AE"]

    assert (reply.status_code, parse_ack(reply.content)["ERR.F3"]) == (200, "100")
    listing = unread(api)
    (kept,) = listing["messages"]
    assert listing["by_reason"] == {"bad_message": 1}
    assert (kept["visits"], kept["patients"], kept["location"]) == ([visit], [patient], "line 6")
    path = f"/admin/messages/{kept['id']}"
    assert api.get(path).json()["text"] == message
    assert api.post(f"{path}/replay").json() == {"recorded": 0, "unread": 1}
    assert [api.delete(path).status_code for _ in range(2)] == [204, 404]


def test_a_result_that_comes_before_its_admission_is_recorded_after_it(api, port, patient, visit):
    assert send(port, potassium(patient, None)) == ["AE"]
    assert unread(api)["by_reason"] == {"no_encounter": 1}

    assert send(port, admission(patient, visit)) == ["AA"]

    assert (values(api, visit), unread(api)["count"]) == ([6.9], 0)


def test_it_is_also_recorded_once_a_result_opens_the_encounter(api, port, patient, visit):
    assert send(port, potassium(patient, None), potassium(patient, visit, 4.1, 60)) == ["AE", "AA"]

    assert (values(api, visit), unread(api)["count"]) == ([4.1, 6.9], 0)


def test_a_result_that_comes_before_its_merge_is_recorded_after_it(api, port, patient, visit):
    survivor = f"P{new_number()}"
    assert send(port, admission(patient, visit), potassium(survivor, visit)) == ["AA", "AE"]

    assert send(port, feed_message("ADT^A40", survivor, None, f"MRG|{patient}^^^H^MR")) == ["AA"]

    assert (values(api, visit), unread(api)["count"]) == ([6.9], 0)


@pytest.mark.parametrize("by", ["operator", "sender"])
def test_a_cured_message_leaves_the_list_when_it_is_tried_again(feed_server, api, port, visit, by):
    # Another process kept it, after a failure that is over.
    body, installation = potassium(f"P{visit}", visit).encode(), feed_server.installation
    texts = dict.fromkeys(("sender", "type", "control_id", "location", "reason", "detail"), "")
    url = installation.env.get("WARDCAST_DATABASE_URL")
    settings = Settings(home=installation.home, database_url=url)
    eventually(lambda: metric(api, "wardcast_unread_messages") == 0, 5)
    with closing(Database(settings)) as database, database.write() as connection:
        keep(connection, body, len(body), texts, {})
    eventually(lambda: metric(api, "wardcast_unread_messages") == 1, 5)

    if by == "operator":
        assert api.post("/admin/messages/replay").json() == {"recorded": 1, "unread": 0}
    else:
        assert send(port, body) == ["AA"]

    assert (values(api, visit), unread(api)["count"]) == ([6.9], 0)


def test_each_message_of_a_batch_is_recorded_or_kept_by_itself(api, patient, visit):
    messages = admission(patient, visit), potassium("NOBODY", None), potassium(patient, visit)

    ack = parse_ack(api.post("/messages", content=f"BHS|^~\\&\r{''.join(messages)}BTS|3\r").content)

    assert (ack["MSA.F1"], ack["ERR.F8"][:10]) == ("AE", "message 2:")
    assert values(api, visit) == [6.9]
    assert [kept["patients"] for kept in unread(api)["messages"]] == [["NOBODY"]]


def test_a_large_report_is_read_and_one_past_the_limit_never_is(api, port, patient, visit):
    def with_report(value, megabytes):
        report = f"OBX|2|ED|PDF^Report||^AP^^Base64^{'A' * megabytes * 2**20}||||||F"
        return framed(potassium(patient, visit, value, megabytes, [report]))

    with connect(port) as connection:
        connection.sendall(with_report(4.1, 16) + with_report(6.9, 2))
        assert [ack["MSA.F1"] for ack in read_acks(connection, 2)] == ["AE", "AA"]

    (kept,) = unread(api)["messages"]
    assert (kept["reason"], kept["visits"]) == ("too_large", [visit])
    assert api.post("/admin/messages/replay").json() == {"recorded": 0, "unread": 1}
    assert values(api, visit) == [6.9]


def test_erasing_an_encounter_erases_its_patients_unread_messages(api, port, patient, visit):
    broken = [f"junk|{visit}^x", f"junk|{patient}", f"junk|{visit}0"]
    assert send(port, admission(patient, visit), *broken) == ["AA", "AE", "AE", "AE"]

    api.delete(f"/admin/encounters/{visit}").raise_for_status()

    (kept,) = unread(api)["messages"]
    assert api.get(f"/admin/messages/{kept['id']}").json()["text"] == broken[2]


def test_a_visit_that_has_only_unread_messages_can_be_erased(api, port, patient, visit):
    assert send(port, potassium(patient, visit, more=["a broken line"])) == ["AE"]

    statuses = [api.delete(f"/admin/encounters/{id}").status_code for id in ("1", visit, visit)]

    assert (statuses, unread(api)["count"]) == ([404, 204, 404], 0)


def test_acks_are_counted_by_code_and_unread_messages_in_all(api, port):
    before = metric(api, 'wardcast_acks_total{code="AE"}')

    send(port, "one", "one", "two")

    assert metric(api, 'wardcast_acks_total{code="AE"}') == before + 3
    eventually(lambda: metric(api, "wardcast_unread_messages") == 2, 5)
