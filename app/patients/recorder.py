"""Queues the messages that join encounters, and stores them with group commit.

One commit takes all that arrived during the last, so a busy feed does not pay for a disk write
with each message. No reply is sent before its group is committed.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Sequence
from math import nan

from app.patients.group import GroupCommit
from app.patients.rescoring import Submission
from app.patients.timelines import TimelineCache
from app.serving.model_cache import ModelCache
from app.serving.predictor import Answer, PredictionContext
from app.store.audit import AuditAction
from app.store.credentials.callers import Caller
from app.store.database import Database
from models.errors import UnavailableError, WardcastError
from models.inference import Model
from models.record import PatientRecord
from models.record.registration import Registration, StayEvent
from models.record.stay import StayState

_MAX_GROUP = 128
_MAX_WAITING = 25_000
# How long a message is tried again while other processes keep changing its encounter.
_RETRY_SECONDS = 5


class Recorder:
    """Hands the waiting messages to one thread, a group at a time."""

    def __init__(
        self,
        database: Database,
        model_cache: ModelCache,
        count_traffic: Callable[[Model, Collection[Answer]], None],
    ) -> None:
        self._database, self._model_cache = database, model_cache
        self._count_traffic = count_traffic
        self.timelines = TimelineCache()
        self._waiting: list[tuple[Submission, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def answer(
        self, context: PredictionContext, records: Sequence[PatientRecord], caller: Caller
    ) -> list[Answer]:
        """Store the records, and answer each from its whole encounter."""
        submissions = [Submission(record, caller, context) for record in records]
        await self._submit(submissions)
        return list(map(_answer_of, submissions))

    async def record(self, records: Sequence[PatientRecord], caller: Caller) -> None:
        """Store the records of a feed's message. The first refusal is raised."""
        submissions = [Submission(record, caller) for record in records]
        await self._submit(submissions)
        for submission in submissions:
            if submission.error:
                raise submission.error
            for model, answer in submission.answers:
                self._count_traffic(model, [answer])

    async def add_events(
        self, id: str, events: Sequence[StayEvent], caller: Caller, action: AuditAction
    ) -> StayState:
        """Add what a person says of a stored encounter, and return its facts afterwards."""
        about = Registration(events=tuple(events))
        record = PatientRecord(nan, None, nan, (), (), (), (), encounter_id=id, registration=about)
        submission = Submission(record, caller, is_outcome=True, action=action)
        await self._submit([submission])
        if submission.error:
            raise submission.error
        assert submission.state
        return submission.state

    async def _submit(self, submissions: list[Submission]) -> None:
        if len(self._waiting) + len(submissions) > _MAX_WAITING:
            raise UnavailableError("too many records are waiting to be stored; try again shortly")
        loop = asyncio.get_running_loop()
        futures: list[asyncio.Future[None]] = [loop.create_future() for _ in submissions]
        self._waiting += zip(submissions, futures, strict=True)
        if self._writer is None:
            self._writer = loop.create_task(self._write())
        await (futures[0] if len(futures) == 1 else asyncio.gather(*futures))

    async def _write(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:_MAX_GROUP], self._waiting[_MAX_GROUP:]
            try:
                await asyncio.to_thread(self._commit, [submission for submission, _ in group])
            except UnavailableError as error:
                # The database is down, so fail the queued messages too.
                group, self._waiting = group + self._waiting, []
                for future in (future for _, future in group if not future.done()):
                    future.set_exception(error)
            for future in (future for _, future in group if not future.done()):
                future.set_result(None)
        self._writer = None

    def _commit(self, group: list[Submission]) -> None:
        deadline = time.monotonic() + _RETRY_SECONDS
        try:
            while group and time.monotonic() < deadline:
                models, now = self._model_cache.current, time.time()
                group = GroupCommit(self._database, self.timelines, models, now).run(group)
        except UnavailableError:
            raise
        except Exception as error:
            if len(group) == 1:
                group[0].error = error
            else:
                # Halve the group until the failure is one message's own.
                self._commit(group[: len(group) // 2])
                self._commit(group[len(group) // 2 :])
            return
        for submission in group:
            submission.error = UnavailableError("the encounter is busy; try again shortly")


def _answer_of(submission: Submission) -> Answer:
    if isinstance(submission.error, WardcastError):
        return Answer(submission.error)
    if submission.error:
        raise submission.error
    return submission.answers[0][1]
