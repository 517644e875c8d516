"""Which results of one test at one time count: the rule for resends, corrections and retractions.

It depends on which results there are, and on their order of arrival only where neither a status nor
a time of issue tells them apart.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from models.catalogue import Exclusion, ObservationKey, Reason
from models.record.message import stored_value
from models.record.patient_record import KeyLookup, PatientRecord, Remark, ResultStatus

RETRACTED = Exclusion(Reason.RETRACTED, "the result was cancelled or entered in error")
REPLACED = Exclusion(Reason.RETRACTED, "a corrected or final result of the same time replaces it")

_REVISIONS = ResultStatus.RETRACTED, ResultStatus.CORRECTED


class Rank(NamedTuple):
    """Where a result stands among those of its test and time. The highest counts."""

    status: int
    # If the sender gave no time of issue, the time of arrival.
    issued: float
    # No two messages of a timeline share one.
    arrived: float


class Reading(NamedTuple):
    """A result of some test at some time, as one message sent it."""

    key: ObservationKey
    value: object
    rank: Rank
    remark: Remark | None = None

    @property
    def content(self) -> tuple[object, str | None, int]:
        """What a resend has in common with its original."""
        return self.value, self.key[1], self.rank.status


def outranks_original(copy: Rank, original: Rank) -> bool:
    """Whether a reading takes the rank of this copy of it.

    A value that was seen before is a resend, and keeps its earliest rank. But a laboratory may
    correct a result back again, so a correction or retraction keeps its latest time of issue.
    """
    if copy.status in _REVISIONS and copy.issued != copy.arrived:
        return copy.issued > original.issued
    return copy < original


def resolve(readings: Sequence[Reading], keys: KeyLookup) -> list[Exclusion | None]:
    """For each reading of one test at one time, why it does not count, or None if it does."""
    first: dict[object, Rank] = {}
    for reading in readings:
        if outranks_original(reading.rank, first.setdefault(reading.content, reading.rank)):
            first[reading.content] = reading.rank
    ranked = [reading._replace(rank=first[reading.content]) for reading in readings]
    withdrawn = _withdrawn(readings, ranked)

    standing = [one for one in ranked if one.content not in withdrawn and _has_result(one)]
    status = max((one.rank.status for one in standing), default=0)
    # A mistyped value or a comment never replaces a sound one of its own status.
    valid = (one.rank for one in standing if not keys.is_invalid(one.key, one.value))
    best = max(valid, default=Rank(0, -inf, -inf))
    # What a final result or a correction replaced does not come back when that one is withdrawn.
    gone = sorted(one.rank for one in ranked if one.content in withdrawn and _has_result(one))
    last_gone = {rank.status: rank for rank in gone}.values()

    def exclusion(reading: Reading) -> Exclusion | None:
        if reading.content in withdrawn:
            return RETRACTED
        rank = reading.rank
        filled = not _has_result(reading) and rank[0] == best[0] and rank.arrived != best.arrived
        outdated = any(_supersedes(other, rank) for other in last_gone)
        return REPLACED if rank.status < status or rank < best or filled or outdated else None

    return list(map(exclusion, ranked))


def _supersedes(new: Rank, old: Rank) -> bool:
    """Whether one result is a later version of the other, and not just a second result."""
    is_revision = new.status > old.status or new.status == ResultStatus.CORRECTED
    return is_revision and new > old and new.issued >= old.issued


def _withdrawn(sent: Sequence[Reading], ranked: Sequence[Reading]) -> set[object]:
    """The content of each retraction, and of each reading that one withdraws.

    One that quotes a value withdraws that value, until a correction restores it. Any other
    withdraws all that was issued before it. Neither withdraws a value of its own message.
    """
    results = [one for one in ranked if one.rank.status]
    withdrawn: set[object] = {one.content for one in ranked if not one.rank.status}
    values = {one.value for one in results if _has_result(one)}
    beside = {(one.value, one.rank.arrived) for one in sent if one.rank.status}
    # The last retraction of each value. Those that quote none are under None.
    last = {
        one.value if one.value in values else None: one.rank
        for one in sorted(ranked, key=lambda one: one.rank)
        if not one.rank.status
    }
    for one in results:
        quoting = last.get(one.value)
        restored = (
            quoting and one.rank.status == ResultStatus.CORRECTED and one.rank[1:] > quoting[1:]
        )
        if quoting and not restored and (one.value, quoting.arrived) not in beside:
            withdrawn.add(one.content)
    if general := last.get(None):
        others = [one for one in results if (one.value, general.arrived) not in beside]
        before = [one for one in others if one.rank[1:] < general[1:]]
        # It overtook the result that it is about, if they were issued in the same second.
        meant = before or [one for one in others if one.rank.issued == general.issued]
        withdrawn.update(one.content for one in meant)
    return withdrawn


def _has_result(reading: Reading) -> bool:
    """Whether it can replace a value. A bad value can, and "pending" or an excluded one cannot."""
    return not isinstance(reading.value, Exclusion) or reading.value.reason == Reason.BAD_VALUE


def apply_corrections(record: PatientRecord, keys: KeyLookup) -> PatientRecord:
    """The rule for a lone message: an `Exclusion` takes the place of each value that it rejects."""
    statuses = record.statuses
    if not statuses or (statuses[0] and len(set(statuses)) == 1 and not record.issued):
        return record
    values, slots = list(record.values), defaultdict(list)
    for row, (key, time) in enumerate(zip(record.keys, record.times, strict=True)):
        # An untimed result cannot be matched to one that it corrects.
        slots[(keys.canonical_name(key), time) if time == time else row].append(row)
    for rows in slots.values():
        if len(rows) > 1 or not statuses[rows[0]]:
            ranks = (Rank(statuses[row], record.issued.get(row, -inf), inf) for row in rows)
            readings = [
                Reading(record.keys[row], stored_value(values[row]), rank)
                for row, rank in zip(rows, ranks, strict=True)
            ]
            for row, exclusion in zip(rows, resolve(readings, keys), strict=True):
                values[row] = exclusion or values[row]
    return replace(record, values=values)
