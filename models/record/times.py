"""ISO 8601 times, to and from seconds since 1970."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from math import nan
from zoneinfo import ZoneInfo

from msgspec import to_builtins

from models.errors import InvalidInputError

HOUR, DAY = 3600, 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Inside what `datetime` can hold, whatever the zone.
YEARS = range(2, 9999)
# How many seconds a time may be ahead, by rounding or a sender's fast clock, and count as past.
CLOCK_SKEW = 120


def seconds_in(zone: tzinfo, moment: datetime, now: float | None = None) -> float:
    """A zoneless time's seconds. In an hour that repeats, the last reading not after `now`."""
    first = moment.replace(tzinfo=zone).timestamp()
    second = moment.replace(tzinfo=zone, fold=1).timestamp() if type(zone) is ZoneInfo else first
    if second <= first:
        return first
    now = datetime.now(UTC).timestamp() if now is None else now
    return second if second <= now + CLOCK_SKEW else first


class TimeParser:
    """Parses one record's times together, since one with no zone may take the others'."""

    __slots__ = ("_moments", "_zone", "_zoneless_at")

    def __init__(self, zone: ZoneInfo | None) -> None:
        self._zone = zone
        self._moments: dict[str, datetime] = {}
        self._zoneless_at: str | None = None

    def add(self, times: Sequence[str | None], locate: Callable[[int], str]) -> None:
        """Add some of the record's times. `locate` gives a time's location from its index."""
        for time in dict.fromkeys(times):
            if time is None:
                continue
            try:
                moment = datetime.fromisoformat(time)
            except ValueError:
                moment = None
            if moment is None or moment.year not in YEARS:
                detail = f"{time!r} is not an ISO 8601 time, such as 2026-03-01T06:10:00Z"
                raise InvalidInputError.at(locate(times.index(time)), "bad_time", detail)
            self._moments[time] = moment
            if moment.tzinfo is None and self._zoneless_at is None:
                self._zoneless_at = locate(times.index(time))

    def seconds(self) -> dict[str | None, float]:
        """The seconds of every time added, and NaN for None."""
        seconds: dict[str | None, float]
        if self._zoneless_at is None:
            seconds = {time: at.timestamp() for time, at in self._moments.items()}
        else:
            zone = self._zone or self._shared_zone(self._zoneless_at)
            seconds = {
                time: at.timestamp() if at.tzinfo else seconds_in(zone, at)
                for time, at in self._moments.items()
            }
        seconds[None] = nan
        return seconds

    @property
    def zoned(self) -> bool | None:
        """False if the times are read in UTC for want of a zone, and None if there are none."""
        if not self._moments:
            return None
        return bool(self._zone) or any(moment.tzinfo for moment in self._moments.values())

    def _shared_zone(self, zoneless_at: str) -> tzinfo:
        zones = {moment.tzinfo for moment in self._moments.values() if moment.tzinfo}
        if len(zones) > 1:
            detail = "this time has no zone, and the record's others differ in theirs; add one"
            raise InvalidInputError.at(zoneless_at, "bad_time", detail)
        return zones.pop() if zones else UTC


def iso(seconds: float | None) -> str | None:
    """The moment in UTC, or None for NaN or None."""
    if seconds is None or seconds != seconds:
        return None
    # `isoformat` takes several times as long, and every reply has a time.
    text: str = to_builtins(_EPOCH + timedelta(0, seconds))
    return text
