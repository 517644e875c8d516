"""Describes the results that an answer rests on."""

from math import nan

import numpy as np
from numba import njit

from models.arrays import Floats, Ints
from models.catalogue.values import comparator_of
from models.cohort import Preprocessor
from models.cohort.cohort import DERIVED
from models.cohort.series import STOP, TEST, SeriesTable
from models.inference.reply import Used
from models.record import Records


class UsedResults:
    """Each series' newest result, as it is stored and as it was sent."""

    def __init__(self, preprocessor: Preprocessor, records: Records, series: SeriesTable) -> None:
        self._preprocessor, self._records = preprocessor, records
        columns = series.spans, series.value, series.source, records.key_index, records.value
        self._kinds, self._sources, self._values, self._sent = _newest(
            *columns, len(preprocessor.tests)
        )
        self.offsets: list[int] = series.offsets.tolist()
        # By kind, an entry without its numbers. Copying one is faster than making it.
        self._blanks: dict[int, Used] = {}

    def of(self, record: int) -> list[Used]:
        rows, blanks = slice(self.offsets[record], self.offsets[record + 1]), self._blanks
        columns = self._kinds[rows].tolist(), self._values[rows].tolist(), self._sent[rows].tolist()
        entries = []
        for kind, value, sent in zip(*columns, strict=True):
            entry = (blanks.get(kind) or self._add_blank(kind)).copy()
            entry["value"] = value
            if sent == sent:
                entry["sent_value"] = sent
            entries.append(entry)
        if comparators := self._records.comparators:
            for entry, source in zip(entries, self._sources[rows].tolist(), strict=True):
                if source in comparators:
                    entry["comparator"] = comparators[source]
        return entries

    def _add_blank(self, kind: int) -> Used:
        preprocessor, records = self._preprocessor, self._records
        index, test = divmod(kind, len(preprocessor.tests))
        blank = self._blanks[kind] = {
            "code": preprocessor.tests[test],
            "value": nan,
            "unit": preprocessor.units[test],
            "sent_value": None,
            "sent_unit": None,
        }
        if index == DERIVED:
            blank["derived"] = True
        elif index >= 0:
            code, blank["sent_unit"], _ = key = records.keys[index]
            if records.texts and (text := records.texts[index]):
                blank["sent_value"] = text
                if comparator := comparator_of(text):
                    blank["comparator"] = comparator
            if matched_by := preprocessor.keys.matched_by(key):
                blank["matched_by"], blank["sent_code"] = matched_by, code
        return blank


@njit(cache=True, nogil=True)
def _newest(
    spans: Ints, value: Floats, source: Ints, key_index: Ints, sent: Floats, tests: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """Of each series' newest result: its kind, its source, and its stored and sent numbers.

    A kind is one number for a test and a key's index, or DERIVED or AVERAGED in the key's place.
    """
    kinds, sources = np.empty(len(spans), np.int64), np.empty(len(spans), np.int64)
    values, numbers = np.empty(len(spans)), np.empty(len(spans))
    for at in range(len(spans)):
        row = spans[at, STOP] - 1
        key, number = source[row], np.nan
        if source[row] >= 0:
            key, number = key_index[source[row]], sent[source[row]]
        kinds[at], sources[at] = key * tests + spans[at, TEST], source[row]
        values[at], numbers[at] = value[row], number
    return kinds, sources, values, numbers
