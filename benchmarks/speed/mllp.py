"""Messages a second over MLLP, beside a bare listener: `python -m benchmarks.speed.mllp [SECONDS]`.

Each sender waits for its ACK before it sends again. The messages are the made-up hospital's.
"""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import uvloop

from app.formats.hl7v2.demo import DemoWriter
from app.mllp.framing import END, frame
from benchmarks.speed.load import BIN, free_port, wardcast_settings
from models.synth.hospital import Hospital, HospitalEvent

CONNECTIONS, HOURS = (1, 32), 1500


def frames(events: Sequence[HospitalEvent], connections: int) -> list[list[bytes]]:
    """Each connection's frames, for patients that no earlier load had. A stay keeps to one."""
    writer, opened = DemoWriter(), time.time() - 3600 * HOURS
    queues: list[list[bytes]] = [[] for _ in range(connections)]
    for event in events:
        message = writer.write(event, opened + 3600 * event.hour)
        queues[event.patient.number % connections].append(frame(message))
    return queues


async def load(port: int, queues: list[list[bytes]], seconds: float) -> tuple[float, float]:
    """The rate, and the median milliseconds to an ACK. It ends when any sender runs out."""
    latencies: list[float] = []
    began = time.perf_counter()
    deadline = began + seconds

    async def send(queue: list[bytes]) -> None:
        nonlocal deadline
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for message in queue:
            if (sent := time.perf_counter()) > deadline:
                break
            writer.write(message)
            if b"\rMSA|AA|" not in (ack := await reader.readuntil(END)):
                sys.exit(f"a message was not accepted: {ack!r}")
            latencies.append(time.perf_counter() - sent)
        deadline = 0
        writer.close()

    await asyncio.gather(*map(send, queues))
    return len(latencies) / (time.perf_counter() - began), 1000 * median(latencies)


@contextmanager
def listening(command: Sequence[object], port: int, env: Mapping[str, str]) -> Iterator[None]:
    argv, env = list(map(str, command)), {**os.environ, **env}
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with (
                    suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def main(seconds: float = 10) -> None:
    events = list(Hospital(0).run_until(HOURS))
    print("| listener | connections | messages a second | median, ms |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        port = free_port()
        env = wardcast_settings(Path(scratch)) | {"WARDCAST_MLLP_PORT": str(port)}
        commands = {
            "Wardcast": [BIN / "wardcast", "serve", "--port", 0, "--no-worker"],
            "python-hl7": [
                sys.executable,
                Path(__file__).parent / "peer_servers/bare_mllp.py",
                port,
            ],
        }
        for name, command in commands.items():
            with listening(command, port, env):
                uvloop.run(load(port, frames(events[:200], 1), 120))
                for connections in CONNECTIONS:
                    rate, latency = uvloop.run(load(port, frames(events, connections), seconds))
                    print(f"| {name} | {connections} | {rate:,.0f} | {latency:.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
