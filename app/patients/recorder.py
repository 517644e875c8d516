"""Queues the messages that join encounters, and stores them with group commit.

One commit takes all that arrived during the last, so a busy feed does not pay for a disk write
with each message. No reply is sent before its group is committed.
"""

import asyncio
import time
from collections.abc import Collection, Sequence
from math import nan
from typing import Protocol

from app.patients.group import GroupCommit, OnCommit
from app.patients.scoring import ScoredRecords
from app.patients.submission import Submission
from app.patients.timelines import TimelineCache
from app.serving.model_cache import ModelCache
from app.serving.predictor import Answer, PredictionContext
from app.settings import Destination
from app.store.audit import AuditAction
from app.store.credentials.callers import Caller
from app.store.database import Database
from models.errors import UnavailableError, WardcastError
from models.inference import Model
from models.record import PatientRecord
from models.record.registration import Registration, StayEvent
from models.record.stay import StayState
from models.tasks import TASKS, Task

_MAX_GROUP = 128
# The turns of the event loop from a finished request to the arrival of the next.
_TURNS = 4
_MAX_WAITING = 25_000
# How often a message is tried while other processes keep changing its encounter.
_MAX_ATTEMPTS = 100


class TrafficSink(Protocol):
    """What counts the answers as live traffic."""

    def has_room(self, task: Task) -> bool: ...

    def add(self, model: Model, answers: Collection[Answer]) -> None: ...


class Recorder:
    """Hands the waiting messages to one thread, a group at a time."""

    def __init__(
        self,
        database: Database,
        model_cache: ModelCache,
        traffic: TrafficSink,
        destinations: Sequence[Destination] = (),
    ) -> None:
        self._database, self._model_cache = database, model_cache
        self._traffic, self._destinations = traffic, destinations
        self.timelines = TimelineCache()
        self._waiting: list[tuple[Submission, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    def preload(self) -> None:
        """Call it once the models are loaded, and before any message comes."""
        with self._database.read() as connection:
            self.timelines.preload(connection, self._model_cache.reader, time.time())

    async def answer(
        self, context: PredictionContext, records: Sequence[PatientRecord], caller: Caller
    ) -> list[Answer]:
        """Store the records, and answer each from its whole encounter."""
        submissions = [Submission(record, caller, context) for record in records]
        await self._submit(submissions)
        return list(map(_answer_of, submissions))

    async def record(self, records: Sequence[PatientRecord], caller: Caller) -> None:
        """Store the records of a feed's message. The first refusal is raised."""
        is_sampled = any(map(self._traffic.has_room, TASKS))
        submissions = [Submission(record, caller, is_sampled=is_sampled) for record in records]
        await self._submit(submissions)
        for submission in submissions:
            if submission.error:
                raise submission.error
            for scored, index in submission.answers:
                answer = scored.answer(index) if is_sampled else Answer(b"")
                self._traffic.add(scored.loaded.model, [answer])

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
        loop = asyncio.get_running_loop()

        def prepare(scored: Sequence[ScoredRecords]) -> None:
            """Have the loop make the replies while the thread waits for the disk, with no GIL."""
            for records in scored:
                loop.call_soon_threadsafe(records.prepare)

        while self._waiting:
            # One that was overtaken twice goes alone, which gives others less time to do so again.
            size = 1 if self._waiting[0][0].attempts > 1 else _MAX_GROUP
            group, self._waiting = dict(self._waiting[:size]), self._waiting[size:]
            try:
                overtaken = await asyncio.to_thread(self._commit, list(group), prepare)
            except UnavailableError as error:
                # The database is down, so fail the queued messages too.
                group, self._waiting, overtaken = group | dict(self._waiting), [], []
                for submission in group:
                    submission.error = error
            self._waiting[:0] = [(submission, group.pop(submission)) for submission in overtaken]
            for future in (future for future in group.values() if not future.done()):
                future.set_result(None)
            await self._let_loop_catch_up()
        self._writer = None

    async def _let_loop_catch_up(self) -> None:
        """Let the loop send the replies and read what has come, with no thread to take its GIL."""
        seen = 0
        while seen < len(self._waiting) < _MAX_GROUP:
            seen = len(self._waiting)
            for _ in range(_TURNS):
                await asyncio.sleep(0)

    def _commit(self, group: list[Submission], on_commit: OnCommit) -> list[Submission]:
        """Store the group, and return those of it that must be tried again."""
        models, now = self._model_cache.current, time.time()
        try:
            commit = GroupCommit(self._database, self.timelines, models, now, self._destinations)
            overtaken = commit.run(group, on_commit)
        except UnavailableError:
            raise
        except Exception as error:
            if half := len(group) // 2:
                # Halve the group until the failure is one message's own.
                return self._commit(group[:half], on_commit) + self._commit(group[half:], on_commit)
            group[0].error = error
            return []
        for submission in overtaken:
            submission.attempts += 1
            submission.error = UnavailableError("the encounter is busy; try again shortly")
        return [submission for submission in overtaken if submission.attempts < _MAX_ATTEMPTS]


def _answer_of(submission: Submission) -> Answer:
    if isinstance(submission.error, WardcastError):
        return Answer(submission.error)
    if submission.error:
        raise submission.error
    scored, index = submission.answers[0]
    return scored.answer(index)
