"""The deadline on stalled connections, made short by sweeping them from the test."""

import asyncio
import resource
import socket
from contextlib import ExitStack, asynccontextmanager

import httpx
import pytest
from fastapi import Request, Response
from uvicorn import Config
from uvicorn.server import ServerState

from app.api.connections import HttpConnection

HEAD = b"POST /%s HTTP/1.1\r\nHost: here\r\nContent-Length: %d\r\n\r\n"
LARGE_REPLY = 16 * 2**20


async def application(scope, receive, send):
    if await Request(scope, receive).body() == b"slow":
        await asyncio.sleep(0.6)
    await Response(bytes(LARGE_REPLY if scope["path"] == "/large" else 0))(scope, receive, send)


@asynccontextmanager
async def connected():
    config, state = Config(application, log_config=None, ws="none"), ServerState()
    near, far = socket.socketpair()
    loop = asyncio.get_running_loop()
    await loop.connect_accepted_socket(lambda: HttpConnection(config, state, {}), far)
    reader, writer = await asyncio.open_connection(sock=near)
    yield reader, writer
    writer.close()
    await asyncio.sleep(0.05)


async def sweep(times):
    for _ in range(times):
        await asyncio.sleep(0.05)
        HttpConnection.drop_stalled(0.3)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"", b"408"),
        (b"POST / HTTP/1.1\r\nHo", b"408"),
        (HEAD % (b"", 9) + b"{", b"408"),
        (HEAD % (b"", 0) + b"POST / HT", b"200"),
        (HEAD % (b"large", 0), b"200"),
        (HEAD % (b"large", 0) * 3, b"200"),
    ],
    ids=["nothing", "header", "body", "second header", "unread reply", "pipelined"],
)
def test_a_stalled_connection_is_closed(sent, status):
    async def stall():
        async with connected() as (reader, writer):
            writer.write(sent)
            await sweep(12)
            return await asyncio.wait_for(reader.read(), 2)

    received = asyncio.run(stall())

    assert received.split()[1] == status
    assert len(received) < LARGE_REPLY


def test_a_slow_sender_a_slow_answer_and_a_slow_reader_are_waited_for():
    async def dawdle():
        async with connected() as (reader, writer):
            for piece in (HEAD % (b"large", 4), b"s", b"l", b"o", b"w"):
                writer.write(piece)
                await sweep(3)
            await sweep(10)
            await reader.readuntil(b"\r\n\r\n")
            for _ in range(4):
                await reader.readexactly(LARGE_REPLY // 4)
                await sweep(3)

    asyncio.run(dawdle())


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_with_few_files_to_open_the_longest_silent_connections_make_way(installation):
    process = installation.start("serve", "--port", 0, "--no-worker")
    resource.prlimit(process.popen.pid, resource.RLIMIT_NOFILE, (256, 256))
    url = httpx.URL(process.await_output(r"listening on (http://\S+),")[1])

    def live():
        return httpx.get(url.join("/health/live"), timeout=120, trust_env=False).status_code

    assert live() == 200
    with ExitStack() as stack:
        silent = []
        for _ in range(6):
            silent += [
                stack.enter_context(socket.create_connection((url.host, url.port)))
                for _ in range(50)
            ]
            assert live() == 200

        assert silent[0].recv(12) == b"HTTP/1.1 503"
