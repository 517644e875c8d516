"""Scores each recorded message with both active models, and with any other that was asked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from app.serving.model_cache import ActiveModels, LoadedModel
from app.serving.predictor import Answer, PredictionContext, traffic_sample
from app.store.audit import AuditAction
from app.store.credentials.callers import Caller
from models.errors import InvalidInputError
from models.inference import Acuity, Model, Reply
from models.inference.predict import Summary, predict, summarize
from models.record import PatientRecord
from models.record.registration import is_made_up
from models.record.stay import StayState
from models.tasks import LEVELS


@dataclass(slots=True, eq=False)
class Submission:
    """A record to store, and what became of it."""

    record: PatientRecord
    caller: Caller
    # The request that awaits a prediction. A feed's message has none.
    context: PredictionContext | None = None
    # It holds only events, for an encounter that is named by its id.
    is_outcome: bool = False
    # What the audit trail calls it.
    action: AuditAction = "record"

    # How often another process has changed its encounter first.
    attempts: int = 0
    error: Exception | None = None
    # The encounters that it changed, its own last.
    encounter_ids: list[str] = field(default_factory=list)
    # Its encounter after it: the number of the last message, the facts, and the record to score.
    number: int = 0
    state: StayState | None = None
    full_record: PatientRecord | None = None
    # The answer to the request, or for a feed's results each model's traffic sample.
    answers: list[tuple[Model, Answer]] = field(default_factory=list)
    # For alerts: whether it was no resend, and left its encounter current, and any acuity reply.
    is_new: bool = False
    is_current: bool = False
    acuity: Acuity | None = None

    def as_scored(self) -> PatientRecord:
        """The record, with its encounter's age if it came without one."""
        if self.record.no_age and self.full_record:
            return replace(self.record, age=self.full_record.age)
        return self.record

    def reset(self) -> None:
        self.error, self.encounter_ids, self.full_record, self.answers = None, [], None, []
        self.acuity = None


def rescore(
    group: Sequence[Submission], models: ActiveModels, now: float
) -> list[tuple[object, ...]]:
    """Give each submission its answers, and return the rows of `scores` that record them."""
    by_context = defaultdict(list)
    for submission in group:
        if submission.full_record and submission.full_record.age >= 0:
            by_context[tuple(map(id, submission.context or ()))].append(submission)
    month = f"{datetime.fromtimestamp(now, UTC):%Y-%m}"
    return [
        (one.encounter_ids[-1], one.number, loaded.model.task, loaded.version, month, now, *summary)
        for part in by_context.values()
        for loaded, summaries in _score(part, models)
        for one, summary in zip(part, summaries, strict=True)
        if summary
    ]


def _score(
    part: list[Submission], models: ActiveModels
) -> Iterator[tuple[LoadedModel, Iterable[Summary | None]]]:
    """Score submissions of one context, with the active models before any other."""
    context, full = part[0].context, [one.full_record for one in part if one.full_record]
    scorers = {(one.model.task, one.version): one for one in models.loaded}
    if context:
        scorers[context.loaded.model.task, context.loaded.version] = context.loaded
    # Only a remark makes the columns differ from one model to the next.
    built, differs = None, any(record.remarks for record in full)
    for loaded in scorers.values():
        built = loaded.build(full) if built is None or differs else built
        if context and loaded is not context.loaded:
            yield loaded, summarize(loaded.model, built[1])
            continue
        results = context.replies(*built) if context else predict(loaded.model, built[1], True)
        for submission, result in zip(part, results, strict=True):
            _answer(submission, loaded.model, result)
        # A record that is refused for a bad value is stored, and scored without it.
        refused = context and any(isinstance(result, Exception) for result in results)
        yield loaded, summarize(loaded.model, built[1]) if refused else map(_summary, results)


def _answer(submission: Submission, model: Model, result: Reply | InvalidInputError) -> None:
    record, context = submission.as_scored(), submission.context
    if isinstance(result, dict) and "level" in result and not (context and context.query.version):
        submission.acuity = result
    try:
        if context:
            submission.answers.append((model, context.answer(record, result)))
        elif record.keys and not is_made_up(record.registration.patient_ids):
            submission.answers.append((model, Answer(b"", traffic_sample(record, result))))
    except Exception as error:
        # The message is sound and is stored, and no other is affected.
        submission.error = error


def _summary(reply: Reply | InvalidInputError) -> Summary | None:
    if isinstance(reply, InvalidInputError):
        return None
    as_of = datetime.fromisoformat(reply["as_of"]).timestamp() if reply["as_of"] else None
    if "level" in reply:
        return Summary(as_of, reply["score"], LEVELS.index(reply["level"]))
    return Summary(as_of, reply["mortality_risk"], int(reply["high_risk"]))
