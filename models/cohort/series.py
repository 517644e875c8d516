"""A cohort's results as the kernels read them: a series for each record and test."""

from typing import NamedTuple

import numpy as np
from numba import njit

from models.arrays import Floats, Ints, Mask, offsets_of

# The columns of `SeriesTable.spans`.
TEST, START, STOP = range(3)


class ResultRows(NamedTuple):
    """Results by record, test and time. Record `i` has the rows `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    test: Ints
    value: Floats
    time: Floats
    # The value or, where it is the mean of several, any one of them that is critical.
    worst: Floats
    # Each result's row in the `Records`.
    source: Ints

    def take(self, offsets: Ints, rows: Ints) -> "ResultRows":
        results = self.value[rows], self.time[rows], self.worst[rows], self.source[rows]
        return ResultRows(offsets, self.test[rows], *results)


class SeriesTable(NamedTuple):
    """Record `i` has the series `spans[offsets[i]:offsets[i + 1]]`, in order of test.

    A series is one or more rows, in order of time. Rows may belong to no series, and records may
    share a whole series, so that leaving a test out copies no results.
    """

    offsets: Ints
    spans: Ints
    value: Floats
    time: Floats
    worst: Floats
    source: Ints

    @classmethod
    def of_rows(cls, rows: ResultRows) -> "SeriesTable":
        is_edge = np.ones(len(rows.test) + 1, np.bool_)
        is_edge[1:-1], is_edge[rows.offsets] = rows.test[1:] != rows.test[:-1], True
        edges = is_edge.nonzero()[0]
        spans = np.column_stack((rows.test[edges[:-1]], edges[:-1], edges[1:]))
        return cls(edges.searchsorted(rows.offsets), spans, *rows[2:])

    def as_rows(self) -> ResultRows:
        """The rows, which are copied only if they are not already end to end."""
        test, start, stop = self.spans.T
        edges = offsets_of(stop - start)
        rows: Ints | slice = slice(edges[-1])
        if (moved := start - edges[:-1]).any():
            rows = np.repeat(moved, stop - start) + np.arange(edges[-1])
        results = self.value[rows], self.time[rows], self.worst[rows], self.source[rows]
        return ResultRows(edges[self.offsets], np.repeat(test, stop - start), *results)

    @property
    def test(self) -> Ints:
        return self.spans[:, TEST]

    @property
    def newest(self) -> Ints:
        """Each series' last row."""
        return self.spans[:, STOP] - 1

    def keep(self, series: Mask) -> "SeriesTable":
        kept = series.nonzero()[0]
        return self._replace(offsets=kept.searchsorted(self.offsets), spans=self.spans[kept])

    def repeat(self, record: int, count: int) -> "SeriesTable":
        """Copies of one record, which share its rows."""
        spans = self.spans[self.offsets[record] : self.offsets[record + 1]]
        start, stop = (spans[:, START].min(), spans[:, STOP].max()) if len(spans) else (0, 0)
        copies = np.tile(spans - (0, start, start), (count, 1))
        rows = slice(start, stop)
        results = self.value[rows], self.time[rows], self.worst[rows], self.source[rows]
        return SeriesTable(np.arange(count + 1) * len(spans), copies, *results)


@njit(cache=True)
def sort_rows(key: Floats, other: Floats, source: Ints) -> None:
    """Sort three columns by the first, stably. Runs that are in order are merged as they are."""
    while _run_end(key, 0) < len(key):
        keys, others, sources, start = key.copy(), other.copy(), source.copy(), 0
        while start < len(key):
            left = start
            middle = right = _run_end(keys, start)
            stop = _run_end(keys, middle)
            for row in range(start, stop):
                if right == stop or (left < middle and keys[left] <= keys[right]):
                    taken, left = left, left + 1
                else:
                    taken, right = right, right + 1
                key[row], other[row], source[row] = keys[taken], others[taken], sources[taken]
            start = stop


@njit(cache=True)
def _run_end(key: Floats, start: int) -> int:
    stop = min(start + 1, len(key))
    while stop < len(key) and not key[stop] < key[stop - 1]:
        stop += 1
    return stop
