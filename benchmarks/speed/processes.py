"""Recording with one API process and with two: `python -m benchmarks.speed.processes`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed import bodies
from benchmarks.speed.load import Workload, wardcast
from tests.postgres import Cluster

ROUNDS, SECONDS, CONNECTIONS = 5, 2, 32


def compare(workload: Workload, new_url: Callable[[], str]) -> str:
    """The median rates of one process and of two, which take turns."""
    with ExitStack() as stack:
        servers = []
        for processes in (1, 2):
            folder = Path(stack.enter_context(TemporaryDirectory()))
            server = wardcast(folder, workload, processes=processes, database_url=new_url())
            servers.append(stack.enter_context(server))
            servers[-1].checked_load(workload, CONNECTIONS, 3 * SECONDS)
        rounds = [
            [server.checked_load(workload, CONNECTIONS, SECONDS).rate for server in servers]
            for _ in range(ROUNDS)
        ]
    return " | ".join(f"{median(rates):,.0f}" for rates in zip(*rounds, strict=True))


def main() -> None:
    print("| database | an encounter's messages | 1 process | 2 processes |\n|---|---|---|---|")
    with Cluster(durable=True) as cluster:
        for database, new_url in (("PostgreSQL", cluster.new_database), ("SQLite", str)):
            for name, at_once in (("apart", False), ("four at once", True)):
                workload = bodies.as_encounters("survival", bodies.panels(), at_once)
                print(f"| {database} | {name} | {compare(workload, new_url)} |")


if __name__ == "__main__":
    main()
