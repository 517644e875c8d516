"""Applies the site's alert rules to a group of recorded messages, before its commit.

An encounter's `alert_state` changes only with its revision, so whatever keeps timelines in step
between processes keeps it so too, and a resend raises nothing.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import nan
from typing import Any, cast

from msgspec import json

from app.patients.alert_wording import alert_content, reason_for
from app.patients.rescoring import Submission
from app.patients.timelines import StoredEncounter
from app.serving.model_cache import ActiveModels
from app.store.patients.alerts import NewAlerts
from models.alerts import AlertState, advance
from models.inference import Acuity
from models.inference.predict import predict
from models.tasks import TASKS, Task

_decode = json.Decoder(dict[str, tuple[int, float]]).decode
_CALM: AlertState = {}
# The end of a row of `scores` is its `as_of`, `score` and `level`.
_NO_SCORE = None, nan, nan


def raise_alerts(
    group: Sequence[Submission],
    changed: Mapping[str, StoredEncounter],
    scores: Sequence[tuple[Any, ...]],
    models: ActiveModels,
    new: NewAlerts,
) -> None:
    """Advance each changed encounter's state, and add the alerts. `scores` are the group's rows."""
    rules, acuity = models.site.alert_rules, models.by_task.get("acuity")
    by_ward, triggers, reads_news2 = rules.by_board, rules.triggers, rules.reads_news2
    youngest, too_old = acuity.model.preprocessor.ages if acuity else (nan, nan)
    risks, needs = (_of_active(scores, models, task) for task in TASKS)
    watched, raised = list(_watched(group, changed, models)), []
    if reads_news2:
        _add_replies((one for one, _ in watched), models)
    for one, encounter in watched:
        assert one.state
        assert one.full_record
        key, stored = (encounter.stored.id, one.number), encounter.stored.alert_state
        risk, need = risks.get(key, _NO_SCORE), needs.get(key, _NO_SCORE)
        unscored = 0.0
        if need is _NO_SCORE:
            has_results = encounter.timeline.newest >= encounter.timeline.oldest
            refused = acuity and has_results and not youngest <= one.full_record.age < too_old
            unscored = 1.0 if refused else nan
        news2 = one.acuity["scores"]["news2"] if reads_news2 and one.acuity else None
        total = news2["total"] if news2 else nan
        if by_ward:
            triggers = rules.of_ward(one.state.facts.ward).triggers
        before, as_of = _decode(stored) if stored else _CALM, need[-3] or risk[-3]
        measures = risk[-2], risk[-1], need[-2], need[-1], total, unscored
        after, tripped = advance(triggers, before, as_of or new.now, measures)
        if after != before:
            state = json.encode(after).decode() if after else None
            encounter.stored = encounter.stored._replace(alert_state=state)
        if tripped:
            raised.append((one, encounter.stored, one.state.facts, tripped, as_of))
    _add_replies((one for one, *_ in raised), models)
    for one, revision, facts, tripped, as_of in raised:
        assert one.full_record
        reason = reason_for(tripped, one.acuity, one.full_record.age)
        reason = " ".join([reason, *(text for loaded in models.loaded for text in loaded.warnings)])
        names = [trigger.name for trigger in tripped]
        content = alert_content(revision, facts, reason, names, as_of, one.acuity)
        new.add(revision.id, one.number, content, facts.patient_ids)


def _watched(
    group: Sequence[Submission], changed: Mapping[str, StoredEncounter], models: ActiveModels
) -> Iterator[tuple[Submission, StoredEncounter]]:
    """The messages that said something new of a patient who is on a board."""
    for one in group:
        is_news = one.is_new and one.is_current and one.full_record
        if is_news and one.state and models.site.has_bed(one.state.facts):
            yield one, changed[one.encounter_ids[-1]]


def _of_active(
    scores: Sequence[tuple[Any, ...]], models: ActiveModels, task: Task
) -> dict[tuple[Any, ...], tuple[Any, ...]]:
    """The active model's rows, by encounter and message. Any other was asked by its version."""
    version = models.by_task[task].version if task in models.by_task else None
    return {row[:2]: row for row in scores if row[2] == task and row[3] == version}


def _add_replies(submissions: Iterable[Submission], models: ActiveModels) -> None:
    """Give the acuity model's whole reply to any that was scored without it."""
    lacking = {
        one: one.full_record
        for one in submissions
        if one.acuity is None and one.full_record and one.full_record.age >= 0
    }
    if lacking and (acuity := models.by_task.get("acuity")):
        replies = predict(acuity.model, acuity.build(list(lacking.values()))[1], skip_invalid=True)
        for one, reply in zip(lacking, replies, strict=True):
            one.acuity = cast(Acuity, reply) if isinstance(reply, dict) else None
