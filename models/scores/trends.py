"""The measures that take more than one test's newest value: changes, rates and saturation."""

import numpy as np
from numba import njit

from models.arrays import Floats, Ints
from models.record.times import HOUR

_RISE, _FALL = 1, -1
# Each change's test, direction and hours. Creatinine's are KDIGO's, and the rest Wardcast's own.
_CHANGES = {
    "creatinine_rise": ("creatinine", _RISE, 48),
    "gcs_fall": ("gcs", _FALL, 24),
    "heart_rate_fall": ("heart_rate", _FALL, 6),
    "heart_rate_rise": ("heart_rate", _RISE, 6),
    "hemoglobin_fall": ("hemoglobin", _FALL, 24),
    "platelets_fall": ("platelets", _FALL, 48),
    "sodium_fall": ("sodium", _FALL, 24),
    "sodium_rise": ("sodium", _RISE, 24),
    "spo2_fall": ("spo2", _FALL, 6),
    "systolic_fall": ("systolic_bp", _FALL, 6),
    "troponin_i_rise": ("troponin_i", _RISE, 24),
    "troponin_t_rise": ("troponin_t", _RISE, 24),
}
# The same of each highest or lowest value, which counts for some hours after it has passed.
_EXTREMES = {"sodium_trough": ("sodium", _FALL, 24), "temperature_peak": ("temperature", _RISE, 12)}
_NAMED = ("creatinine", "urine_output", "weight", "spo2", "sao2", "paco2", "pvco2")

# The tests that the measures read, and the measures in the order in which they are written.
_TABLED = _CHANGES | _EXTREMES
TREND_TESTS = tuple(dict.fromkeys((*_NAMED, *(test for test, _, _ in _TABLED.values()))))
TRENDS = (
    *("creatinine_ratio", "saturation", "carbon_dioxide"),
    *("urine_rate_6h", "urine_rate_12h", "urine_rate_24h", "urine_per_day", *_TABLED),
)

_ROWS = tuple(
    (TRENDS.index(name), TREND_TESTS.index(test), sign, hours, name in _CHANGES)
    for name, (test, sign, hours) in _TABLED.items()
)
# KDIGO's window for the ratio of creatinine.
_RATIO_HOURS = 168
_DEFAULT_KILOGRAMS = 70.0


@njit(cache=True)
def write_trends(spans: Ints, value: Floats, time: Floats, out: Floats) -> None:
    """Fill `out` in the order of TRENDS. `spans` has the first and last row of each TREND_TEST."""
    creatinine, urine, weight, spo2, sao2, paco2, pvco2 = spans[:7]
    if creatinine[1] > creatinine[0]:
        lowest = _earlier(creatinine, value, time, _RATIO_HOURS, _RISE)
        out[0] = round(value[creatinine[1]] / lowest, 6)
    out[1], out[2] = _newer(spo2, sao2, value, time), _newer(paco2, pvco2, value, time)
    if urine[1] > urine[0]:
        kilograms = value[weight[1]] if weight[1] >= 0 else _DEFAULT_KILOGRAMS
        for index, hours in enumerate((6, 12, 24)):
            out[3 + index] = _hourly(urine, value, time, hours) / kilograms
        out[6] = 24 * _hourly(urine, value, time, 24)
    for measure, test, sign, hours, is_change in _ROWS:
        if spans[test, 1] >= 0 and is_change:
            out[measure] = _change(spans[test], value, time, hours, sign)
        elif spans[test, 1] >= 0:
            out[measure] = _extreme(spans[test], value, time, hours, sign, 0)


@njit(cache=True)
def _newer(first: Ints, second: Ints, value: Floats, time: Floats) -> float:
    """The newest value of two tests, or NaN. The first wins a tie."""
    if second[1] >= 0 and (first[1] < 0 or time[second[1]] > time[first[1]]):
        return float(value[second[1]])
    return float(value[first[1]]) if first[1] >= 0 else np.nan


@njit(cache=True)
def _change(span: Ints, value: Floats, time: Floats, hours: int, sign: int) -> float:
    """How far the newest value has risen, or with a sign of -1 fallen. A lone value gives 0."""
    if span[1] == span[0]:
        return 0.0
    return float(round(sign * (value[span[1]] - _earlier(span, value, time, hours, sign)), 6))


@njit(cache=True)
def _earlier(span: Ints, value: Floats, time: Floats, hours: int, sign: int) -> float:
    """The lowest value before the newest, or with a sign of -1 the highest, within these hours.

    The one just before the newest always counts, since a daily test is seldom on time.
    """
    return _extreme(span, value, time, hours, -sign, 1)


@njit(cache=True)
def _extreme(span: Ints, value: Floats, time: Floats, hours: int, sign: int, skip: int) -> float:
    """The highest value, or with a sign of -1 the lowest, of these hours but the newest `skip`."""
    extreme, row = value[span[1] - skip], span[1] - skip
    while row >= span[0] and time[span[1]] - time[row] <= hours * HOUR:
        extreme, row = sign * max(sign * extreme, sign * value[row]), row - 1
    return float(extreme)


@njit(cache=True)
def _hourly(span: Ints, value: Floats, time: Floats, hours: int) -> float:
    """The amount an hour over the latest run of entries that covers these hours, or NaN."""
    total = 0.0
    for row in range(span[1], span[0] - 1, -1):
        # An entry is the amount since the one before it. The first covers as long as the second.
        since = time[row - 1] if row > span[0] else 2 * time[row] - time[row + 1]
        total, elapsed = total + value[row], (time[span[1]] - since) / HOUR
        if elapsed >= hours - 1e-6:
            return float(total / elapsed)
    return np.nan
