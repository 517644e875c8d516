"""The encounters that have outcomes, and the predictions made before those were known."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    Double,
    Integer,
    Select,
    String,
    case,
    cast,
    func,
    select,
)

from app.store.patients.tables import encounters, patient_ids, scores
from models.monitoring.performance import HOURS, LivePredictions
from models.record.registration import DEMO_AUTHORITY
from models.tasks import Task

# Each task's label, and the time from which a message may leak it.
_LABELS = {
    "survival": (cast(encounters.c.died, Integer), encounters.c.died_known),
    "acuity": (encounters.c.acuity, encounters.c.acuity_known),
}


def labelled(task: Task, hours: float) -> Select[*tuple[Any, ...]]:
    """Each labelled encounter's `label`, the `end` of its first hours, and a cut-off, `until`.

    Messages count until those hours are over or the outcome is known. An encounter whose first
    message comes after them, as when old stays are loaded, gets as many hours from that message.
    The patients of `wardcast replay` are left out.
    """
    (label, posted), span, opened = _LABELS[task], hours * 3600, encounters.c.opened
    start = func.coalesce(encounters.c.admitted_at, encounters.c.oldest, opened, type_=Double)
    deadline = case((start.between(opened - span, opened), start), else_=opened) + span
    until = case((posted < deadline, posted), else_=deadline)
    columns = label.label("label"), (start + span).label("end"), until.label("until")
    made_up = select(patient_ids.c.encounter).where(patient_ids.c.authority == DEMO_AUTHORITY)
    real = encounters.c.merged_into.is_(None), encounters.c.id.not_in(made_up)
    return select(encounters.c.id, *columns).where(label.is_not(None), *real)


def live_predictions(
    connection: Connection, task: Task
) -> Iterator[tuple[int, str, LivePredictions]]:
    """By version and month, each encounter's last answer from that version in its first hours."""
    cohort = labelled(task, HOURS).cte().prefix_with("MATERIALIZED")
    early = (
        scores.c.known <= cohort.c.until,
        scores.c.as_of.is_(None) | (scores.c.as_of <= cohort.c.end),
    )
    last = (
        select(func.max(scores.c.id).label("id"), func.max(cohort.c.label).label("label"))
        .join_from(cohort, scores, scores.c.encounter == cohort.c.id)
        .where(scores.c.task == task, *early)
        .group_by(cohort.c.id, scores.c.version)
        .subquery()
    )
    # A few long rows: fetching one for each encounter would hold the GIL and stall predictions.
    group = scores.c.version, scores.c.month, last.c.label, scores.c.level
    joined = func.aggregate_strings(cast(scores.c.score, String), " ")
    query = select(*group, joined).join_from(last, scores, scores.c.id == last.c.id)
    months = defaultdict(list)
    for version, month, label, level, text in connection.execute(query.group_by(*group)).all():
        score = np.fromstring(text, sep=" ")
        months[version, month].append(np.broadcast_arrays(score, level, label))
    for (version, month), parts in sorted(months.items(), key=lambda item: item[0][::-1]):
        yield version, month, LivePredictions(*np.concatenate(parts, axis=1))
