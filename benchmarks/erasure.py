"""Backup and erasure on SQLite, under a feed of 50 HL7 messages a second.

python -m benchmarks.erasure [MEGABYTES] [ROUNDS]

Each round erases an encounter, backs up, and then does both at once. A message's wait runs from
when it was due until its ACK. The exit status is 1 if a wait is over a second or a trace is left.
"""

import secrets
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from app.store.patients.tables import encounters
from tests.feeds import message, obr, obx, pid, segment
from tests.installation import Installation

RATE, PATIENTS, MESSAGES_A_STAY = 50, 500, 20
# Heart rate, respiratory rate, systolic pressure and saturation, by their LOINC codes.
VITALS = (("8867-4", 80, "/min"), ("9279-1", 16, "/min"), ("8480-6", 120, "mm[Hg]"))
VITALS += (("59408-5", 94, "%"),)


def send(client: httpx.Client, visit: str, number: int) -> None:
    moment = (datetime.now(UTC) - timedelta(hours=1, seconds=-number)).strftime("%Y%m%d%H%M%S%z")
    results = (obx(f"{code}^^LN", usual + number % 5, unit) for code, usual, unit in VITALS)
    stay = segment("PV1", {1: 1, 2: "I", 19: visit})
    body = message(stay, obr(moment), *results, sent_at=moment, person=pid(f"MRN{visit}"))
    ack = client.post("/messages", content=body).text
    assert "MSA|AA" in ack, ack


def fill(file: Path, megabytes: int) -> None:
    """Copy the stay `model` under random ids until the file is large enough."""
    owned = {
        table: "id" if table is encounters else "encounter"
        for table in encounters.metadata.sorted_tables
        if table is encounters or any(key.references(encounters) for key in table.foreign_keys)
    }
    with closing(sqlite3.connect(file, timeout=30)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        while file.stat().st_size < megabytes * 1e6:
            ids = [(secrets.token_hex(6),) for _ in range(500)]
            for table, owner in owned.items():
                rest = ", ".join(name for name in table.c.keys() if name not in ("id", owner))  # noqa: SIM118
                copy = f"SELECT ?, {rest} FROM {table.name} WHERE {owner} = 'model'"
                connection.executemany(f"INSERT INTO {table.name} ({owner}, {rest}) {copy}", ids)
            connection.commit()
    subprocess.run(["sync", file], check=True)


def waits_during(client: httpx.Client, *actions: Callable[[], object]) -> tuple[float, list[float]]:
    """How long the actions took together, and the waits of messages until a second after that."""
    stop, began = threading.Event(), time.monotonic()

    def timed(number: int) -> float:
        send(client, f"V{secrets.randbelow(PATIENTS)}", number)
        return time.monotonic() - (began + number / RATE)

    def feed() -> list[float]:
        with ThreadPoolExecutor(64) as senders:
            sent = []
            for number in count():
                if stop.wait(began + number / RATE - time.monotonic()):
                    break
                sent.append(senders.submit(timed, number))
        return [each.result() for each in sent]

    with ThreadPoolExecutor() as threads:
        feeding = threads.submit(feed)
        try:
            list(threads.map(lambda action: action(), actions))
            seconds = time.monotonic() - began
            time.sleep(1)
        finally:
            stop.set()
    return seconds, feeding.result()


def measure(installation: Installation, megabytes: int, rounds: int) -> bool:
    client, file = installation.serve("--no-worker").client, installation.home / "wardcast.db"
    visits = [f"ERASE{secrets.token_hex(6)}" for _ in range(2 * rounds)]
    for number in range(MESSAGES_A_STAY):
        for visit in ("model", *visits):
            send(client, visit, number)
    fill(file, megabytes)
    print(f"{file.stat().st_size / 1e6:.0f} MB")
    copy, erased = installation.folder / "backup.db", list[str]()

    def erase() -> None:
        erased.append(visits.pop())
        client.delete(f"/admin/encounters/{erased[-1]}").raise_for_status()

    def back_up() -> None:
        installation.run("backup", copy)

    steps = [("feed alone", [lambda: time.sleep(3)])]
    steps += [("erasure", [erase]), ("backup", [back_up]), ("both", [erase, back_up])] * rounds
    slowest, traces = 0.0, 0
    for name, actions in steps:
        seconds, waits = waits_during(client, *actions)
        median, worst = np.quantile(waits, [0.5, 1])
        slowest = max(slowest, worst)
        print(f"{name:10} {seconds:5.1f} s; waits: median {median:.3f} s, longest {worst:.3f} s")
        copy.unlink(missing_ok=True)
        if erase in actions:
            # The record number, since the audit trail keeps the encounter's id.
            search = ["grep", "--quiet", f"MRN{erased[-1]}", file, f"{file}-wal"]
            traces += subprocess.run(search).returncode != 1
    with closing(sqlite3.connect(file)) as connection:
        (integrity,) = connection.execute("PRAGMA integrity_check").fetchone()
    print(f"erasures that left a trace: {traces} of {len(erased)}; integrity_check: {integrity}")
    return slowest <= 1 and not traces and integrity == "ok"


def main(megabytes: int = 500, rounds: int = 4) -> None:
    with TemporaryDirectory() as folder, Installation(Path(folder)) as installation:
        sys.exit(not measure(installation, megabytes, rounds))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
