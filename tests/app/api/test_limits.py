"""Callers that stall, on real sockets."""

import asyncio
import json
import resource
import socket
import time
from contextlib import ExitStack

import pytest

from app.api.limits import Capacity, Reservation
from app.formats.examples import LAB_PANEL
from models.errors import UnavailableError

MB = 2**20
NO_RECORDS = b'{"records":[]}'


@pytest.fixture
def call(api):
    """Opens a connection to the shared server, sends these bytes, and leaves it open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))

    def call(sent):
        caller = callers.enter_context(socket.socket())
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        caller.settimeout(30)
        caller.connect((api.base_url.host, api.base_url.port))
        caller.sendall(sent)
        return caller

    with ExitStack() as callers:
        yield call


def head(api, path, length):
    return (
        f"POST {path} HTTP/1.1\r\nHost: here\r\nContent-Type: application/json\r\n"
        f"Authorization: {api.headers['authorization']}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def large(api):
    return api.post("/predict/survival/batch", content=NO_RECORDS.ljust(MB))


@pytest.mark.parametrize("path", ["/predict/survival", "/wards/board", None])
def test_a_thousand_stalled_callers_hold_up_neither_others_nor_a_slow_one(api, call, path):
    body = json.dumps({"records": [LAB_PANEL]}).encode()
    slow = call(head(api, "/wards/board", len(body)) + body[:10])
    for _ in range(1_100):
        call(head(api, path, 100) + b"{" if path else b"POST /predict/surv")

    assert api.get("/health/live").status_code == 200
    assert api.post("/predict/survival", json=LAB_PANEL).status_code == 200
    assert api.get("/models").status_code == 200
    slow.sendall(body[10:])
    assert slow.recv(12) == b"HTTP/1.1 200"


def test_a_declared_size_takes_no_room(api, call):
    for _ in range(8):
        call(head(api, "/predict/survival/batch", 32 * MB) + b"{")

    assert large(api).status_code == 200


def test_the_largest_stalled_body_gives_way_and_a_slow_small_one_does_not(api, call):
    slow = call(head(api, "/predict/survival/batch", MB) + NO_RECORDS.ljust(MB // 2))
    stalled = [
        call(head(api, "/predict/survival/batch", 32 * MB) + b" " * (32 * MB - short))
        for short in (1, MB // 4, MB // 4, MB // 4)
    ]
    time.sleep(1.2)

    assert large(api).status_code == 200
    assert stalled[0].recv(12) == b"HTTP/1.1 408"
    slow.sendall(b" " * (MB // 2))
    assert slow.recv(12) == b"HTTP/1.1 200"


def test_endless_headers_are_refused(call):
    caller = call(b"GET /health/live HTTP/1.1\r\nX: ".ljust(MB + 1, b"x"))

    assert caller.recv(12) == b"HTTP/1.1 431"


def test_a_request_holds_a_slot_except_while_it_waits_for_its_caller():
    capacity = Capacity(requests=1)

    async def admit_another(*_):
        with Reservation(capacity, "/", None, None):
            return {}

    with Reservation(capacity, "/", admit_another, admit_another) as first:
        asyncio.run(first.receive())
        asyncio.run(first.send({}))
        with pytest.raises(UnavailableError, match="too many requests"):
            asyncio.run(admit_another())

    assert capacity.requests == 1


def test_bodies_that_arrive_quickly_are_refused_past_the_limit_on_bytes():
    capacity = Capacity(free_bytes=MB)

    async def receive():
        return {"body": b" " * MB}

    with Reservation(capacity, "/", receive, None) as first:
        asyncio.run(first.receive())
        with Reservation(capacity, "/", receive, None) as second, pytest.raises(UnavailableError):
            asyncio.run(second.receive())

    assert capacity.free_bytes == MB
