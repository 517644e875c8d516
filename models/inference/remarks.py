"""Acts on panic flags, and on unread results that may be critical."""

from dataclasses import replace
from itertools import chain
from math import inf, isnan

from models.catalogue import Exclusion, Reason, parse_value
from models.cohort import Preprocessor
from models.cohort.ignored import UNREAD
from models.cohort.preprocessing import end_of_tomorrow
from models.record import PatientRecord
from models.record.records import EARLIER
from models.record.times import HOUR

MAX_WARNINGS = 20
_PANIC_FLAG = "panic_flag", None, None


def apply_remarks(record: PatientRecord, preprocessor: Preprocessor) -> PatientRecord:
    """The record with a warning for each remark that stands, and a `panic_flag` if one does.

    Corrections must have been applied. A remark stands until its test has a newer result.
    """
    if not record.remarks:
        return record
    history, warnings, flagged = _History(record, preprocessor), {}, []
    for row, (label, panic, suspected) in record.remarks.items():
        test, location = history.tests[row], record.locate(row)
        if not history.stands(row):
            continue
        if panic:
            flagged.append(record.times[row])
            warnings[False, test] = f"The laboratory flagged {label} as critical ({location})."
        if suspected and history.newest_number.get(suspected, -inf) <= history.times[row]:
            warnings[True, test] = UNREAD.format(label, suspected, location)
    shown = [warnings[key] for key in sorted(warnings)[:MAX_WARNINGS]]
    count = len(record.keys)
    return replace(
        record,
        keys=[*record.keys, *[_PANIC_FLAG] * len(flagged)],
        values=[*record.values, *[1.0] * len(flagged)],
        times=[*record.times, *flagged],
        statuses=None,
        # The flags were not sent as observations, so they are never listed as ignored.
        locate=lambda row: record.locate(row) if row < count else EARLIER,
        warnings=[*shown, *record.warnings],
    )


class _History:
    """When each test of a record last had a result. An untimed result is the newest."""

    def __init__(self, record: PatientRecord, preprocessor: Preprocessor) -> None:
        self.tests = list(map(preprocessor.keys.canonical_name, record.keys))
        self.times = [inf if isnan(time) else time for time in record.times]
        self._values = [v if isinstance(v, Exclusion) else parse_value(v) for v in record.values]
        self.newest_number: dict[str, float] = {}
        self._newest_text: dict[str, float] = {}
        end, horizon = -inf, end_of_tomorrow()
        rows = zip(record.keys, self.tests, self.times, self._values, strict=True)
        name = preprocessor.keys.canonical_name
        newest = map(record.earlier.row, record.earlier.newest(horizon)) if record.earlier else ()
        earlier = ((key, name(key), time, value) for time, key, value in newest)
        for key, test, time, value in chain(rows, earlier):
            # A mistyped year must not clear a flag.
            if horizon < time < inf:
                continue
            if not isinstance(value, Exclusion):
                self.newest_number[test] = max(time, self.newest_number.get(test, time))
                if end < time < inf and not preprocessor.keys.identify(key)[1]:
                    end = time
            elif value.text:
                self._newest_text[test] = max(time, self._newest_text.get(test, time))
        self._window_start = end - preprocessor.hours * HOUR

    def stands(self, row: int) -> bool:
        """Whether the result is its test's newest, in the window, and not retracted."""
        test, value = self.tests[row], self._values[row]
        newest = max(self._window_start, self.newest_number.get(test, -inf))
        # Only a result in words, such as a culture's, is superseded by words.
        if isinstance(value, Exclusion):
            if value.reason == Reason.RETRACTED:
                return False
            newest = max(newest, self._newest_text.get(test, -inf))
        return self.times[row] >= newest
