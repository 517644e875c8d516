"""One sender's connection: its messages in order, each answered before the next is read."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from app.formats.hl7v2.ack import Ack
from app.formats.hl7v2.envelope import HEAD_BYTES, read_header
from app.logs import log
from app.mllp.framing import Frame, FrameDecoder, frame
from app.patients.feed import MAX_MESSAGE_BYTES

# Takes a body and its size as sent.
Receiver = Callable[[bytes, int], Awaitable[Ack]]

_HTTP_REQUEST = re.compile(rb"[A-Z]{3,7} /")


@dataclass
class MllpLimits:
    """One process's limits. `free_bytes` falls while large messages are held."""

    connections: int = 256
    free_bytes: int = 8 * MAX_MESSAGE_BYTES
    # To finish a frame or a TLS handshake once begun, and to take an ACK.
    seconds: float = 30
    shutdown_seconds: float = 10


class MllpConnection:
    """Reads frames and writes ACKs. An idle connection has no deadline."""

    def __init__(self, sender: str, receive: Receiver, limits: MllpLimits) -> None:
        self._sender, self._receive, self._limits = sender, receive, limits
        self._decoder = FrameDecoder()
        self._reserved = 0
        # Whether a message awaits its ACK, and whether it is to be the last.
        self.is_busy = self.is_stopping = False

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Return when the sender has finished. Raises TimeoutError if it stalls."""
        try:
            await self._serve(reader, writer)
        finally:
            self._reserve(0)
            if self._decoder.saw_stray_text:
                log.warning(
                    "MLLP: %s sent a message with no frame, which was ignored", self._sender
                )

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        chunk, deadline = await reader.read(HEAD_BYTES), None
        # Any web page can make a browser post a frame to a port on loopback.
        if _HTTP_REQUEST.match(chunk):
            log.warning("MLLP: %s sent HTTP, which belongs on the API's port", self._sender)
            return
        while chunk:
            for number, found in enumerate(self._decoder.feed(chunk)):
                if number:
                    await asyncio.sleep(0)
                await self._answer(found, writer)
                if self.is_stopping:
                    return
                deadline = None
            if not self._reserve(self._decoder.buffered):
                self._decoder.truncate(HEAD_BYTES)
                self._reserve(0)
            if self._decoder.in_frame:
                deadline = deadline or asyncio.get_running_loop().time() + self._limits.seconds
            async with asyncio.timeout_at(deadline):
                chunk = await reader.read(HEAD_BYTES)

    async def _answer(self, found: Frame, writer: asyncio.StreamWriter) -> None:
        # Two systems that acknowledged ACKs would never stop.
        if read_header(found.body).is_ack:
            return
        self.is_busy = True
        ack = await self._receive(*found)
        self.is_busy = False
        if writer.is_closing():
            raise ConnectionResetError
        writer.write(frame(ack.content))
        if writer.transport.get_write_buffer_size():
            await asyncio.wait_for(writer.drain(), self._limits.seconds)

    def _reserve(self, size: int) -> bool:
        """Hold this many bytes, if they are free. Small messages need none, so they always fit."""
        needed = size if size > HEAD_BYTES else 0
        if size > MAX_MESSAGE_BYTES or needed - self._reserved > self._limits.free_bytes:
            return False
        self._limits.free_bytes -= needed - self._reserved
        self._reserved = needed
        return True
