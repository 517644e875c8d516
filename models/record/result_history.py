"""An encounter's results, arranged so that a message costs the same however long the stay is."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import compress
from math import nan

import numpy as np

from models.catalogue import Exclusion, ObservationKey
from models.record.corrections import Rank, Reading, outranks_original, resolve
from models.record.message import Message, Result
from models.record.patient_record import EarlierResults, KeyLookup, TextKey

# A test's canonical name, and a time.
Slot = tuple[str, float]


class ResultHistory:
    """Nearly every result is plain: a number or a readable text, alone in its slot.

    It is kept in columns. Any other slot keeps all its readings, and `resolve` says which count.
    """

    def __init__(self, lookup: KeyLookup) -> None:
        self._lookup = lookup
        # Each key's index, and beside it the key and its test.
        self._indexes: dict[ObservationKey | TextKey, int] = {}
        self._keys: list[ObservationKey | TextKey] = []
        self._tests: list[str] = []
        # In order of arrival.
        self._key_index, self._times, self._values = array("q"), array("d"), array("d")
        self._ranks: list[Rank] = []
        # How many of the last rows the last message added.
        self._added = 0
        self._slots: dict[Slot, list[Reading]] = {}
        self._standing: dict[Slot, list[Reading]] = {}
        # Every time that has a row or a slot.
        self._draws: set[float] = set()

    def add(self, message: Message, times: list[float]) -> tuple[set[int], dict[int, Exclusion]]:
        """Add the results at these times. Returns the rows that are resends, and the rejected."""
        results = message.results
        keys = [one.key if type(one.value) is float else self._text_key(one) for one in results]
        indexes = self._index(keys)
        slots = list(zip(map(self._tests.__getitem__, indexes), times, strict=True))
        plain = [
            (type(one.value) is float or key is not one.key)
            and one.status
            and not (one.remark or one.issued)
            for key, one in zip(keys, results, strict=True)
        ]
        resent, rejected = set[int](), dict[int, Exclusion]()
        if not (all(plain) and self._draws.isdisjoint(times) and len(set(slots)) == len(slots)):
            rows = self._rows_at(self._draws.intersection(times))
            shared = {slot for slot, count in Counter(slots).items() if count > 1}
            others: defaultdict[Slot, list[int]] = defaultdict(list)
            for row, slot in enumerate(slots):
                if not plain[row] or slot in rows or slot in shared or slot in self._slots:
                    others[slot].append(row)
                    plain[row] = False
            resent, rejected = self._add_others(message, others, rows)
            results, indexes = list(compress(results, plain)), list(compress(indexes, plain))
        issued, statuses = message.issued or message.arrived, [one.status for one in results]
        ranks = {status: Rank(status, issued, message.arrived) for status in set(statuses)}
        self._key_index.fromlist(indexes)
        self._times.fromlist(list(compress(times, plain)))
        self._values.fromlist([one.value if type(one.value) is float else nan for one in results])
        self._ranks += map(ranks.__getitem__, statuses)
        self._draws.update(times)
        self._added = len(results)
        return resent, rejected

    def move(self, moves: Collection[tuple[Slot, float]]) -> None:
        """Give each of these slots' results another time."""
        rows = self._rows_at({time for (_, old), new in moves for time in (old, new)})
        stale = []
        for slot, time in moves:
            target = slot[0], time
            if slot in rows and target not in rows and target not in self._slots:
                rows[target] = row = rows.pop(slot)
                self._times[row] = time
            elif readings := self._readings(slot, rows):
                self._set(target, readings + self._readings(target, rows))
                stale += [rows.pop(one) for one in (slot, target) if one in rows]
                self._slots.pop(slot, None)
                self._standing.pop(slot, None)
            self._draws.add(time)
        self._delete(stale)
        self._added = 0

    def plain(self, start: float, with_last: bool = True) -> EarlierResults:
        """A copy of the rows from that time on, with or without the last message's.

        It may also hold older rows that arrived late.
        """
        first = int(np.argmax(np.frombuffer(self._times) >= start)) if start > -np.inf else 0
        rows = slice(first, len(self._times) - (0 if with_last else self._added))
        columns = self._key_index[rows], self._values[rows], self._times[rows]
        return EarlierResults(self._keys, *columns)

    def others(self, start: float) -> list[tuple[float, Reading]]:
        """The other results that count, from that time on."""
        slots = self._standing.items()
        return [(time, one) for (_, time), readings in slots if time >= start for one in readings]

    def last_rows(self) -> Iterator[tuple[float, ObservationKey, object]]:
        """The time, key and value of each row, the last to arrive first."""
        return map(self._row, reversed(range(len(self._times))))

    def forget(self, before: float) -> None:
        self._delete(np.flatnonzero(np.frombuffer(self._times) < before).tolist())
        self._draws = {time for time in self._draws if time >= before}
        for slot in [slot for slot in self._slots if slot[1] < before]:
            del self._slots[slot], self._standing[slot]

    def _add_others(
        self, message: Message, others: dict[Slot, list[int]], rows: dict[Slot, int]
    ) -> tuple[set[int], dict[int, Exclusion]]:
        resent, rejected, stale = set[int](), {}, []
        for slot, own in others.items():
            old = self._readings(slot, rows)
            new = [_reading(message.results[row], message) for row in own]
            if _are_resends(new, old):
                resent.update(own)
                exclusions = [] if slot in rows else resolve(old + new, self._lookup)
            else:
                exclusions = self._set(slot, old + new)
                stale += [rows[slot]] if slot in rows else []
            reasons = zip(own, exclusions[len(old) :], strict=False)
            rejected.update({row: exclusion for row, exclusion in reasons if exclusion})
        self._delete(stale)
        return resent, rejected

    def _text_key(self, result: Result) -> ObservationKey | TextKey:
        key, value = result.key, result.value
        if isinstance(value, Exclusion) and self._lookup.is_usable(key, value):
            return TextKey(key, value)
        return key

    def _row(self, row: int) -> tuple[float, ObservationKey, object]:
        return EarlierResults(self._keys, self._key_index, self._values, self._times).row(row)

    def _index(self, keys: list[ObservationKey | TextKey]) -> list[int]:
        known = self._indexes
        indexes = [known.setdefault(key, len(known)) for key in keys]
        if len(known) > (count := len(self._keys)):
            self._keys = list(known)
            new = (key.key if isinstance(key, TextKey) else key for key in self._keys[count:])
            self._tests += map(self._lookup.canonical_name, new)
        return indexes

    def _rows_at(self, times: set[float]) -> dict[Slot, int]:
        """The row of each slot that has one at any of these times."""
        if not times:
            return {}
        column = np.frombuffer(self._times)
        found = np.flatnonzero((column >= min(times)) & (column <= max(times))).tolist()
        return {(self._tests[self._key_index[row]], self._times[row]): row for row in found}

    def _readings(self, slot: Slot, rows: dict[Slot, int]) -> list[Reading]:
        if (row := rows.get(slot)) is None:
            return self._slots.get(slot, [])
        return [Reading(*self._row(row)[1:], self._ranks[row])]

    def _set(self, slot: Slot, readings: list[Reading]) -> list[Exclusion | None]:
        exclusions = resolve(readings, self._lookup)
        standing = (one for one, why in zip(readings, exclusions, strict=True) if why is None)
        self._slots[slot] = readings
        self._standing[slot] = list({(one.content, one.remark): one for one in standing}.values())
        return exclusions

    def _delete(self, rows: list[int]) -> None:
        if rows:
            kept = np.ones(len(self._times), np.bool_)
            kept[rows] = False
            for column in (self._key_index, self._times, self._values):
                column[:] = array(column.typecode, np.array(column)[kept].tobytes())
            self._ranks = list(compress(self._ranks, kept.tolist()))


def _reading(result: Result, message: Message) -> Reading:
    issued = result.issued or message.issued or message.arrived
    return Reading(
        result.key, result.value, Rank(result.status, issued, message.arrived), result.remark
    )


def _are_resends(new: list[Reading], old: list[Reading]) -> bool:
    ranks = defaultdict(list)
    for reading in old:
        ranks[reading.content, reading.remark].append(reading.rank)
    return all(
        any(not outranks_original(one.rank, rank) for rank in ranks[one.content, one.remark])
        for one in new
    )
