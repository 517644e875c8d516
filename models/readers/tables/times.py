"""Dates and times as exports and spreadsheets write them. An ambiguous one is never guessed."""

import math
import re
from collections.abc import Container, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np

from models.arrays import Floats
from models.readers.table import Column
from models.readers.tables import cells
from models.record.times import seconds_in

# Wide enough for data whose dates were shifted, and narrow enough to catch a spreadsheet's day 0.
YEARS = range(1901, 2300)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC).replace(tzinfo=None)
_ISO = "write ISO 8601, such as 2026-03-01T06:10:00Z"

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    month[:letters]: number
    for number, month in enumerate(_MONTHS.split(), start=1)
    for letters in (3, 4, 9)
}
_LOCAL = re.compile(
    r"(?P<first>\d{1,4}|[a-z]+)(?P<mark>[-/. ]) ?"
    r"(?P<second>\d\d?|[a-z]+)[-/., ] ?(?P<third>\d{1,4})"
    r"(?:[t, ] *(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?P<half>[ap]m)?)?"
    r"\s*(?:(?P<utc>z|utc|gmt)|(?P<offset>[+-]\d\d(?::?\d\d)?))?"
)
_Parsed = datetime | re.Match[str] | None


def read_times(
    columns: Sequence[Column[str]], lenient: Container[int] = (), zone: ZoneInfo | None = None
) -> list[Column[float]]:
    """Seconds since 1970. A time with no zone is in `zone`, else in that of the others, else UTC.

    In the columns at the positions `lenient`, a time that cannot be read is NaN.
    """
    moments = [_datetimes(column, at in lenient) for at, column in enumerate(columns)]
    found = {moment.utcoffset() for column in moments for moment in column.distinct if moment}
    offsets = [offset for offset in found if offset is not None] or [timedelta()]

    def seconds(moment: datetime | None) -> float:
        if moment is None:
            return math.nan
        if moment.tzinfo:
            return moment.timestamp()
        if zone:
            return seconds_in(zone, moment)
        if len(offsets) > 1:
            raise ValueError("this time has no zone, and the others have several: give it one")
        return (moment - _EPOCH - offsets[0]).total_seconds()

    or_nan = cells.lenient(seconds, math.nan)
    return [column.map(or_nan if at in lenient else seconds) for at, column in enumerate(moments)]


def ages_at(births: Column[str], when: Floats, lenient: bool) -> Floats:
    """Completed years at each row's time. An error never quotes the date of birth."""
    parsed = births.map(cells.lenient(_iso_or_parts, None))
    # Day and month in the wrong order change an age by a year at most.
    read = partial(_birth, day_first=bool(_order(parsed)))
    ages = np.full(len(when), np.nan)
    for row, birth in enumerate(parsed.map(cells.lenient(read, None)).cells()):
        if birth and not math.isnan(when[row]):
            (born, has_century), day = birth, _EPOCH + timedelta(seconds=when[row])
            years = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
            ages[row] = years if has_century else years % 100
    unread = ~((ages >= 0) & (ages <= cells.MAX_AGE))
    if unread.any() and not lenient:
        raise births.error(
            int(unread.argmax()),
            "the date of birth gives no age: write it as 1950-03-14 and give the row an "
            "admitted_at or a time after it, or give the age itself",
        )
    return np.where(unread, np.nan, ages)


def _birth(parsed: _Parsed, day_first: bool) -> tuple[datetime, bool] | None:
    """The date, and whether it was written with its century."""
    if isinstance(parsed, re.Match):
        return _from_parts(parsed, day_first), bool(re.search(r"\d{4}", parsed[0]))
    return (parsed, True) if parsed else None


def _datetimes(column: Column[str], lenient: bool) -> Column[datetime | None]:
    parsed = column.map(cells.lenient(_iso_or_parts, None) if lenient else _iso_or_parts)
    convert = partial(_to_datetime, day_first=_order(parsed))
    return parsed.map(cells.lenient(convert, None) if lenient else convert)


def _order(parsed: Column[_Parsed]) -> bool | None:
    """Whether the column's dates have the day first, if they show it and agree."""
    orders = {_day_first(cell) for cell in parsed.distinct if isinstance(cell, re.Match)} - {None}
    return orders.pop() if len(orders) == 1 else None


def _iso_or_parts(cell: str) -> _Parsed:
    try:
        # Given a long run of digits, `fromisoformat` takes one of them for the T.
        if not cell[:9].isdigit() or len(cell) == 8:
            return datetime.fromisoformat(cell)
    except ValueError:
        if cells.is_missing(cell):
            return None
    if parts := _LOCAL.fullmatch(cell.casefold()):
        return parts
    raise ValueError(f"{cell!r} is not a date and time: {_ISO}")


def _day_first(parts: re.Match[str]) -> bool | None:
    """Whether the day comes before the month, where a numeric date shows it."""
    first, second = parts["first"], parts["second"]
    if not (first + second).isdigit() or len(first) > 2:
        return None
    if int(first) > 12 or int(second) > 12:
        return int(first) > 12
    # No country writes month.day.year with points.
    return True if parts["mark"] == "." else None


def _to_datetime(parsed: _Parsed, day_first: bool | None) -> datetime | None:
    if isinstance(parsed, re.Match):
        parsed = _from_parts(parsed, day_first)
    if parsed and parsed.year not in YEARS:
        raise ValueError(f"the year {parsed.year} is not from {YEARS[0]} to {YEARS[-1]}")
    return parsed


def _from_parts(parts: re.Match[str], day_first: bool | None) -> datetime:
    first, second, third = parts["first"], parts["second"], parts["third"]
    if first.isdigit() and len(first) > 2:
        year, month, day = first, second, third
    elif first.isalpha() or second.isalpha():
        year, month, day = (third, first, second) if first.isalpha() else (third, second, first)
    elif day_first is None and int(first) != int(second):
        raise ValueError(
            f"{parts[0]!r} may be day/month or month/day, and the column's other dates "
            f"do not settle it: {_ISO}"
        )
    else:
        year, month, day = (third, second, first) if day_first else (third, first, second)
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    zone = "Z" if parts["utc"] else parts["offset"] or ""
    date = f"{_year(year)}-{_MONTH_NUMBERS.get(month, month):0>2}-{day:0>2}"
    try:
        return datetime.fromisoformat(f"{date}T{hour:02}{parts['rest'] or ':00'}{zone}")
    except ValueError:
        raise ValueError(f"{parts[0]!r} is not on the calendar or the clock: {_ISO}") from None


def _year(digits: str) -> str:
    """Two digits are read as POSIX does: 69 is 1969 and 68 is 2068."""
    if len(digits) != 2:
        return digits
    return f"19{digits}" if digits >= "69" else f"20{digits}"
