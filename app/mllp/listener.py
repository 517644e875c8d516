"""Accepts senders on the running event loop, and lets them finish when it stops."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from app.logs import log, log_failure
from app.mllp.connection import MllpConnection, MllpLimits, Receiver
from app.mllp.settings import MllpSettings
from app.patients.feed import SENDER
from app.store.credentials.callers import Caller

# A silent peer is probed after a minute, and given up a minute later. macOS lacks the first name.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}
_WARNING_SECONDS = 10


class MllpListener:
    """Serves a listening socket, which other processes may share."""

    def __init__(
        self, receive: Receiver, settings: MllpSettings, limits: MllpLimits | None = None
    ) -> None:
        self._receive, self._settings, self._limits = receive, settings, limits or MllpLimits()
        self._tls = settings.tls_context()
        self._connections: dict[asyncio.Task[None], MllpConnection] = {}
        self._quiet_until: dict[str, float] = {}

    @asynccontextmanager
    async def serving(self, listening: socket.socket) -> AsyncIterator[None]:
        listening.setblocking(False)
        accepting = asyncio.create_task(self._accept(listening))
        try:
            yield
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            listening.close()
            await self._stop()

    async def _stop(self) -> None:
        for task, connection in self._connections.items():
            connection.is_stopping = True
            if not connection.is_busy:
                task.cancel()
        if self._connections:
            _, late = await asyncio.wait(self._connections, timeout=self._limits.shutdown_seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _accept(self, listening: socket.socket) -> None:
        while True:
            try:
                peer, (sender, *_) = await asyncio.get_running_loop().sock_accept(listening)
            except OSError as error:
                self._warn("a sender", f"could not be accepted: {error.strerror}")
                await asyncio.sleep(0.1)
                continue
            if not self._settings.allows(sender):
                self._warn(sender, "was refused: it is not in WARDCAST_MLLP_SENDERS")
                peer.close()
            elif len(self._connections) >= self._limits.connections:
                self._warn(sender, f"was refused: {self._limits.connections} connections are open")
                peer.close()
            else:
                connection = MllpConnection(sender, self._receive, self._limits)
                task = asyncio.create_task(self._serve(peer, sender, connection))
                self._connections[task] = connection
                task.add_done_callback(self._connections.pop)
            await asyncio.sleep(0)

    async def _serve(self, peer: socket.socket, sender: str, connection: MllpConnection) -> None:
        SENDER.set(Caller(f"{sender} (MLLP)", frozenset({"feed"})))
        writer = None
        try:
            reader, writer = await self._open(peer)
            await connection.serve(reader, writer)
            writer.close()
            await asyncio.wait_for(writer.wait_closed(), self._limits.seconds)
        except TimeoutError:
            self._warn(sender, "was dropped: it did not finish a frame or read its ACKs in time")
        except ssl.SSLError as error:
            self._warn(sender, f"failed in TLS: {getattr(error, 'reason', None)}")
        except OSError:
            # The sender has gone, and will resend whatever it got no ACK for.
            pass
        except Exception as error:
            log_failure("An MLLP connection failed", error)
        finally:
            writer.transport.abort() if writer else peer.close()

    async def _open(self, peer: socket.socket) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                peer.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        transport, protocol = await loop.connect_accepted_socket(
            lambda: asyncio.StreamReaderProtocol(reader),
            peer,
            ssl=self._tls,
            ssl_handshake_timeout=self._limits.seconds if self._tls else None,
        )
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)

    def _warn(self, sender: str, event: str) -> None:
        """Log each kind of event only now and then, since a refused sender tries again at once."""
        if monotonic() >= self._quiet_until.get(event, 0):
            self._quiet_until[event] = monotonic() + _WARNING_SECONDS
            log.warning("MLLP: %s %s", sender, event)
