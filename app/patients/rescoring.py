"""Scores each recorded message with both active models, and with any other that was asked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from time import gmtime, strftime

from app.patients.scoring import ScoredRecords
from app.patients.submission import Submission
from app.serving.model_cache import ActiveModels
from models.record.registration import is_made_up


def rescore(
    group: Sequence[Submission], models: ActiveModels, now: float
) -> tuple[list[ScoredRecords], list[tuple[object, ...]]]:
    """Give each submission its scores. Returns those that answers need, and the `scores` rows."""
    by_context = defaultdict(list)
    for submission in group:
        if submission.full_record and submission.full_record.age >= 0:
            by_context[tuple(map(id, submission.context or ()))].append(submission)
    month, answering = strftime("%Y-%m", gmtime(now)), []
    rows: list[tuple[object, ...]] = []
    for part in by_context.values():
        for scored in _score(part, models):
            task, version = scored.loaded.model.task, scored.loaded.version
            is_active = task in models.by_task and models.by_task[task].version == version
            for index, (one, summary) in enumerate(zip(part, scored.summaries, strict=True)):
                if summary:
                    key = one.encounters[-1].id, one.number, task, version
                    rows.append((*key, month, now, summary.as_of, summary.score, summary.level))
                if is_active:
                    one.summaries[task] = summary
                    if task == "acuity" and summary:
                        one.acuity = scored, index
                if scored.context or (not one.context and _is_traffic(one)):
                    one.answers.append((scored, index))
            if scored.context or any(one.is_sampled and one.answers for one in part):
                answering.append(scored)
    return answering, rows


def _score(part: list[Submission], models: ActiveModels) -> Iterator[ScoredRecords]:
    """Score submissions of one context, with the active models before any other."""
    context, full = part[0].context, [one.full_record for one in part if one.full_record]
    scorers = {(one.model.task, one.version): one for one in models.loaded}
    if context:
        scorers[context.loaded.model.task, context.loaded.version] = context.loaded
    sent = [one.as_scored() for one in part]
    # Only a remark makes the columns differ from one model to the next.
    built, differs = None, any(record.remarks for record in full)
    for loaded in scorers.values():
        built = loaded.build(full) if built is None or differs else built
        asker = context if context and context.loaded is loaded else None
        yield ScoredRecords(loaded, asker, sent, *built)


def _is_traffic(submission: Submission) -> bool:
    record = submission.record
    return bool(record.keys) and not is_made_up(record.registration.patient_ids)
