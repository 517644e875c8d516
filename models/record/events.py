"""Which of a stay's events are in force, and in what order they were recorded."""

from collections.abc import Mapping

from models.record.registration import EventKind, StayEvent, ward_key
from models.record.result_times import CLOCK_TOLERANCE

# The order of events that were recorded in the same second.
_ORDER: list[EventKind] = ["admit", "update", "transfer", "discharge", "death"]
_CANCELS: dict[EventKind, tuple[EventKind, ...]] = {
    "cancel_admit": ("admit",),
    "cancel_transfer": ("transfer",),
    "cancel_discharge": ("discharge", "death"),
}
MOVES = ("admit", "transfer")


def in_force(events: Mapping[StayEvent, float]) -> list[StayEvent]:
    """The events that no later one cancels, in order. Each is given with its time of arrival."""
    kept: list[StayEvent] = []
    for event in _as_recorded(events):
        if event.kind == "cancel_death":
            # A registration often lags behind a discharge that says the patient died.
            if not any(old.kind == "discharge" for old in kept):
                kept = [old for old in kept if not _is_death_before(old, event)]
        elif event.kind == "cancel_discharge":
            kept = [old for old in kept if old.kind not in _CANCELS[event.kind]]
        elif meant := [old for old in kept if old.kind in _CANCELS.get(event.kind, ())]:
            wrong, since = meant[-1], kept.index(meant[-1])
            # Updates since then repeat its place, and so do some senders' cancellations.
            kept = [
                old
                for index, old in enumerate(kept)
                if index != since
                and (old.kind != "update" or old.issued < wrong.issued or old.place != wrong.place)
            ]
            if wrong.kind == "admit" or event.place == wrong.place:
                continue
        kept.append(event)
    return kept


def time_of(event: StayEvent) -> float:
    """An admission that is dated after its own message took place by then."""
    is_ahead = event.kind == "admit" and event.time > event.issued + CLOCK_TOLERANCE
    return event.issued if is_ahead else event.time


def _is_death_before(old: StayEvent, event: StayEvent) -> bool:
    return old.kind == "death" and max(old.time, old.issued) < event.issued


def _as_recorded(events: Mapping[StayEvent, float]) -> list[StayEvent]:
    """By time of issue. Many senders give only the minute, so ties are common."""
    wards = {ward_key(event.ward) for event in events if event.kind in MOVES}
    # What arrives after an event and its cancellation is the second attempt.
    fresh_starts = [
        (cancel.issued, arrived)
        for cancel, arrived in events.items()
        if cancel.kind in _CANCELS
        and any(
            old.kind in _CANCELS[cancel.kind] and old.issued <= cancel.issued and at < arrived
            for old, at in events.items()
        )
    ]

    def recorded(event: StayEvent) -> tuple[float, int, int, float]:
        arrived, kind = events[event], event.kind
        # An update repeats the ward of some move, or else is a move itself.
        if kind == "update" and ward_key(event.ward) not in wards:
            kind = "transfer"
        attempt = sum(issued == event.issued and at < arrived for issued, at in fresh_starts)
        return event.issued, attempt, _ORDER.index(kind) if kind in _ORDER else len(_ORDER), arrived

    return sorted(events, key=recorded)
