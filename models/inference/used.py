"""Describes the results that an answer rests on."""

from collections.abc import Callable
from math import nan

import numpy as np
from numba import njit

from models.arrays import Floats, Ints
from models.catalogue import ObservationKey
from models.catalogue.values import comparator_of
from models.cohort import Preprocessor
from models.cohort.cohort import DERIVED
from models.cohort.series import STOP, TEST, SeriesTable
from models.inference.reply import Used
from models.record import Records

# `blank_result` for one preprocessor.
BlankResult = Callable[[int, ObservationKey | int, str], Used]


class UsedResults:
    """Each series' newest result, as it is stored and as it was sent."""

    def __init__(self, blank: BlankResult, records: Records, series: SeriesTable) -> None:
        columns = series.spans, series.value, series.source, records.key_index, records.value
        kinds, self._rows, self._numbers = _newest(*columns)
        tests, indexes = kinds.tolist()
        keys = [records.keys[index] if index >= 0 else index for index in indexes]
        texts = [records.texts[index] if records.texts and index >= 0 else "" for index in indexes]
        self._blanks = list(map(blank, tests, keys, texts))
        self._comparators = records.comparators
        self.offsets: list[int] = series.offsets.tolist()

    def of(self, record: int) -> list[Used]:
        own = slice(self.offsets[record], self.offsets[record + 1])
        blanks, entries = self._blanks, []
        kinds, numbers = self._rows[0, own].tolist(), self._numbers[:, own].tolist()
        for kind, value, sent in zip(kinds, *numbers, strict=True):
            entry = blanks[kind].copy()
            entry["value"] = value
            if sent == sent:
                entry["sent_value"] = sent
            entries.append(entry)
        if self._comparators:
            for entry, source in zip(entries, self._rows[1, own].tolist(), strict=True):
                if source in self._comparators:
                    entry["comparator"] = self._comparators[source]
        return entries


def blank_result(
    preprocessor: Preprocessor, test: int, key: ObservationKey | int, text: str
) -> Used:
    """An entry without its numbers. The key of a result that was not sent is its source."""
    blank: Used = {
        "code": preprocessor.tests[test],
        "value": nan,
        "unit": preprocessor.units[test],
        "sent_value": text or None,
        "sent_unit": None if isinstance(key, int) else key[1],
    }
    if key == DERIVED:
        blank["derived"] = True
    if text and (comparator := comparator_of(text)):
        blank["comparator"] = comparator
    if not isinstance(key, int) and (matched_by := preprocessor.keys.matched_by(key)):
        blank["matched_by"], blank["sent_code"] = matched_by, key[0]
    return blank


@njit(cache=True, nogil=True)
def _newest(
    spans: Ints, value: Floats, source: Ints, key_index: Ints, sent: Floats
) -> tuple[Ints, Ints, Floats]:
    """The kinds, and of each series' newest result its kind and source, and its two numbers.

    A kind is a test and a key's index, which results may share. The numbers are the stored and
    the sent one.
    """
    kinds, count = np.empty((2, len(spans)), np.int64), 0
    rows, numbers = np.empty((2, len(spans)), np.int64), np.empty((2, len(spans)))
    # By test, its last kind.
    last = np.full(spans[:, TEST].max() + 1 if len(spans) else 0, -1)
    for at in range(len(spans)):
        test, row = spans[at, TEST], spans[at, STOP] - 1
        key, number = source[row], np.nan
        if source[row] >= 0:
            key, number = key_index[source[row]], sent[source[row]]
        if last[test] < 0 or kinds[1, last[test]] != key:
            kinds[0, count], kinds[1, count], last[test] = test, key, count
            count += 1
        rows[0, at], rows[1, at] = last[test], source[row]
        numbers[0, at], numbers[1, at] = value[row], number
    return kinds[:, :count], rows, numbers
