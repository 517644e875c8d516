"""An encounter's results, arranged so that a message costs the same however long the stay is."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from models.catalogue import Exclusion, ObservationKey
from models.record.corrections import Rank, Reading, outranks_original, resolve
from models.record.message import Message, Result
from models.record.patient_record import KeyLookup, Series

# A test's canonical name, and a time.
Slot = tuple[str, float]


class _Column:
    """The plain numbers sent under one key, in order of time."""

    __slots__ = ("key", "ranks", "test", "times", "values")

    def __init__(self, key: ObservationKey, test: str) -> None:
        self.key, self.test = key, test
        self.times, self.values = array("d"), array("d")
        self.ranks: list[Rank] = []

    def delete(self, rows: slice) -> None:
        del self.times[rows], self.values[rows], self.ranks[rows]


class ResultHistory:
    """Nearly every result is a plain number, alone in its slot, and is kept in a column.

    Any other slot keeps all its readings, and `resolve` says which of them count.
    """

    def __init__(self, keys: KeyLookup) -> None:
        self._keys = keys
        self._columns: dict[ObservationKey, _Column] = {}
        self._by_test: dict[str, list[_Column]] = {}
        self._slots: dict[Slot, list[Reading]] = {}
        self._standing: dict[Slot, list[Reading]] = {}

    def add(self, message: Message, times: list[float]) -> tuple[set[int], dict[int, Exclusion]]:
        """Add the results at these times. Returns the rows that are resends, and the rejected."""
        rank, issued = Rank(-1, 0, 0), message.issued or message.arrived
        others: defaultdict[Slot, list[int]] = defaultdict(list)
        columns, by_test, slots = self._columns, self._by_test, self._slots
        for row, (result, time) in enumerate(zip(message.results, times, strict=True)):
            column = columns.get(result.key) or self._new_column(result.key)
            at, value = bisect_left(known := column.times, time), result.value
            if (
                type(value) is float
                and result.status
                and not (result.remark or result.issued)
                and (at == len(known) or known[at] != time)
                and not (slots and (column.test, time) in slots)
                and not (len(by_test[column.test]) > 1 and self._find((column.test, time)))
            ):
                if rank[0] != result.status:
                    rank = Rank(result.status, issued, message.arrived)
                known.insert(at, time)
                column.values.insert(at, value)
                column.ranks.insert(at, rank)
            else:
                others[column.test, time].append(row)
        return self._add_others(message, times, others) if others else (set(), {})

    def _add_others(
        self, message: Message, times: list[float], others: dict[Slot, list[int]]
    ) -> tuple[set[int], dict[int, Exclusion]]:
        resent, rejected = set[int](), {}
        listed = {row for rows in others.values() for row in rows}
        for row, (result, time) in enumerate(zip(message.results, times, strict=True)):
            if row not in listed and (slot := (self._columns[result.key].test, time)) in others:
                # It went into a column before the message's next result for its slot was seen.
                self._remove_plain(slot)
                others[slot].insert(0, row)
        for slot, rows in others.items():
            old = self._readings(slot)
            new = [_reading(message.results[row], message) for row in rows]
            if _are_resends(new, old):
                resent.update(rows)
                exclusions = resolve(old + new, self._keys) if slot in self._slots else []
            else:
                exclusions = self._set(slot, old + new)
            own = zip(rows, exclusions[len(old) :], strict=False)
            rejected.update({row: exclusion for row, exclusion in own if exclusion})
        return resent, rejected

    def move(self, slot: Slot, time: float) -> None:
        """Give a slot's results another time."""
        readings, target = self._readings(slot), (slot[0], time)
        self._remove_plain(slot)
        self._slots.pop(slot, None)
        self._standing.pop(slot, None)
        readings += self._readings(target)
        if len(readings) == 1 and _is_plain(only := readings[0]):
            column = self._columns[only.key]
            at = bisect_left(column.times, time)
            column.times.insert(at, time)
            column.values.insert(at, only.value)  # type: ignore[arg-type]
            column.ranks.insert(at, only.rank)
        elif readings:
            self._set(target, readings)

    def series(self, start: float) -> list[Series]:
        """Copies of the plain numbers, from that time on."""
        return [
            Series(column.key, times, column.values[at:])
            for column in self._columns.values()
            if (times := column.times[(at := bisect_left(column.times, start)) :])
        ]

    def others(self, start: float) -> list[tuple[float, Reading]]:
        """The other results that count, from that time on."""
        slots = self._standing.items()
        return [(time, one) for (_, time), readings in slots if time >= start for one in readings]

    def newest_numbers(self) -> Iterator[tuple[float, ObservationKey, float]]:
        """The time, key and value of the last plain number under each key, the newest first."""
        columns = [column for column in self._columns.values() if column.times]
        for column in sorted(columns, key=lambda column: -column.times[-1]):
            yield column.times[-1], column.key, column.values[-1]

    def forget(self, before: float) -> None:
        for column in self._columns.values():
            column.delete(slice(bisect_left(column.times, before)))
        for slot in [slot for slot in self._slots if slot[1] < before]:
            del self._slots[slot], self._standing[slot]

    def _new_column(self, key: ObservationKey) -> _Column:
        column = self._columns[key] = _Column(key, self._keys.canonical_name(key))
        self._by_test.setdefault(column.test, []).append(column)
        return column

    def _find(self, slot: Slot) -> tuple[_Column, int] | None:
        test, time = slot
        for column in self._by_test.get(test, ()):
            at = bisect_left(column.times, time)
            if at < len(column.times) and column.times[at] == time:
                return column, at
        return None

    def _readings(self, slot: Slot) -> list[Reading]:
        if found := self._find(slot):
            column, at = found
            return [Reading(column.key, column.values[at], column.ranks[at])]
        return list(self._slots.get(slot, ()))

    def _remove_plain(self, slot: Slot) -> None:
        if found := self._find(slot):
            found[0].delete(slice(found[1], found[1] + 1))

    def _set(self, slot: Slot, readings: list[Reading]) -> list[Exclusion | None]:
        self._remove_plain(slot)
        exclusions = resolve(readings, self._keys)
        standing = (one for one, why in zip(readings, exclusions, strict=True) if why is None)
        self._slots[slot] = readings
        self._standing[slot] = list({(one.content, one.remark): one for one in standing}.values())
        return exclusions


def _reading(result: Result, message: Message) -> Reading:
    issued = result.issued or message.issued or message.arrived
    return Reading(
        result.key, result.value, Rank(result.status, issued, message.arrived), result.remark
    )


def _is_plain(reading: Reading) -> bool:
    return type(reading.value) is float and bool(reading.rank.status) and not reading.remark


def _are_resends(new: list[Reading], old: list[Reading]) -> bool:
    ranks = defaultdict(list)
    for reading in old:
        ranks[reading.content, reading.remark].append(reading.rank)
    return all(
        any(not outranks_original(one.rank, rank) for rank in ranks[one.content, one.remark])
        for one in new
    )
