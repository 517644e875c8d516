"""What an ACK promises, when a process is killed or the database is away."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hl7.client import MLLPClient

from tests.installation import Installation, eventually
from tests.mllp import code_of, mllp_port, potassium, send
from tests.postgres import Cluster

SENDERS, RESULTS = 4, 40


def test_a_kill_loses_no_acknowledged_message_and_a_resend_doubles_none(new_installation):
    values = [round(3 + number / 100, 2) for number in range(RESULTS)]
    feeds = {
        f"V{sender}": [
            potassium(f"P{sender}", f"V{sender}", value, RESULTS - number)
            for number, value in enumerate(values)
        ]
        for sender in range(SENDERS)
    }
    acknowledged = dict.fromkeys(feeds, 0)

    def send_until_killed(port, visit):
        with suppress(ConnectionError), MLLPClient("127.0.0.1", port) as client:
            for message in feeds[visit]:
                if not (ack := client.send_message(message)):
                    return
                assert code_of(ack) == "AA"
                acknowledged[visit] += 1
                if sum(acknowledged.values()) >= RESULTS:
                    server.process.kill()

    def stored(visit):
        encounter = server.client.get(f"/encounters/{visit}").json()
        results = sorted(float(result["value"]) for result in encounter.get("observations", []))
        return results, len(encounter.get("history", []))

    with new_installation(WARDCAST_MLLP_PORT="0") as installation, ThreadPoolExecutor(4) as pool:
        server = installation.serve("--no-worker")
        list(pool.map(send_until_killed, [mllp_port(server)] * SENDERS, feeds))
        assert RESULTS <= sum(acknowledged.values()) < SENDERS * RESULTS

        server = installation.serve("--no-worker", "--workers", 2)
        for visit, number in acknowledged.items():
            results, answers = stored(visit)
            assert (results[:number], answers) == (values[:number], len(results))
        resent = pool.map(lambda messages: send(mllp_port(server), *messages), feeds.values())

        assert list(resent) == [["AA"] * RESULTS] * SENDERS
        assert [stored(visit) for visit in feeds] == [(values, RESULTS)] * SENDERS
        assert server.process.stop() == 0
        assert "Traceback" not in installation.logs


def test_while_the_database_is_away_every_message_is_invited_again(tmp_path):
    settings = {"WARDCAST_MLLP_PORT": "0", "WARDCAST_ADMIN_KEY": "0123456789abcdef" * 2}
    message = potassium("P1", "V1")

    with Cluster() as cluster:
        settings["WARDCAST_DATABASE_URL"] = cluster.new_database()
        with Installation(tmp_path, **settings) as installation:
            server = installation.serve("--no-worker")
            cluster.stop()

            assert send(mllp_port(server), message, "cannot be kept either") == ["AR", "AR"]
            reply = server.client.post("/messages", content=message)
            assert (reply.status_code, code_of(reply.content)) == (503, "AR")

            cluster.start()
            eventually(lambda: send(mllp_port(server), message) == ["AA"])
            assert server.client.get("/admin/messages").json()["count"] == 0
