"""Wardcast and the best model servers, in turn: `python -m benchmarks.speed.peers`.

A shared host's speed can halve within seconds. So all servers stay up and take many short turns,
and each rate is compared with the best peer's in the same round.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.speed import bodies
from benchmarks.speed.load import LoadResult, Workload, wardcast
from benchmarks.speed.peer_servers import Peer, PeerServers

ROUNDS, SECONDS, STARTS = 15, 2, 3
CONNECTIONS = (1, 32)


class MeasuredServer:
    """A server that is kept running, and its loads by number of connections, one for each round."""

    def __init__(self, start: Callable[[], Peer], stack: ExitStack) -> None:
        seconds = []
        # The median passes over the first start, which may compile kernels and make a database.
        for _ in range(STARTS):
            with start()[0] as server:
                seconds.append(server.start_seconds)
        running, self._workload = start()
        self._server, self._start_seconds = stack.enter_context(running), median(seconds)
        self.loads = defaultdict[int, list[LoadResult]](list)

    def take_turn(self, connections: int) -> None:
        load = self._server.checked_load(self._workload, connections, SECONDS)
        self.loads[connections].append(load)

    def rate(self, connections: int) -> float:
        return median(load.rate for load in self.loads[connections])

    def cells(self, peers: list["MeasuredServer"]) -> list[str]:
        cells = []
        for connections, loads in self.loads.items():
            best = max(peers, key=lambda peer: peer.rate(connections)).loads[connections]
            low, ratio, high = quantiles(
                own.rate / other.rate for own, other in zip(loads, best, strict=True)
            )
            cells += [f"{self.rate(connections):,.0f}", f"{ratio:.2f} ({low:.2f}-{high:.2f})"]
            cells.append(f"{median(load.p99 for load in loads):.2f}")
        return [*cells, f"{self._start_seconds:.2f}", f"{self._server.megabytes():.0f}"]


def own_server(folder: Path, workload: Workload) -> Peer:
    folder.mkdir(exist_ok=True)
    return wardcast(folder, workload), workload


def main() -> None:
    panels = bodies.panels()
    ours = {f"Wardcast, {task}": bodies.as_json(task, panels) for task in bodies.EXPECTED}
    ours["Wardcast, survival, recorded"] = bodies.as_encounters("survival", panels)
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = PeerServers(Path(scratch))
        peers: dict[str, Callable[[], Peer]] = {
            "MLServer, batching": partial(servers.mlserver, batching=True),
            "MLServer": partial(servers.mlserver, batching=False),
            "BentoML, batching": servers.bentoml,
        }
        own = {name: partial(own_server, Path(scratch, name), ours[name]) for name in ours}
        starts = own | peers | {"an empty FastAPI route": servers.empty}
        measured = {name: MeasuredServer(start, stack) for name, start in starts.items()}
        for connections in CONNECTIONS:
            for _ in range(ROUNDS):
                for server in measured.values():
                    server.take_turn(connections)

        columns = [
            f"{count} connection{'s' * (count > 1)} | ratio | p99, ms" for count in CONNECTIONS
        ]
        print(f"| server | {' | '.join(columns)} | start, s | memory, MB |")
        print("|---" * 9 + "|")
        for name, server in measured.items():
            print(f"| {name} | {' | '.join(server.cells([measured[peer] for peer in peers]))} |")


if __name__ == "__main__":
    main()
