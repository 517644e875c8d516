"""Live records, reduced to counts of rounded values."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from models.catalogue import ObservationKey
from models.cohort import Preprocessor
from models.errors import ErrorDetail
from models.inference.reply import Used
from models.monitoring.common_codes import CommonCodes

# How many records had each rounded value of a test. None stands for one that could not be read.
Counts = Counter[float | None]
# A test's latest values in blocks, the newest last. Within a block they are sorted.
RecentValues = list[list[float | None]]

_BLOCK, _BLOCKS = 5, 30
_UNREADABLE = ("bad_value", "bad_unit")
_MAX_CODE_LENGTH = 100
# A patient who was among a test's last few is counted again only once in so many results.
_LAST_PATIENTS, _REPEATS = 8, 6
_MAX_LAST_VALUES = 50_000


@dataclass
class DailyCounts:
    """Counts of records and values, for a day or a sum of days."""

    records: int = 0
    refused: int = 0
    # The answered records that `tests` is of. Under heavy load they are a sample.
    sampled: int = 0
    # Records by code and reason.
    ignored: Counter[tuple[str, str]] = field(default_factory=Counter)
    tests: dict[str, Counts] = field(default_factory=dict)

    def __add__(self, other: "DailyCounts") -> "DailyCounts":
        tests = self.tests | other.tests
        for test in self.tests.keys() & other.tests.keys():
            tests[test] = self.tests[test] + other.tests[test]
        totals = self.records + other.records, self.refused + other.refused
        return DailyCounts(
            *totals, self.sampled + other.sampled, self.ignored + other.ignored, tests
        )


def append_recent(recent: RecentValues, values: Iterable[float | None]) -> RecentValues:
    pending = [value for block in recent[-1:] for value in block] + list(values)
    blocks = [pending[start : start + _BLOCK] for start in range(0, len(pending), _BLOCK)]
    blocks = [sorted(block, key=lambda value: value or 0) for block in blocks[-_BLOCKS:]]
    return (recent[:-1] + blocks)[-_BLOCKS:]


class StreamCounter:
    """Counts one stream of records. Its recent patients are kept in memory only."""

    def __init__(self, codes: CommonCodes | None = None) -> None:
        self._codes = codes or CommonCodes()
        self._day = DailyCounts()
        self._new_values: defaultdict[str, list[float | None]] = defaultdict(list)
        self._patients = defaultdict[str, deque[Hashable]](lambda: deque(maxlen=_LAST_PATIENTS))
        self._repeats: Counter[str] = Counter()
        self._last_values: dict[tuple[str, str], float | None] = {}

    def add(
        self,
        preprocessor: Preprocessor,
        patient: str | float,
        keys: Sequence[ObservationKey],
        used: list[Used] | None,
        ignored: list[ErrorDetail],
    ) -> None:
        """`patient` is the encounter or, failing that, the age. `used` is None for a refusal."""
        day, values = self._day, dict[str, float | None]()
        day.sampled += used is not None
        day.refused += used is None
        for result in used or ():
            lowest, highest = preprocessor.definitions[preprocessor.column[result["code"]]].possible
            # Sodium or pH would be one or two values to two figures.
            values[result["code"]] = _rounded(result["value"], 3 if highest < 10 * lowest else 2)
        unreadable = self._count_ignored(preprocessor, keys, ignored) if ignored else set()
        for test, value in (dict.fromkeys(unreadable) | values).items():
            if test not in day.tests:
                day.tests[test] = Counter()
            # An encounter's answer goes on using an old value when the new one is unreadable.
            if isinstance(patient, str) and self._is_unchanged(patient, test, value):
                value, is_new = (None, True) if test in unreadable else (value, False)
            else:
                is_new = True
            day.tests[test][value] += 1
            if is_new and self._is_due(patient, test):
                self._new_values[test].append(value)

    def take(self, records: int) -> tuple[DailyCounts, dict[str, list[float | None]]]:
        """Return and reset the counts, and each test's new values.

        `records` is the true number of records, of which those added may be a sample.
        """
        day, new_values = self._day, dict(self._new_values)
        self._day, self._new_values = DailyCounts(), defaultdict(list)
        scale = max(1, records / (day.sampled + day.refused or 1))
        ignored = Counter({code: round(count * scale) for code, count in day.ignored.items()})
        refused = round(day.refused * scale)
        return DailyCounts(records, refused, day.sampled, ignored, day.tests), new_values

    def _count_ignored(
        self, preprocessor: Preprocessor, keys: Sequence[ObservationKey], details: list[ErrorDetail]
    ) -> set[str]:
        """Count what was ignored, and return the tests with an unreadable value or unit."""
        distinct = set(keys)
        by_code = {key[0]: key for key in distinct}
        reasons = {(detail["code"], detail["reason"]) for detail in details if "code" in detail}

        def name(code: str) -> str:
            # A diagnosis could identify a patient, and the code map has no use for it.
            if code not in by_code:
                return "diagnoses"
            return self._codes.storable_code(by_code[code], preprocessor.keys)[:_MAX_CODE_LENGTH]

        self._day.ignored.update({(name(code), reason) for code, reason in reasons})
        bad = {code for code, reason in reasons if reason in _UNREADABLE}
        tests = (preprocessor.keys.identify(key)[0] for key in distinct if key[0] in bad)
        return {test.name for test in tests if test and test.name in preprocessor.column}

    def _is_unchanged(self, encounter: str, test: str, value: float | None) -> bool:
        """Whether the encounter's last answer used this value too."""
        if len(self._last_values) > _MAX_LAST_VALUES:
            self._last_values.clear()
        before, self._last_values[encounter, test] = self._last_values.get((encounter, test)), value
        return value is not None and value == before

    def _is_due(self, patient: Hashable, test: str) -> bool:
        """Thin out repeats, lest one patient's hourly results look like a change in everyone's."""
        if patient not in self._patients[test]:
            self._patients[test].append(patient)
            return True
        self._repeats[test] += 1
        return self._repeats[test] % _REPEATS == 0


@lru_cache(maxsize=16384)
def _rounded(value: float, figures: int) -> float:
    return float(f"{value:.{figures}g}")
