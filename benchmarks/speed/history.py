"""What a message and a board cost as a stay grows: `python -m benchmarks.speed.history`."""

import json
import random
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed.load import Server, Workload, wardcast
from models.record import iso
from models.serialization import Json

DAY, TIMED, BEDS = 86_400, 200, 40
# Each vital sign's unit, mean and spread.
VITALS = {
    "heart_rate": ("/min", 88, 12),
    "respiratory_rate": ("/min", 18, 3),
    "systolic_bp": ("mm[Hg]", 120, 14),
    "diastolic_bp": ("mm[Hg]", 68, 9),
    "spo2": ("%", 95, 1),
    "temperature": ("Cel", 37.1, 0.4),
}
# A stay's name: the seconds between its messages, its days so far, and whether it is dated ahead.
STAYS = {
    "hourly, day 2": (3600, 2, False),
    "hourly, day 30": (3600, 30, False),
    "hourly, day 300": (3600, 300, False),
    "hourly and dated in the future, day 30": (3600, 30, True),
    "hourly and dated in the future, day 300": (3600, 300, True),
    "each minute, day 2": (60, 2, False),
    "each minute, with pressure and ACVPU as text, day 2": (60, 2, False),
    "each minute, day 10": (60, 10, False),
}


def vital_signs(id: str, ward: str, start: float, step: float) -> Iterator[Json]:
    draw = random.Random(id)
    for moment in map(iso, count(start, step)):
        observations = [
            {"code": code, "value": round(draw.gauss(mean, sd), 1), "unit": unit, "time": moment}
            for code, (unit, mean, sd) in VITALS.items()
        ]
        if "text" in id:
            high, low = (round(draw.gauss(mean, 12)) for mean in (120, 68))
            observations[2] = {"code": "blood_pressure", "value": f"{high}/{low}", "time": moment}
            observations[3] = {"code": "acvpu", "value": "A", "time": moment}
        yield {"age": 70, "encounter_id": id, "ward": ward, "observations": observations}


def post(server: Server, path: str, document: object) -> float:
    """The milliseconds that the request took."""
    workload, began = Workload(path, [json.dumps(document)], ""), time.perf_counter()
    server.post(workload).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def filled(server: Server, id: str, ward: str, step: int, days: int, ahead: bool) -> Iterator[Json]:
    """Send a stay's messages so far, and return those that follow."""
    start = time.time() + 10 * DAY if ahead else time.time() - days * DAY - TIMED * step
    stay = vital_signs(id, ward, start // 60 * 60, step)
    for _ in range(days):
        post(server, "/predict/acuity/batch", {"records": list(islice(stay, DAY // step))})
    return stay


def main() -> None:
    first = Workload(
        "/predict/acuity", [json.dumps(next(vital_signs("first", "A", 0, 1)))], "level"
    )
    with TemporaryDirectory() as folder:
        with wardcast(Path(folder), first) as server:
            stays = {name: filled(server, name, "A", *stay) for name, stay in STAYS.items()}
            times: dict[str, list[float]] = {name: [] for name in stays}
            for _ in range(TIMED - 1):
                for name, stay in stays.items():
                    times[name].append(post(server, "/predict/acuity", next(stay)))
            beds = [filled(server, f"bed {n}", "B", 60, 2, False) for n in range(BEDS)]
            boards = []
            for _ in range(9):
                post(server, "/predict/acuity/batch", {"records": list(map(next, beds))})
                boards.append(post(server, "/wards/board", {"ward": "B"}))
        with wardcast(Path(folder), first) as server:
            cold = {
                name: post(server, "/predict/acuity", next(stay)) for name, stay in stays.items()
            }
            cold_board = post(server, "/wards/board", {"ward": "B"})

    print("| stay | a message, ms | the first after a restart |\n|---|---|---|")
    for name, each in times.items():
        ratio = median(each) / median(next(iter(times.values())))
        print(f"| {name} | {median(each):.2f} ({ratio:.2f}x) | {cold[name]:.0f} |")
    print(f"| a board of {BEDS} beds, each minute | {median(boards):.0f} | {cold_board:,.0f} |")


if __name__ == "__main__":
    main()
