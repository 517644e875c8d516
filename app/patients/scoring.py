"""One model's scores for some encounters. A commit needs only those, so the rest is made later."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from app.serving.model_cache import LoadedModel
from app.serving.predictor import Answer, PredictionContext, traffic_sample
from models.acuity.model import AcuityAnswers
from models.cohort.ignored import IgnoredReport
from models.inference.predict import predict_from
from models.inference.reply import EscalationFields, Used
from models.inference.summary import summarize
from models.inference.used import UsedResults
from models.record import PatientRecord, Records, RecordsBuilder
from models.tasks import LEVELS, Level

# The replies to more new results than this would hold up the event loop.
_MAX_DEFERRED_RESULTS = 5_000


class AlertEvidence(EscalationFields):
    """The part of an acuity reply that an alert quotes."""

    level: Level
    used: list[Used]


class ScoredRecords:
    """The encounters after some messages, scored by one model. It refers to no timeline.

    `context` is the request's, if it asked this model. `sent` are the messages' own records, and
    `records` and `built` are what `LoadedModel.build` made of their encounters.
    """

    def __init__(
        self,
        loaded: LoadedModel,
        context: PredictionContext | None,
        sent: Sequence[PatientRecord],
        records: Sequence[PatientRecord],
        built: Records,
    ) -> None:
        self.loaded, self.context, model = loaded, context, loaded.model
        self._sent, self._records, self._built = sent, records, built
        self._preprocessed = model.preprocessor.transform(built)
        self._scored = model.answers(self._preprocessed.cohort)
        self.summaries = summarize(model.preprocessor, built, self._preprocessed, self._scored)
        self._answers: list[Answer | Exception] = []
        results = sum(len(record.keys) for record in sent)
        if context and (context.query.explain or results > _MAX_DEFERRED_RESULTS):
            self.prepare()

    def news2(self, index: int) -> float:
        """One record's NEWS2, by an acuity model."""
        return float(cast(AcuityAnswers, self._scored).news2[index])

    def findings(self, index: int) -> AlertEvidence:
        """What an acuity model's limits and rules say of one record, with its level and results."""
        scored = cast(AcuityAnswers, self._scored)
        level = LEVELS[scored.level[index]]
        return {**scored.escalation(index), "level": level, "used": self._used.of(index)}

    @cached_property
    def _used(self) -> UsedResults:
        return self.loaded.model.used(self._built, self._preprocessed.cohort)

    def answer(self, index: int) -> Answer:
        """One record's reply, or with no request only its traffic sample."""
        self.prepare()
        if isinstance(answer := self._answers[index], Exception):
            raise answer
        return answer

    def prepare(self) -> None:
        """Make the answers. A failure is kept for the record that caused it, and for no other."""
        try:
            self._answers = self._answers or self._make_answers()
        except Exception as error:
            self._answers = [error] if len(self._sent) == 1 else self._answers_one_by_one()

    def _make_answers(self) -> list[Answer | Exception]:
        model, context = self.loaded.model, self.context
        report = IgnoredReport(model.preprocessor, self._built, self._preprocessed)
        if context is None:
            # A sample needs none of the task's own fields.
            blanks: list[object] = [{"warnings": []} for _ in self._sent]
            results = predict_from(model, report, True, False, blanks)
            return [Answer(b"", sample) for sample in map(traffic_sample, self._sent, results)]
        explain, fields = context.query.explain, self._scored.fields()
        results = predict_from(model, report, context.skips_invalid, explain, fields)
        return list(map(context.answer, self._sent, context.complete(self._records, results)))

    def _answers_one_by_one(self) -> list[Answer | Exception]:
        answers = []
        for sent, record in zip(self._sent, self._records, strict=True):
            built = self.loaded.site.with_settings(
                RecordsBuilder().add(record).build(), [record.ward]
            )
            alone = ScoredRecords(self.loaded, self.context, [sent], [record], built)
            alone.prepare()
            answers += alone._answers
        return answers
