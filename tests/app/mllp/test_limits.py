"""The listener's limits, made small enough to reach in a test."""

import asyncio
import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import uvloop

from app.formats.hl7v2.ack import acknowledge
from app.formats.hl7v2.envelope import read_header
from app.mllp.connection import MllpLimits
from app.mllp.listener import MllpListener
from app.mllp.settings import MllpSettings
from tests.installation import eventually
from tests.mllp import connect, framed, is_closed, potassium, read_acks, send

MESSAGE = potassium("P", "V")


async def accept_if_whole(body, size):
    await asyncio.sleep(0.3 if b"SLOW" in body else 0)
    return acknowledge(read_header(body), "AA" if size == len(body) else "AR")


@contextmanager
def listening(limits):
    stop, bound = threading.Event(), socket.create_server(("127.0.0.1", 0))

    async def serve():
        async with MllpListener(accept_if_whole, MllpSettings(), limits).serving(bound):
            await asyncio.to_thread(stop.wait)

    thread = threading.Thread(target=uvloop.run, args=(serve(),))
    port = bound.getsockname()[1]
    thread.start()
    try:
        yield port
    finally:
        stop.set()
        thread.join()


def test_a_frame_that_trickles_is_dropped_and_an_idle_connection_is_not():
    with listening(MllpLimits(seconds=0.3)) as port, connect(port) as idle, connect(port) as slow:
        idle.sendall(framed(MESSAGE))
        read_acks(idle, 1)

        with pytest.raises(ConnectionError):  # noqa: PT012
            for byte in framed(MESSAGE):
                slow.sendall(bytes([byte]))
                time.sleep(0.02)

        idle.sendall(framed(MESSAGE))
        assert read_acks(idle, 1)[0]["MSA.F1"] == "AA"


def test_a_sender_that_never_reads_its_acks_is_dropped():
    # Its name comes back in each ACK, and fills the buffers sooner.
    frames = framed(MESSAGE.replace("|LAB|", f"|{'L' * 3000}|")) * 100

    with listening(MllpLimits(seconds=0.3)) as port, connect(port) as deaf:
        with pytest.raises(ConnectionError):
            any(deaf.sendall(frames) for _ in range(1000))

        assert send(port, MESSAGE) == ["AA"]


def test_a_connection_past_the_limit_is_closed_until_another_ends():
    with listening(MllpLimits(connections=1)) as port:
        with connect(port) as first, connect(port) as second:
            assert is_closed(second)
            first.shutdown(socket.SHUT_WR)
            assert is_closed(first)
        time.sleep(0.1)

        assert send(port, MESSAGE) == ["AA"]


def test_large_frames_share_a_budget_that_small_ones_do_not_need():
    limits, large = MllpLimits(free_bytes=500_000), framed(MESSAGE + "NTE|1||" + "x" * 400_000)

    with listening(limits) as port, connect(port) as other:
        with connect(port) as holder:
            holder.sendall(large[:-2])
            eventually(lambda: limits.free_bytes < 100_000, 5)
            other.sendall(large + framed(MESSAGE))
            assert [ack["MSA.F1"] for ack in read_acks(other, 2)] == ["AR", "AA"]

        eventually(lambda: limits.free_bytes == 500_000, 5)
        other.sendall(large)
        assert read_acks(other, 1)[0]["MSA.F1"] == "AA"


def test_stopping_lets_a_message_get_its_ack_and_does_not_wait_for_the_idle():
    with ExitStack() as connections:
        with listening(MllpLimits()) as port:
            idle, busy = (connections.enter_context(connect(port)) for _ in range(2))
            busy.sendall(framed(MESSAGE + "NTE|1||SLOW"))
            time.sleep(0.15)
            began = time.monotonic()

        assert time.monotonic() - began < 5
        assert read_acks(busy, 1)[0]["MSA.F1"] == "AA"
        assert is_closed(busy)
        assert is_closed(idle)


def test_a_frame_inside_an_http_request_is_not_read():
    with listening(MllpLimits()) as port, connect(port) as browser:
        browser.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + framed(MESSAGE))

        assert is_closed(browser)
