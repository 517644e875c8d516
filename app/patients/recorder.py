"""Records messages in their encounters. No reply is sent before its message is on disk."""

import time
from collections.abc import Callable, Collection, Sequence
from math import nan

from app.patients.commit_queue import CommitQueue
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

# How long a message is tried again while other processes keep changing its encounter.
_RETRY_SECONDS = 5


class Recorder:
    """Stores records, feeds' messages and outcomes, each failing only by its own fault."""

    def __init__(
        self,
        database: Database,
        model_cache: ModelCache,
        count_traffic: Callable[[Model, Collection[Answer]], None],
    ) -> None:
        self._database, self._model_cache = database, model_cache
        self._count_traffic = count_traffic
        self.timelines = TimelineCache()
        self._queue = CommitQueue(self._commit)

    async def answer(
        self, context: PredictionContext, records: Sequence[PatientRecord], caller: Caller
    ) -> list[Answer]:
        """Store the records, and answer each from its whole encounter."""
        submissions = [Submission(record, caller, context) for record in records]
        await self._queue.submit(submissions)
        return list(map(_answer_of, submissions))

    async def record(self, records: Sequence[PatientRecord], caller: Caller) -> None:
        """Store the records of a feed's message. The first refusal is raised."""
        submissions = [Submission(record, caller) for record in records]
        await self._queue.submit(submissions)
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
        await self._queue.submit([submission])
        if submission.error:
            raise submission.error
        assert submission.state
        return submission.state

    def _commit(self, group: list[Submission], on_prepared: Callable[[], None]) -> None:
        deadline = time.monotonic() + _RETRY_SECONDS
        try:
            while group and time.monotonic() < deadline:
                models, now = self._model_cache.current, time.time()
                attempt = GroupCommit(self._database, self.timelines, models, now)
                group = attempt.run(group, on_prepared)
        except UnavailableError:
            raise
        except Exception as error:
            if len(group) == 1:
                group[0].error = error
            else:
                # Halve the group until the failure is one message's own.
                self._commit(group[: len(group) // 2], on_prepared)
                self._commit(group[len(group) // 2 :], on_prepared)
            return
        for submission in group:
            submission.error = UnavailableError("the encounter is busy; try again shortly")


def _answer_of(submission: Submission) -> Answer:
    if isinstance(submission.error, WardcastError):
        return Answer(submission.error)
    if submission.error:
        raise submission.error
    return submission.answers[0][1]
