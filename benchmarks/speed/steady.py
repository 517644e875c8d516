"""Small requests while other things go on: `python -m benchmarks.speed.steady [MINUTES]`."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from app.api.limits import MAX_BODY_BYTES
from app.formats.native import MAX_RECORDS
from benchmarks.data import open_data
from benchmarks.speed import bodies
from benchmarks.speed.load import KEY, Server, Workload, wardcast
from models.serialization import Json

SECONDS, SOAK_MINUTES = 10, 10


def admin(server: Server, method: str, path: str, **request: object) -> Json:
    headers = {"Authorization": f"Bearer {KEY}"}
    response = server.client.request(method, server.url + path, headers=headers, **request)  # type: ignore[arg-type]
    reply: Json = response.raise_for_status().json()
    return reply


@contextmanager
def repeatedly(work: Callable[[], object], pause: float = 0) -> Iterator[None]:
    stop = Event()

    def repeat() -> None:
        while not stop.wait(pause):
            work()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeating.result()


def largest_batch() -> Workload:
    stays = bodies.whole_stays()
    size = len(bodies.as_batch("survival", stays, len(stays)).bodies[0]) / len(stays)
    return bodies.as_batch("survival", stays, min(int(0.99 * MAX_BODY_BYTES / size), MAX_RECORDS))


def start_training(server: Server) -> str:
    folder = open_data() / "physionet2012"
    files = [("file", (folder / name).read_bytes()) for name in ("set-a.tar.gz", "Outcomes-a.txt")]
    dataset = admin(server, "POST", "/admin/datasets", files=files)["id"]
    body = {"task": "survival", "dataset": dataset, "activate": "never"}
    return f"/admin/jobs/{admin(server, 'POST', '/admin/retrain', json=body)['id']}"


def await_status(server: Server, job: str, status: str) -> None:
    while (state := admin(server, "GET", job))["status"] != status:
        if state["error"]:
            sys.exit(state["error"])
        time.sleep(0.2)


def interference(server: Server, small: Workload) -> None:
    def row(name: str) -> None:
        load = server.checked_load(small, 8, SECONDS)
        print(f"| {name} | {load.rate:,.0f} | {load.p99:.1f} |", flush=True)

    print("| at 8 connections, beside | requests a second | p99, ms |\n|---|---|---|")
    row("nothing")
    batch = largest_batch()
    with repeatedly(lambda: server.post(batch).raise_for_status()):
        row(f"batches of {len(batch.bodies[0]) / 2**20:.0f} MB")
    job = start_training(server)
    await_status(server, job, "running")
    time.sleep(5)
    row("training")
    await_status(server, job, "succeeded")


def soak(server: Server, minutes: int) -> None:
    panels, stays = bodies.panels(), bodies.whole_stays()
    mix = [
        bodies.as_json("survival", panels),
        bodies.as_json("acuity", panels, "?explain=true"),
        bodies.as_encounters("survival", panels),
        bodies.as_fhir("acuity", stays),
        bodies.as_hl7("survival", panels),
    ]
    batch, versions = bodies.as_batch("survival", panels, 1000), cycle((2, 1))

    def switch() -> None:
        admin(server, "POST", f"/admin/models/survival/{next(versions)}/activate")

    print("\n| minute | requests | failed | API process, MB |\n|---|---|---|---|")
    with ExitStack() as stack, ThreadPoolExecutor(len(mix)) as pool:
        stack.enter_context(repeatedly(switch, pause=5))
        stack.enter_context(repeatedly(lambda: server.post(batch).raise_for_status(), pause=2))
        for minute in range(1, minutes + 1):
            loads = list(pool.map(lambda workload: server.load(workload, 4, 60), mix))
            requests, failed = (
                sum(load.requests for load in loads),
                sum(load.failed for load in loads),
            )
            memory = server.megabytes(with_children=False)
            print(f"| {minute} | {requests:,} | {failed} | {memory:.0f} |", flush=True)


def main() -> None:
    small = bodies.as_json("survival", bodies.panels())
    with TemporaryDirectory() as scratch, wardcast(Path(scratch), small, worker=True) as server:
        interference(server, small)
        soak(server, int(sys.argv[1]) if sys.argv[1:] else SOAK_MINUTES)


if __name__ == "__main__":
    main()
