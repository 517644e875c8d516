"""A record on its way into an encounter."""

from dataclasses import dataclass, field, replace
from math import nan

from app.patients.scoring import AlertEvidence, ScoredRecords
from app.patients.timelines import StoredEncounter
from app.serving.predictor import PredictionContext
from app.store.audit import AuditAction
from app.store.credentials.callers import Caller
from models.inference.summary import Summary
from models.record import PatientRecord
from models.record.stay import StayState
from models.tasks import Task


@dataclass(slots=True, eq=False)
class Submission:
    """A record to store, and what became of it."""

    record: PatientRecord
    caller: Caller
    # The request that awaits a prediction. A feed's message has none.
    context: PredictionContext | None = None
    # Whether a feed's message is to give samples for the traffic counts.
    is_sampled: bool = False
    # It holds only events, for an encounter that is named by its id.
    is_outcome: bool = False
    # What the audit trail calls it.
    action: AuditAction = "record"

    # How often another process has changed its encounter first.
    attempts: int = 0
    error: Exception | None = None
    # The encounters that it changed, its own last.
    encounters: list[StoredEncounter] = field(default_factory=list)
    # Its encounter after it: the number of the last message, the facts, and the record to score.
    number: int = 0
    state: StayState | None = None
    full_record: PatientRecord | None = None
    # Whether it said something new of a patient who is on a board, and so may raise an alert.
    is_watched: bool = False
    # By active model, its scores. If it has an acuity, that model's records and its index there.
    summaries: dict[Task, Summary | None] = field(default_factory=dict)
    acuity: tuple[ScoredRecords, int] | None = None
    # The same for the answer to the request, or for a feed's results each model's traffic sample.
    answers: list[tuple[ScoredRecords, int]] = field(default_factory=list)

    def as_scored(self) -> PatientRecord:
        """The record, with its encounter's age if it came without one."""
        if self.record.no_age and self.full_record:
            return replace(self.record, age=self.full_record.age)
        return self.record

    def findings(self) -> AlertEvidence | None:
        return self.acuity[0].findings(self.acuity[1]) if self.acuity else None

    def news2(self) -> float:
        return self.acuity[0].news2(self.acuity[1]) if self.acuity else nan

    def reset(self) -> None:
        self.error = self.full_record = self.acuity = None
        self.encounters, self.summaries, self.answers, self.is_watched = [], {}, [], False
