"""What the monitoring report costs with many stored answers, and what it does to predictions.

python -m benchmarks.outcomes [ENCOUNTERS]

It uses SQLite in a temporary folder, or an empty database at WARDCAST_DATABASE_URL.
"""

import os
import secrets
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import insert

from app.settings import Settings
from app.store.patients.tables import encounters, scores
from app.store.startup import open_database
from tests.installation import Installation
from tests.records import record, result

ANSWERS_EACH = 10


def fill(settings: Settings, count: int) -> None:
    random = np.random.default_rng(0)
    risk = random.beta(1, 6, count).tolist()
    facts = {"age": 70, "updated": time.time(), "admitted_at": 0, "opened": 0}
    stays = [facts | {"id": f"e{n}", "died": bool(random.random() < risk[n])} for n in range(count)]
    score_row = {"task": "survival", "version": 1, "level": 0}
    with closing(open_database(settings)) as database, database.write() as connection:
        connection.execute(insert(encounters), stays)
        for moment in range(0, ANSWERS_EACH * 20_000, 20_000):
            when = score_row | {"known": moment, "as_of": moment}
            rows = [
                when | {"encounter": f"e{n}", "month": f"2026-{n % 12 + 1:02}", "score": risk[n]}
                for n in range(count)
            ]
            connection.execute(insert(scores), rows)


def main(count: int = 50_000) -> None:
    url = os.environ.get("WARDCAST_DATABASE_URL")
    env = {"WARDCAST_ADMIN_KEY": secrets.token_hex(32), "WARDCAST_DATABASE_URL": url or ""}
    with TemporaryDirectory() as folder, Installation(Path(folder), **env) as installation:
        installation.home.mkdir()
        fill(Settings(home=installation.home), count)
        client, body = installation.serve("--no-worker").client, record(result("sodium", 140))

        def latencies(action: object) -> str:
            times, began = [], time.perf_counter()
            with ThreadPoolExecutor(1) as pool:
                running = pool.submit(action)
                while not running.done():
                    times.append(client.post("/predict/survival", json=body).elapsed)
            running.result()
            median, worst = np.quantile(
                [elapsed.total_seconds() * 1000 for elapsed in times], [0.5, 1]
            )
            seconds = time.perf_counter() - began
            return f"{seconds:.1f} s; predictions: median {median:.1f} ms, slowest {worst:.0f} ms"

        print("idle:", latencies(lambda: time.sleep(2)))
        print("report:", latencies(lambda: client.get("/admin/monitoring").raise_for_status()))
        print("erase:", latencies(lambda: client.delete("/admin/encounters/e1").raise_for_status()))
        print(f"{sum(file.stat().st_size for file in installation.home.glob('*.db')) >> 20} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
