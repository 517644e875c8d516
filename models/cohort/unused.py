"""The kernel that finds the few rows that a report of unused observations must read."""

import numpy as np
from numba import njit

from models.arrays import Bytes, Floats, Ints
from models.catalogue import Reason

UNREADABLE = (Reason.BAD_VALUE.value, Reason.BAD_UNIT.value, Reason.NO_VALUE.value)
_USED, _UNKNOWN_CODE = Reason.USED.value, Reason.UNKNOWN_CODE.value
# The kinds of row. Under an unknown code, a 0 or a text may be no result where a number is one.
_READ, _UNREAD, _UNKNOWN_NUMBER, _UNKNOWN_ZERO, _UNKNOWN_TEXT, _KINDS = range(6)


@njit(cache=True, nogil=True)
def rows_to_report(
    offsets: Ints,
    earlier: Ints,
    key_index: Ints,
    value: Floats,
    time: Floats,
    reason: Bytes,
    keys: int,
) -> tuple[Ints, Ints]:
    """The unused rows that are not from earlier messages, and each key's newest row of each kind.

    Both are lists of a record, a row, its key and its reason. The second leaves out a record with
    no unreadable result and no unknown code. An untimed row is newer than any other.
    """
    unused, newest = np.empty((len(reason), 4), np.int64), np.empty((len(reason), 4), np.int64)
    # By key and kind: the index of its entry in `newest`, which may be an earlier record's.
    entry_of = np.full((keys, _KINDS), -1, np.int64)
    listed = found = 0
    for record in range(len(earlier)):
        start, stop, first, in_doubt = offsets[record], offsets[record + 1], found, False
        for row in range(start + earlier[record], stop):
            if reason[row] != _USED:
                listed = _append(unused, listed, record, row, key_index[row], reason[row])
        for row in range(start, stop):
            if _kind(reason[row], value[row]) > _READ:
                in_doubt = True
                break
        for row in range(start, stop if in_doubt else start):
            # In a series, most rows are followed by a newer one of the same kind.
            at, after = np.uint64(row), np.uint64(min(row + 1, stop - 1))
            if (
                (time[at] < time[after])
                & (key_index[at] == key_index[after])
                & (reason[at] == reason[after])
                & (abs(value[after]) > 0)
                & (abs(value[at]) > 0)
            ):
                continue
            key, kind = key_index[row], _kind(reason[row], value[row])
            if kind < 0:
                continue
            entry = entry_of[key, kind]
            if entry < first:
                entry_of[key, kind] = found
                found = _append(newest, found, record, row, key, reason[row])
            elif np.isnan(time[row]) or time[row] >= time[newest[entry, 1]]:
                newest[entry, 1], newest[entry, 3] = row, reason[row]
    return unused[:listed], newest[:found]


@njit(cache=True)
def _kind(reason: int, value: float) -> int:
    """-1 for a row that cannot bear on a warning."""
    if reason == _UNKNOWN_CODE:
        return _UNKNOWN_TEXT if np.isnan(value) else _UNKNOWN_NUMBER if value else _UNKNOWN_ZERO
    return _READ if reason == _USED else _UNREAD if reason in UNREADABLE else -1


@njit(cache=True)
def _append(table: Ints, at: int, record: int, row: int, key: int, reason: int) -> int:
    table[at, 0], table[at, 1], table[at, 2], table[at, 3] = record, row, key, reason
    return at + 1
