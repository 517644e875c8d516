"""Reports the input that a model did not use, so that nothing is dropped silently."""

from collections import Counter
from dataclasses import replace
from math import inf, isnan

import numpy as np

from models.arrays import Ints
from models.catalogue import Definition, Exclusion, Reason
from models.catalogue.code_map import LEFT_OUT
from models.catalogue.text_values import expected_text, holds_result
from models.cohort.preprocessing import Preprocessed, Preprocessor
from models.cohort.unused import UNREADABLE, rows_to_report
from models.errors import ErrorDetail
from models.record import Records, iso
from models.record.records import EARLIER
from models.record.times import HOUR

MAY_BE_CRITICAL = " was not read, and may be a critical "
UNREAD = "{}" + MAY_BE_CRITICAL + "{}: check it ({})."

_MAX_QUOTE = 120
_NAMES = [reason.name.lower() for reason in Reason]
_DEFAULT_DETAILS = {
    Reason.BAD_VALUE: "the value is not a number",
    Reason.NO_VALUE: "there is no value",
    LEFT_OUT.reason: LEFT_OUT.detail,
    Reason.RETRACTED: "the result was retracted",
}
# Each has the row, the index of its key, and its reason.
_RowsByRecord = dict[int, list[list[int]]]


class IgnoredReport:
    """What a preprocessor left out, and the resulting warnings."""

    def __init__(
        self, preprocessor: Preprocessor, records: Records, preprocessed: Preprocessed | None = None
    ) -> None:
        preprocessed = preprocessed or preprocessor.transform(records)
        self._preprocessor, self.records, self.preprocessed = preprocessor, records, preprocessed
        self._reason, self._as_of = preprocessed.reason, preprocessed.as_of
        # By record: its unused observations, and its newest of each key and kind.
        self._rows: _RowsByRecord = {}
        self._newest: _RowsByRecord = {}
        if np.count_nonzero(self._reason):
            earlier = np.array(records.earlier or [0] * len(records), np.int64)
            columns = records.key_index, records.value, records.time, self._reason
            found = rows_to_report(records.offsets, earlier, *columns, len(records.keys))
            self._rows, self._newest = map(_by_record, found)

    def ignored(self, record: int) -> list[ErrorDetail]:
        details = self._observations(record) if record in self._rows else []
        for diagnosis in self.records.diagnoses[record]:
            exclusion = self._preprocessor.map_diagnosis(diagnosis)
            if isinstance(exclusion, Exclusion) and diagnosis.location != EARLIER:
                details.append(_error_detail(diagnosis.location, diagnosis.code, *exclusion[:2]))
        return details

    def warnings(self, record: int) -> list[str]:
        """Warns of unreadable results, so that they do not pass for normal."""
        if record not in self._newest:
            return []
        return [
            f"The newest {name} could not be read and may be critical: check it"
            f" ({self._locate(record, row)})."
            for name, row in self.unreadable(record).items()
        ] + [
            UNREAD.format(self._code(row), name, self._locate(record, row))
            for name, row in self._suspected(record).items()
        ]

    def unreadable(self, record: int) -> dict[str, int]:
        """The tests with critical limits whose newest result could not be read, and its row."""
        skipped = [
            (test.name, row)
            for row, key, reason in self._newest.get(record, ())
            if reason in UNREADABLE and (test := self._identify(key)[0]) and test.may_be_critical
        ]
        if not skipped:
            return {}
        newest = self._newest_by_test(skipped + self._read(record)).items()
        return {name: row for name, row in newest if self._reason[row]}

    def counts(self) -> list[dict[str, object]]:
        """How many observations and diagnoses were left out, by code and reason."""
        counts: Counter[tuple[str, int]] = Counter()
        for rows in self._rows.values():
            counts.update((self.records.keys[key][0], reason) for _, key, reason in rows)
        for diagnoses in self.records.diagnoses:
            for mapped in map(self._preprocessor.map_diagnosis, diagnoses):
                if isinstance(mapped, Exclusion):
                    counts["diagnoses", mapped.reason] += 1
        return [
            {"code": code, "reason": _NAMES[reason], "count": count}
            for (code, reason), count in counts.most_common()
        ]

    def _suspected(self, record: int) -> dict[str, int]:
        """The tests with critical limits that unknown codes may be, unless read since."""
        records, suspect = self.records, self._preprocessor.keys.suspect
        start = self._as_of[record] - self._preprocessor.hours * HOUR
        suspected = [
            (test.name, row)
            for row, key, reason in self._newest[record]
            if reason == Reason.UNKNOWN_CODE
            and (test := suspect(records.keys[key]))
            and not records.time[row] < start
            and holds_result(test, self._value(row))
        ]
        if not suspected:
            return {}
        read = self._newest_by_test(self._read(record))
        return {
            name: row
            for name, row in self._newest_by_test(suspected).items()
            if name not in read or not records.time[read[name]] > records.time[row]
        }

    def _identify(self, key: int) -> tuple[Definition | None, Exclusion | None]:
        return self._preprocessor.keys.identify(self.records.keys[key])

    def _value(self, row: int) -> float | str:
        records = self.records
        if records.exclusion[row] == Reason.USED:
            return float(records.value[row])
        return records.texts[records.key_index[row]] if records.texts else ""

    def _code(self, row: int) -> str:
        return " ".join(self.records.keys[self.records.key_index[row]][0][:_MAX_QUOTE].split())

    def _observations(self, record: int) -> list[ErrorDetail]:
        first, details = int(self.records.offsets[record]), []
        locate, keys = self.records.locator(record), self.records.keys
        for row, key, reason in self._rows[record]:
            if (location := locate(row - first)) != EARLIER:
                test, exclusion = self._identify(key)
                key_detail = exclusion and exclusion.reason == reason and exclusion.detail
                detail = key_detail or self._detail(record, row, test, reason)
                details.append(_error_detail(location, keys[key][0], reason, detail))
        return details

    def _locate(self, record: int, row: int) -> str:
        return self.records.locator(record)(row - int(self.records.offsets[record]))

    def _detail(self, record: int, row: int, test: Definition | None, reason: int) -> str:
        if test and reason == Reason.BAD_VALUE and (expected := expected_text(test)):
            return expected
        if test is None or self.records.exclusion[row] == reason:
            return self.records.details.get(row) or _DEFAULT_DETAILS[Reason(reason)]
        if reason == Reason.STALE:
            hours, newest = self._preprocessor.hours, iso(self._as_of[record])
            return f"more than {hours:g} hours older than the newest result, {newest}"
        key = self.records.keys[self.records.key_index[row]]
        match, value = self._preprocessor.keys.match(key), float(self.records.value[row])
        test = replace(test, possible=self._preprocessor.keys.possible(test, key))
        return _impossible(test, value, key[1], value * match.scale + match.shift) or (
            f"dated {iso(self.records.time[row])}, which is after tomorrow; check the year"
        )

    def _read(self, record: int) -> list[tuple[str, int]]:
        """The test and the row of each key's newest result that was read."""
        return [
            (test.name, row)
            for row, key, reason in self._newest[record]
            if not reason and (test := self._identify(key)[0])
        ]

    def _newest_by_test(self, results: list[tuple[str, int]]) -> dict[str, int]:
        """Each test's newest row. Of two at one time, one that was not read is the newer."""

        def recency(result: tuple[str, int]) -> tuple[float, bool, int]:
            time = self.records.time[row := result[1]]
            return (inf, False, row) if isnan(time) else (time, bool(self._reason[row]), row)

        return dict(sorted(results, key=recency))


def _by_record(table: Ints) -> _RowsByRecord:
    rows: _RowsByRecord = {}
    for record, *row in table.tolist():
        rows.setdefault(record, []).append(row)
    return rows


def _error_detail(location: str, code: str, reason: int, detail: str) -> ErrorDetail:
    return {"location": location, "code": code, "reason": _NAMES[reason], "detail": detail}


def _impossible(test: Definition, value: float, unit: str | None, stored: float) -> str | None:
    lowest, highest = test.possible
    if test.kind == "flag":
        return None if stored in (0, 1) else f"{test.name} is 0 or 1, not {value:g}"
    if lowest <= stored <= highest:
        return None
    given = f"{value:g} {unit or ''}".strip()
    accepted = f"{lowest:g} to {highest:g} {test.unit or ''}".strip()
    return f"{test.name} of {given} is not possible ({accepted}); check the value and its unit"
