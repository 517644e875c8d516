"""One model's scores for some encounters. A commit needs only those, so the rest is made later."""

from collections.abc import Callable, Sequence
from typing import cast

from app.serving.model_cache import LoadedModel
from app.serving.predictor import Answer, PredictionContext, traffic_sample
from models.acuity.model import AcuityModel
from models.cohort.ignored import IgnoredReport
from models.inference.predict import predict_from
from models.inference.reply import AcuityFields, EscalationFields, SurvivalFields, Used
from models.inference.summary import summarize
from models.inference.used import used_results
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
        cohort = self._preprocessed.cohort
        self._answers: list[Answer | Exception] = []
        # The task's own fields of each reply, if a request asked this model.
        self._fields: Sequence[object] = []
        # What an acuity model's limits, rules and clinical scores say of one record.
        self.escalation: Callable[[int], EscalationFields]
        if context:
            self._fields = model.replies(cohort)
            scores, self._levels = map(list, zip(*map(_score_and_level, self._fields), strict=True))
            self.escalation = cast(Sequence[EscalationFields], self._fields).__getitem__
        elif isinstance(model, AcuityModel):
            *columns, self.escalation = model.answers_with_escalations(cohort)
            scores, self._levels = (column.tolist() for column in columns)
        else:
            scores, self._levels = (column.tolist() for column in model.answers(cohort))
        self.summaries = summarize(
            model.preprocessor, built, self._preprocessed, scores, self._levels
        )
        results = sum(len(record.keys) for record in sent)
        if context and (context.query.explain or results > _MAX_DEFERRED_RESULTS):
            self.prepare()

    def findings(self, index: int) -> AlertEvidence:
        """One record's `escalation`, with its level and results."""
        model = self.loaded.model
        series = model.results(self._preprocessed.cohort).series
        own = series._replace(spans=series.spans[series.offsets[index] : series.offsets[index + 1]])
        used, level = used_results(model.preprocessor, self._built, own), self._levels[index]
        return {**self.escalation(index), "level": LEVELS[level], "used": used}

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
        explain = context.query.explain
        results = predict_from(model, report, context.skips_invalid, explain, self._fields)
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


def _score_and_level(fields: SurvivalFields | AcuityFields) -> tuple[float, int]:
    if "level" in fields:
        acuity = cast(AcuityFields, fields)
        return acuity["score"], LEVELS.index(acuity["level"])
    return fields["mortality_risk"], int(fields["high_risk"])
