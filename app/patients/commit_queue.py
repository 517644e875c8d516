"""Group commit: the messages that arrive while one group is being prepared are the next group.

Two threads take turns. One prepares a group while the other waits for the disk, so the groups that
run at once must be of different encounters, and each encounter's messages keep their order.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress

from app.patients.rescoring import Submission
from models.errors import UnavailableError

_MIN_HALF, _MAX_GROUP = 12, 128
_MAX_WAITING = 25_000

# Stores a group. It calls its second argument once only the database has work left to do.
Commit = Callable[[list[Submission], Callable[[], None]], None]
_Waiting = tuple[Submission, asyncio.Future[None]]


class CommitQueue:
    """Submissions that await a commit, and the threads that make it."""

    def __init__(self, commit: Commit) -> None:
        self._commit = commit
        self._waiting = deque[_Waiting]()
        # The `subject` of each submission that is being stored.
        self._running: set[object] = set()
        self._changed, self._turn = threading.Condition(), threading.Lock()
        self._announced = False
        for _ in range(2):
            threading.Thread(target=self._work, daemon=True).start()

    async def submit(self, submissions: list[Submission]) -> None:
        """Returns once each is on disk or has its error."""
        if len(self._waiting) + len(submissions) > _MAX_WAITING:
            raise UnavailableError("too many records are waiting to be stored; try again shortly")
        loop = asyncio.get_running_loop()
        futures: list[asyncio.Future[None]] = [loop.create_future() for _ in submissions]
        self._waiting += zip(submissions, futures, strict=True)
        if not self._announced:
            # Once the loop has read the other requests of this turn.
            self._announced = True
            loop.call_soon(self._announce)
        await (futures[0] if len(futures) == 1 else asyncio.gather(*futures))

    def _announce(self) -> None:
        with self._changed:
            self._announced = False
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with ExitStack() as turn:
                turn.enter_context(self._turn)
                with self._changed:
                    group = self._changed.wait_for(self._take)
                    subjects = {submission.subject for submission, _ in group}
                    self._running |= subjects
                try:
                    self._commit([submission for submission, _ in group], turn.close)
                except UnavailableError as error:
                    # The database is down, so fail the queued messages too.
                    with self._changed:
                        group += [self._waiting.popleft() for _ in range(len(self._waiting))]
                    for submission, _ in group:
                        submission.error = error
            # The loop may have closed meanwhile.
            with suppress(RuntimeError):
                group[0][1].get_loop().call_soon_threadsafe(_wake, group)
            with self._changed:
                self._running -= subjects
                self._changed.notify()

    def _take(self) -> list[_Waiting]:
        # Half of a crowd, or callers who await their replies would all move as one group.
        waiting = len(self._waiting)
        size = waiting if self._running or waiting < 2 * _MIN_HALF else waiting // 2
        first = [self._waiting.popleft() for _ in range(min(size, _MAX_GROUP))]
        held = [entry for entry in first if entry[0].subject in self._running]
        self._waiting.extendleft(reversed(held))
        return [entry for entry in first if entry[0].subject not in self._running]


def _wake(group: list[_Waiting]) -> None:
    for _, future in group:
        if not future.done():
            future.set_result(None)
