"""The events of a stay that a message reports, each with its times."""

import time
from math import inf, isnan, nan

from app.formats.deaths import is_death, precedes_stay, time_of_death
from app.formats.hl7v2.segments import Segment
from app.formats.times import Clock, Span
from models.errors import InvalidInputError
from models.record.registration import EventKind, StayEvent
from models.record.times import CLOCK_SKEW

_CANCELLATIONS = ("cancel_admit", "cancel_transfer", "cancel_discharge")


class EventReader:
    """Reads the events of one patient's PID and PV1."""

    def __init__(
        self,
        header: Segment,
        event: Segment | None,
        patient: Segment,
        visit: Segment | None,
        clock: Clock,
    ) -> None:
        self._patient, self._visit = patient, visit
        fields = (header, 7), (event, 2), (event, 6), (visit, 44), (visit, 45), (patient, 29)
        spans = clock.spans([segment.stated_time(n) if segment else None for segment, n in fields])
        sent, recorded, self._occurred, self._admitted, self._discharged, self._died = spans
        if recorded and sent and recorded.start <= sent.start <= recorded.end:
            recorded = sent
        known = [span.start for span in (recorded, sent) if span]
        self.issued = known[0] if known else nan
        # A time after this had not come when the message was written.
        self._horizon = max(known, default=time.time()) + CLOCK_SKEW

    def of_adt(self, kind: EventKind) -> list[StayEvent]:
        """An ADT message's own event, and then any discharge and death that it shows."""
        issued = self.issued
        if kind in _CANCELLATIONS:
            return [StayEvent(kind, issued, issued)]
        if kind == "discharge":
            left = self._discharge_time()
            return [StayEvent(kind, left, issued), *self._death(left, left, issued)]
        stated = self._occurred or (self._admitted if kind == "admit" else None)
        own = StayEvent(kind, self._moment(stated), issued)
        left = self._past_discharge() if kind == "update" else nan
        ending = self._ending(left, own.time, issued)
        if kind == "update" and not ending and self._patient.first(30).upper()[:1] == "N":
            return [own, StayEvent("cancel_death", issued, issued)]
        return [own, *ending]

    def of_results(self) -> list[StayEvent]:
        """The end of the stay. A laboratory's copy may be stale, so a cancellation outranks it."""
        return self._ending(self._past_discharge(), self.issued, 0)

    def _ending(self, left: float, moment: float, issued: float) -> list[StayEvent]:
        discharge = [] if isnan(left) else [StayEvent("discharge", left, issued)]
        return [*discharge, *self._death(left, moment, issued)]

    def _moment(self, stated: Span | None) -> float:
        """A date alone stands for the moment of that day that is nearest to the message."""
        if stated is None:
            return self.issued
        return stated.start if isnan(self.issued) else stated.nearest(self.issued)

    def _discharge_time(self) -> float:
        stated = [span for span in (self._occurred, self._discharged) if span]
        horizon = max(self._horizon, time.time() + CLOCK_SKEW)
        past = next((span for span in stated if span.start <= horizon), None)
        if stated and not past:
            detail = "the discharge is dated in the future; send A16 now, and A03 once it is over"
            location = "EVN-6" if self._occurred else "PV1-45"
            raise InvalidInputError.at(location, "bad_time", detail)
        return self._moment(past)

    def _past_discharge(self) -> float:
        """PV1-45, or NaN if it may be an expected time or an earlier stay's."""
        left, since = self._discharged, self._admitted.start if self._admitted else -inf
        return left.end if left and since <= left.end <= self._horizon else nan

    def _death(self, left: float, moment: float, issued: float) -> list[StayEvent]:
        disposition = self._visit.concept(36) if self._visit else None
        expired = disposition is not None and is_death(disposition, "HL70112")
        indicator = self._patient.first(30).upper()[:1]
        died = self._died if self._died and self._died.start <= self._horizon else None
        if not (expired or indicator == "Y" or (died and indicator != "N")):
            return []
        admitted_at = self._admitted.start if self._admitted else nan
        if died and not precedes_stay(died, admitted_at):
            moment = time_of_death(died, admitted_at, left)
        elif died and isnan(left) and not expired:
            return []
        elif not isnan(left) and (expired or not (disposition and disposition.coding)):
            moment = left
        return [StayEvent("death", moment, issued)]
