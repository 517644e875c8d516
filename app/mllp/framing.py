"""MLLP's frames: a start byte, the message, and two end bytes."""

from collections.abc import Iterator
from typing import NamedTuple

START, END = b"\x0b", b"\x1c\r"


def frame(message: bytes) -> bytes:
    return START + message + END


class Frame(NamedTuple):
    """A message as received. If `size` is more than its length, the rest was discarded."""

    body: bytes
    size: int


class FrameDecoder:
    """Finds the frames in a stream, however it is cut up. Bytes between frames are dropped."""

    def __init__(self) -> None:
        self.in_frame = self.saw_stray_text = False
        self._body, self._size = bytearray(), 0
        # The first end byte, if the last chunk stopped there.
        self._held = b""

    @property
    def buffered(self) -> int:
        return len(self._body)

    def truncate(self, length: int) -> None:
        """Keep this much of the open frame, and only count the rest of it."""
        del self._body[length:]

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        """The frames that this chunk completes."""
        chunk, self._held, at = self._held + chunk, b"", 0
        while at < len(chunk):
            if not self.in_frame:
                start = chunk.find(START, at)
                self.saw_stray_text |= b"MSH" in chunk[at : start if start >= 0 else None]
                if start < 0:
                    return
                self.in_frame, at = True, start + 1
            end = chunk.find(END, at)
            if end < 0:
                self._held = END[:1] if chunk.endswith(END[:1], at) else b""
                self._add(chunk[at : len(chunk) - len(self._held)])
                return
            self._add(chunk[at:end])
            at = end + len(END)
            yield self._finish()

    def _add(self, part: bytes) -> None:
        if self._size == len(self._body):
            self._body += part
        self._size += len(part)

    def _finish(self) -> Frame:
        # A sender that gives up on a frame starts another. The first may end inside a number.
        abandoned = self._body.rfind(START + b"MSH") + 1
        found = Frame(bytes(self._body[abandoned:]), self._size - abandoned)
        self.in_frame, self._body, self._size = False, bytearray(), 0
        return found
