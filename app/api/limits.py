"""Limits on the requests in progress and on the size of their bodies.

A caller that stalls must not keep others out. So bytes count as they arrive, not as they are
declared, and a request takes no slot while it waits for its caller.
"""

import asyncio
from collections.abc import Mapping
from time import monotonic

from starlette.types import Message, Receive, Send

from app.errors import SlowCallerError
from app.serving.large_requests import LARGE_BODY
from models.errors import TooLargeError, UnavailableError

MAX_BODY_BYTES = 32 * 2**20
MAX_UPLOAD_BYTES = 512 * 2**20
# These are written to disk as they arrive.
_UPLOADS = ("/admin/datasets", "/admin/models/import")
# A body is slow once it takes longer than this for `LARGE_BODY` bytes.
_SLOW_SECONDS = 1


def has_small_body(headers: Mapping[bytes, bytes]) -> bool:
    size = int(headers.get(b"content-length", 0))
    return size < LARGE_BODY and b"transfer-encoding" not in headers


class Capacity:
    """Free request slots and bytes. Small bodies use no bytes, so large ones cannot block them."""

    def __init__(self, requests: int = 1024, free_bytes: int = 4 * MAX_BODY_BYTES) -> None:
        self.requests, self.free_bytes = requests, free_bytes
        # The requests that hold bytes and await more, each with the means to end its wait.
        self.arriving: dict[Reservation, asyncio.Timeout] = {}

    def take(self, size: int) -> None:
        """Take bytes, if need be from the largest of the slow bodies, which are then refused."""
        while size > self.free_bytes:
            slow = [other for other in self.arriving if other.is_slow]
            if not slow:
                raise UnavailableError("too many large requests are waiting; try again shortly")
            largest = max(slow, key=lambda other: other.reserved)
            self.arriving.pop(largest).reschedule(0)
            largest.release()
        self.free_bytes -= size


class Reservation:
    """One request's share of the capacity, with the `receive` and `send` that keep count of it."""

    def __init__(self, capacity: Capacity, path: str, receive: Receive, send: Send) -> None:
        self._capacity, self._receive, self._send = capacity, receive, send
        self._is_upload = path in _UPLOADS
        self.reserved = self._received = 0
        self._progressed_at = monotonic()

    def __enter__(self) -> "Reservation":
        if self._capacity.requests <= 0:
            raise UnavailableError("too many requests are waiting; try again shortly")
        self._capacity.requests -= 1
        return self

    def __exit__(self, *_: object) -> None:
        self._capacity.requests += 1
        self.release()

    @property
    def is_slow(self) -> bool:
        return monotonic() - self._progressed_at > _SLOW_SECONDS

    def release(self) -> None:
        self._capacity.free_bytes += self.reserved
        self.reserved = 0

    def check_size(self, size: int) -> None:
        limit = MAX_UPLOAD_BYTES if self._is_upload else MAX_BODY_BYTES
        if size > limit:
            raise TooLargeError(f"the request is over the limit of {limit // 2**20} MB")

    async def receive(self) -> Message:
        self._capacity.requests += 1
        try:
            message = await (self._receive_more() if self.reserved else self._receive())
        finally:
            self._capacity.requests -= 1
        self._count(len(message.get("body", b"")))
        return message

    async def send(self, message: Message) -> None:
        self._capacity.requests += 1
        try:
            await self._send(message)
        finally:
            self._capacity.requests -= 1

    async def _receive_more(self) -> Message:
        """The next message, unless another request takes this one's bytes meanwhile."""
        try:
            async with asyncio.timeout(None) as self._capacity.arriving[self]:
                return await self._receive()
        except TimeoutError:
            raise SlowCallerError(
                "the body came too slowly while other large requests were waiting; send it again"
            ) from None
        finally:
            self._capacity.arriving.pop(self, None)

    def _count(self, size: int) -> None:
        if self._received % LARGE_BODY + size >= LARGE_BODY:
            self._progressed_at = monotonic()
        self._received += size
        self.check_size(self._received)
        if self._received >= LARGE_BODY and not self._is_upload:
            self._capacity.take(self._received - self.reserved)
            self.reserved = self._received
