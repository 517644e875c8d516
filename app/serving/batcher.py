"""Scores together the requests that arrive together, which halves the cost of each.

No request waits for others to come: a group is whatever the event loop has read in one turn.
While requests come singly, most are scored at once, which saves each two turns of the loop.
"""

import asyncio
from collections.abc import Sequence
from itertools import islice

from app.serving.predictor import Answer, PredictionContext
from models.record import PatientRecord

# One request's records, and the future of their answers.
_Pending = tuple[Sequence[PatientRecord], asyncio.Future[list[Answer]]]

# After so many requests in a row that came alone, only one in so many looks for a group.
_SINGLES = 16


class MicroBatcher:
    """Groups the requests of one turn of the event loop by their context."""

    def __init__(self) -> None:
        self._groups: dict[tuple[int, ...], tuple[PredictionContext, list[_Pending]]] = {}
        # The requests since the last turn that had several.
        self._singles = 0

    def score(
        self, context: PredictionContext, records: Sequence[PatientRecord]
    ) -> asyncio.Future[list[Answer]]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[list[Answer]] = loop.create_future()
        if self._singles > _SINGLES and self._singles % _SINGLES:
            self._singles += 1
            _score_group(context, [(records, future)])
            return future
        if not self._groups:
            loop.call_soon(self._flush)
        # Equal queries are one cached object, and comparing identities costs nothing.
        key = tuple(map(id, context))
        self._groups.setdefault(key, (context, []))[1].append((records, future))
        return future

    def _flush(self) -> None:
        groups, self._groups = self._groups, {}
        is_single = sum(len(group) for _, group in groups.values()) == 1
        self._singles = self._singles + 1 if is_single else 0
        for context, group in groups.values():
            _score_group(context, [request for request in group if not request[1].done()])


def _score_group(context: PredictionContext, group: list[_Pending]) -> None:
    try:
        answers = iter(context.score([record for records, _ in group for record in records]))
    except Exception as error:
        if len(group) == 1:
            group[0][1].set_exception(error)
        else:
            # Score each request alone, so that a failure affects no other.
            for request in group:
                _score_group(context, [request])
    else:
        for records, future in group:
            future.set_result(list(islice(answers, len(records))))
