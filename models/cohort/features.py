"""Summary statistics of each test's series, insensitive to how often it is charted.

A series is read as an hourly chart would hold it, in hours counted back from the record's newest
result. All of an hour's results go into its mean, and its newest stands for it in the extremes
and the spread. A monitor that reports every minute thus gives the features of an hourly round.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numba import njit
from numpy.typing import NDArray

from models.arrays import Floats, Ints, Mask
from models.catalogue import Definition, Limits
from models.cohort.cohort import Cohort
from models.serialization import FloatMatrix, FloatVector, IntMatrix, MaskVector, require

Matrix = NDArray[np.float32]

# The leading columns, which describe the record as a whole. SPAN is the hours that it covers.
AGE, SEX, SPAN = range(3)
LEADING = 3
_HALF_LIFE = 8.0
_NEVER = 1e6
_HALF_MILLISECOND = 0.0005


class Stat(IntEnum):
    """A statistic of one test's series."""

    LAST = 0
    FIRST = 1
    LOWEST = 2
    HIGHEST = 3
    MEAN = 4
    # A mean in which a result counts half for every `_HALF_LIFE` hours of age.
    RECENT = 5
    SPREAD = 6  # The standard deviation.
    CHANGE = 7
    # How many hours have a result, and how many have passed since the last. Where absence reads
    # as normal, only abnormal results count.
    HOURS = 8
    SINCE = 9


_STATS = len(Stat)


@dataclass(frozen=True, eq=False)
class Features:
    """The statistics of each test that a model reads, and their columns."""

    # By test and `Stat`; -1 where the statistic is not wanted.
    columns: IntMatrix
    additive: MaskVector
    # Where this is not NaN, a value up to it reads as 0, and so does having no result.
    normal_up_to: FloatVector
    width: int
    # By test, the ends of its normal range, or NaN. With a high end, `columns` describe the
    # distance above it, not the value. `low_columns` describe the distance below the low end.
    normal: FloatMatrix = field(default_factory=lambda: np.empty((0, 2)))
    low_columns: IntMatrix = field(default_factory=lambda: np.empty((0, len(Stat)), np.int64))

    def __post_init__(self) -> None:
        tests = len(self.additive)
        if not len(self.normal):
            object.__setattr__(self, "normal", np.full((tests, 2), np.nan))
            object.__setattr__(self, "low_columns", np.full((tests, len(Stat)), -1))
        fits = self.columns.shape == self.low_columns.shape == (tests, len(Stat))
        fits &= len(self.normal_up_to) == tests and self.normal.shape == (tests, 2)
        require(fits, "the feature table has the wrong shape")
        columns = np.append(self.columns, self.low_columns)
        wanted = np.sort(columns[columns != -1])
        require(self.width == LEADING + len(wanted), "the feature table has the wrong width")
        require(np.array_equal(wanted, np.arange(LEADING, self.width)), "a feature is misplaced")

    @classmethod
    def of(
        cls,
        tests: Sequence[Definition],
        stats: Sequence[Sequence[Stat]],
        normal: Sequence[Limits] = (),
        normal_up_to: Sequence[float | None] = (),
    ) -> "Features":
        """The given statistics of each test or, given its `normal` range, of each side of that."""
        ranges = normal or [Limits()] * len(tests)
        high, low = np.full((2, len(tests), len(Stat)), -1, np.int64)
        width = LEADING
        for test, (wanted, limits) in enumerate(zip(stats, ranges, strict=True)):
            sides = [high] * (limits.high is not None) + [low] * (limits.low is not None)
            for columns in sides or [high]:
                columns[test, list(wanted)] = np.arange(width, width + len(wanted))
                width += len(wanted)
                wanted = [stat for stat in wanted if stat != Stat.SINCE]
        additive = np.array([test.additive for test in tests], np.bool_)
        defaults = np.array(normal_up_to or [None] * len(tests), np.float64)
        ends = np.array([(limits.low, limits.high) for limits in ranges], np.float64)
        return cls(high, additive, defaults, width, ends.reshape(-1, 2), low)

    def __call__(self, cohort: Cohort) -> tuple[Matrix, Mask]:
        """A row of features for each record, NaN where unknown, and the tests that it has.

        A test whose absence reads as normal is never counted as present: it is never missing.
        """
        series = cohort.series
        results = cohort.age, cohort.sex, series.offsets, series.spans, series.value, series.time
        sides = self.columns, self.low_columns, self.normal
        return _features(*(*results, *sides, self.additive, self.normal_up_to, self.width))


@njit(cache=True, nogil=True)
def _features(
    age: Floats,
    sex: Floats,
    offsets: Ints,
    spans: Ints,
    value: Floats,
    time: Floats,
    columns: Ints,
    low_columns: Ints,
    normal: Floats,
    additive: Mask,
    normal_up_to: Floats,
    width: int,
) -> tuple[Matrix, Mask]:
    matrix = np.empty((len(age), width), np.float32)
    present = np.zeros((len(age), len(columns)), np.bool_)
    # The features of a record with no results.
    blank = np.full(width, np.nan, np.float32)
    for test in range(len(columns)):
        for stat in range(_STATS if normal_up_to[test] < np.inf else 0):
            for column in (columns[test, stat], low_columns[test, stat]):
                if column >= 0:
                    blank[column] = _NEVER if stat == _STATS - 1 else 0
    # By test: the statistics of each side of its last series, and that series' start and end.
    stats, known = np.empty((len(columns), 2, _STATS)), np.full((len(columns), 2), -1.0)
    for record in range(len(age)):
        row, own = matrix[record], spans[offsets[record] : offsets[record + 1]]
        for column in range(width):
            row[column] = blank[column]
        begin, end = _extent(own, time, normal_up_to)
        row[AGE], row[SEX], row[SPAN] = age[record], sex[record], (end - begin) / 3600
        for series in range(len(own)):
            test, start, stop = own[series, 0], own[series, 1], own[series, 2]
            limit, low, high = normal_up_to[test], normal[test, 0], normal[test, 1]
            for side in range(2):
                sign, edge = (-1.0, low) if side else (1.0, high)
                if np.isnan(edge) and (side or not np.isnan(low)):
                    continue
                if known[test, 0] != start or known[test, 1] != end:
                    results = value[start:stop], time[start:stop]
                    _summarise(*results, sign, edge, end, additive[test], limit, stats[test, side])
                for stat in range(_STATS):
                    column = low_columns[test, stat] if side else columns[test, stat]
                    if column >= 0:
                        row[column] = stats[test, side, stat]
            known[test, 0], known[test, 1], present[record, test] = start, end, np.isnan(limit)
    return matrix, present


@njit(cache=True)
def _extent(spans: Ints, time: Floats, normal_up_to: Floats) -> tuple[float, float]:
    """A record's first and last time, ignoring tests with `normal_up_to` if it has others."""
    for every_test in (False, True):
        begin, end = np.inf, -np.inf
        for series in range(len(spans)):
            if every_test or np.isnan(normal_up_to[spans[series, 0]]):
                begin, end = (
                    min(begin, time[spans[series, 1]]),
                    max(end, time[spans[series, 2] - 1]),
                )
        if begin <= end:
            return (end if every_test else begin), end
    return 0.0, 0.0


@njit(cache=True)
def _hours_ago(moment: float, end: float) -> float:
    # To the millisecond, so that shifting every time cannot move a result across an hour's edge.
    return max(0.0, float(np.rint((end - moment) * 1000))) / 3_600_000


@njit(cache=True)
def _summarise(
    value: Floats,
    time: Floats,
    sign: float,
    edge: float,
    end: float,
    additive: bool,
    normal_up_to: float,
    stats: Floats,
) -> None:
    """Fill `stats`, in the order of `Stat`, from one test's values or distances past an edge."""
    first = sample = oldest = np.nan
    lowest, highest = np.inf, -np.inf
    total = recent = weights = deviations = squares = pending = 0.0
    samples = hours = count = 0
    since, hour, hour_end, counted = _NEVER, 0.0, 0.0, np.nan
    for row in range(len(value)):
        if count == 0:
            hour = np.floor(_hours_ago(time[row], end))
            hour_end = end - hour * 3600 + _HALF_MILLISECOND if hour else np.inf
        reading = value[row] if np.isnan(edge) else max(0.0, sign * (value[row] - edge))
        if reading <= normal_up_to:
            reading = 0.0
        else:
            counted = time[row]
        pending, count = pending + reading, count + 1
        # Untimed repeats share a moment, yet each is a measurement of its own.
        if row + 1 < len(value) and time[row] < time[row + 1] < hour_end:
            continue
        if not np.isnan(counted):
            hours += np.floor(since) != hour
            since, counted = _hours_ago(counted, end), np.nan
        sample, mean = (pending, pending) if additive else (reading, pending / count)
        if samples == 0:
            first, oldest = sample, hour
        weight = 0.5 ** (hour / _HALF_LIFE)
        lowest, highest = min(lowest, sample), max(highest, sample)
        total, recent, weights = total + mean, recent + weight * mean, weights + weight
        deviations, squares = deviations + sample - first, squares + (sample - first) ** 2
        samples, pending, count = samples + 1, 0.0, 0

    divisor = float(samples)
    if additive:
        # An amount is a rate over all the hours since its first entry, charted or not.
        divisor = oldest + 1
        weights = (1 - 0.5 ** (divisor / _HALF_LIFE)) / (1 - 0.5 ** (1 / _HALF_LIFE))
    spread = np.sqrt(max(0.0, squares / samples - (deviations / samples) ** 2))
    stats[0], stats[1], stats[2], stats[3] = sample, first, lowest, highest
    stats[4], stats[5] = total / divisor, recent / weights if weights > 0 else sample
    stats[6], stats[7] = (spread, sample - first) if samples > 1 else (np.nan, np.nan)
    stats[8], stats[9] = hours, since
