"""Several API processes that record on one PostgreSQL."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.installation import Installation, paused
from tests.records import record, result


def test_a_paused_process_holds_up_nobody_and_no_message_is_lost(postgres, tmp_path):
    env = {
        "WARDCAST_DATABASE_URL": postgres.new_database(),
        "WARDCAST_ADMIN_KEY": secrets.token_hex(32),
    }
    minutes, stop = count(), threading.Event()

    def send(server):
        body = record(result("HR", 80, hour=next(minutes) / 60), encounter_id="shared")
        return server.client.post("/predict/acuity", json=body).raise_for_status().elapsed

    def keep_sending(server):
        while not stop.is_set():
            send(server)

    with Installation(tmp_path, **env) as installation, ThreadPoolExecutor(4) as pool:
        busy, other = (installation.serve("--no-worker") for _ in range(2))
        send(busy), send(other)
        senders, waits = [pool.submit(keep_sending, busy) for _ in range(4)], []
        for _ in range(25):
            waits.append(send(other))
            with paused(busy.process.popen.pid):
                waits.append(send(other))
        stop.set()
        for sender in senders:
            sender.result()
        chart = other.client.get("/encounters/shared").json()

    # A lock would be held until PostgreSQL ends the paused process's transaction, seconds later.
    assert max(waits).total_seconds() < 2
    assert len(chart["observations"]) == len(chart["history"]) == next(minutes)
