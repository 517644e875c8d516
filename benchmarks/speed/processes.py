"""Recording with one API process and with two: `python -m benchmarks.speed.processes`."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed import bodies
from benchmarks.speed.load import wardcast
from tests.postgres import Cluster

ROUNDS, SECONDS, CONNECTIONS = 3, 3, 32


def rate(url: str, processes: int) -> float:
    workload = bodies.as_encounters("survival", bodies.panels())
    with TemporaryDirectory() as folder:
        with wardcast(Path(folder), workload, processes=processes, database_url=url) as server:
            server.checked_load(workload, CONNECTIONS, SECONDS)
            return server.checked_load(workload, CONNECTIONS, SECONDS).rate


def main() -> None:
    print("| recorded messages a second | 1 process | 2 processes |\n|---|---|---|")
    with Cluster(durable=True) as cluster:
        for name, new_url in (("SQLite", str), ("PostgreSQL", cluster.new_database)):
            rounds = [(rate(new_url(), 1), rate(new_url(), 2)) for _ in range(ROUNDS)]
            one, two = map(median, zip(*rounds, strict=True))
            print(f"| {name} | {one:,.0f} | {two:,.0f} |")


if __name__ == "__main__":
    main()
