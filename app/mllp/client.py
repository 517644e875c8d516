"""Sends messages over MLLP, one at a time."""

import socket

from app.mllp.framing import FrameDecoder, frame

_ACK_SECONDS = 60


class MllpClient:
    """A connection to a listener. Whatever goes wrong with it is an OSError."""

    def __init__(self, host: str, port: int, seconds: float = _ACK_SECONDS) -> None:
        self._socket = socket.create_connection((host, port), seconds)
        self._decoder = FrameDecoder()

    def send(self, message: bytes) -> bytes:
        """The message's ACK."""
        self._socket.sendall(frame(message))
        while chunk := self._socket.recv(4096):
            if acks := list(self._decoder.feed(chunk)):
                return acks[0].body
        raise ConnectionResetError("it closed the connection")

    def close(self) -> None:
        self._socket.close()
