"""Who an encounter's patient is, where they are and how the stay ended, by its messages' times."""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import accumulate, pairwise
from math import inf
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from models.record.message import Facts, Message
from models.record.registration import EventKind, PatientClass, PatientId, StayEvent, ward_key
from models.record.result_times import CLOCK_TOLERANCE
from models.tasks import Setting

# The order of events that were recorded in the same second.
_ORDER: list[EventKind] = ["admit", "transfer", "update", "discharge", "death"]
_ICU_NAME = re.compile(r"icu(?![a-z])|\bitu\b|(intensive|critical) care", re.I)
# A death is often dated a little after the discharge that records it.
_DEATH_TOLERANCE = 6 * 3600


class Placement(NamedTuple):
    """Where a patient was at some time."""

    time: float
    ward: str | None
    bed: str | None = None
    patient_class: PatientClass | None = None
    setting: Setting | None = None


_NOWHERE = Placement(-inf, None)


class StayOutcome(NamedTuple):
    """How a stay ended. Whatever is not known is None."""

    died: bool | None = None
    died_at: float | None = None
    discharged_at: float | None = None
    # As it was posted. `icu_time` also finds it among the moves.
    icu_at: float | None = None
    # An index into LEVELS.
    acuity: int | None = None
    # For each task, the time of arrival from which a message is hindsight.
    died_known: float | None = None
    acuity_known: float | None = None


_NO_OUTCOME = StayOutcome()


class StayState(NamedTuple):
    """An encounter's present facts."""

    # The newest value of each, but with the present ward and bed, and every record number.
    facts: Facts
    default_setting: Setting | None = None
    # Each change of ward or setting, in order.
    moves: tuple[Placement, ...] = ()
    outcome: StayOutcome = _NO_OUTCOME
    # Whether it is neither over nor cancelled.
    is_open: bool = True
    # When a person ended it. A result from after that opens it again.
    ended_at: float | None = None

    def icu_time(self, setting_of: Callable[[str | None], Setting | None]) -> float | None:
        """When the patient first moved into an ICU. `setting_of` gives a ward's own setting."""

        def is_icu(place: Placement) -> bool:
            setting = place.setting or setting_of(place.ward)
            return setting == "icu" if setting else bool(_ICU_NAME.search(place.ward or ""))

        moves = (new.time for old, new in pairwise(self.moves) if is_icu(new) and not is_icu(old))
        return self.outcome.icu_at or next(moves, None)


class _Said(NamedTuple):
    """When some facts were first and last true, and when the last such message arrived."""

    first: float
    time: float
    arrived: float


class StayHistory:
    """The distinct facts and events of an encounter. Saying one again changes nothing."""

    def __init__(self) -> None:
        self._facts: dict[Facts, _Said] = {}
        # With their times of arrival.
        self._events: dict[StayEvent, float] = {}
        self._newest: Facts | None = None
        self.state = StayState(Facts())

    def __len__(self) -> int:
        return len(self._facts) + len(self._events)

    def add(self, message: Message) -> bool:
        """Add the message's facts and events, and return whether any of them was new."""
        facts, time = message.facts, message.time
        said = self._facts.get(facts)
        events = [event for event in message.events if event not in self._events]
        if said and said.first <= time <= said.time and not events:
            return False
        if not said or time > said.time:
            self._facts[facts] = _Said(said.first if said else time, time, message.arrived)
        elif time < said.first:
            self._facts[facts] = said._replace(first=time)
        self._events.update(dict.fromkeys(events, message.arrived))
        # Nearly every message only says again what the one before it said.
        repeats = said and facts == self._newest and time >= said.first
        if len(self) == 1 and not (facts.ward or facts.setting or facts.patient_class):
            self._newest, self.state = facts, StayState(facts, is_open=not facts.is_merge)
        elif events or not repeats:
            self._update()
        return True

    def _update(self) -> None:
        by_arrival = sorted(self._facts.items(), key=lambda item: item[1].arrived)
        stated = _in_order({facts: said[1:] for facts, said in by_arrival})
        in_force = _in_force(self._events)
        events = _in_order({event: (event.time, self._events[event]) for event in in_force})
        self._newest = stated[-1][1] if not events or stated[-1][0] >= events[-1][0] else None

        present = reduce(_after, self._places(stated, events), _NOWHERE)
        began = [(min(self._facts[facts].first, time), facts) for time, facts in stated]
        facts = replace(
            _newest_values([facts for _, facts in stated]),
            ward=present.ward,
            bed=present.bed,
            setting=present.setting,
            patient_class=_patient_class(stated, events),
        )
        outcome = _outcome([event for _, event in events], self._events)
        was_admitted = any(event.kind == "admit" for event in in_force)
        cancelled = not was_admitted and any(e.kind == "cancel_admit" for e in self._events)
        only_merges = all(one.is_merge for one in self._facts)
        self.state = StayState(
            facts,
            "emergency" if present.patient_class == "emergency" else None,
            _moves(self._places(began, events)),
            outcome,
            outcome.died is None and not (cancelled or only_merges or facts.merged_into),
            max((event.time for event in in_force if event.kind == "end"), default=None),
        )

    def _places(
        self, stated: list[tuple[float, Facts]], events: list[tuple[float, StayEvent]]
    ) -> list[Placement]:
        """Every place that the patient is said to have been in, in order.

        A result names the ward where it was ordered, which may be one that the patient has left. So
        of a ward that any event names, only the events say when the patient was there.
        """
        tracked = {ward_key(event.ward) for event in self._events if event.ward}
        places = []
        for time, facts in stated:
            if facts.ward and ward_key(facts.ward) in tracked:
                places.append(Placement(time, None, setting=facts.setting))
            else:
                patient_class = facts.patient_class if facts.ward or not tracked else None
                places.append(Placement(time, facts.ward, facts.bed, patient_class, facts.setting))
        places += [Placement(time, e.ward, e.bed, e.patient_class) for time, e in events]
        return sorted(places, key=lambda place: place.time)


def _in_order(times: Mapping[Any, tuple[float, float]]) -> list[tuple[float, Any]]:
    """Sorts things by their own times, given with those of their arrival, and gives the time used.

    One that is dated after its arrival takes that time instead, unless all are so dated.
    """
    ahead = {item for item, (time, arrived) in times.items() if time > arrived + CLOCK_TOLERANCE}
    use_arrival = ahead if len(ahead) < len(times) else ()
    dated = [(when[item in use_arrival], item) for item, when in times.items()]
    return sorted(dated, key=lambda pair: pair[0])


def _in_force(events: Mapping[StayEvent, float]) -> list[StayEvent]:
    """The events that no later one cancels, in the order in which they were recorded."""

    def recorded(event: StayEvent) -> tuple[float, int, float]:
        order = _ORDER.index(event.kind) if event.kind in _ORDER else len(_ORDER)
        return event.issued, order, events[event]

    kept: list[StayEvent] = []
    for event in sorted(events, key=recorded):
        if event.kind == "cancel_discharge":
            kept = [old for old in kept if old.kind not in ("discharge", "death")]
        elif event.kind in ("cancel_admit", "cancel_transfer"):
            kind = event.kind.removeprefix("cancel_")
            if meant := [old for old in kept if old.kind == kind][-1:]:
                wrong, since = meant[0], kept.index(meant[0])
                # Updates since then repeat its place, and so do some senders' cancellations.
                kept[since:] = [
                    old
                    for old in kept[since + 1 :]
                    if old.kind != "update" or old[3:5] != wrong[3:5]
                ]
                if kind == "admit" or event[3:5] == wrong[3:5]:
                    continue
        kept.append(event)
    return kept


def _newest_values(stated: list[Facts]) -> Facts:
    """The last value given for each field, and every record number with the newest first."""
    given = (pair for facts in stated for pair in asdict(facts).items() if pair[1] is not None)
    ids: dict[PatientId, bool] = {}
    for facts in stated:
        ids |= dict.fromkeys(facts.former_ids, False)
        # Only a move brings back a number that a move took away.
        for id in reversed(facts.patient_ids):
            ids[id] = ids.pop(id, True) or bool(facts.former_ids)
    own = tuple(id for id in reversed(ids) if ids[id])
    former = tuple(id for id in ids if not ids[id])
    return replace(Facts(**dict(given)), patient_ids=own, former_ids=former)


def _patient_class(
    stated: list[tuple[float, Facts]], events: list[tuple[float, StayEvent]]
) -> PatientClass | None:
    """The last event's. Results alone make an outpatient only if they all agree."""
    classes = [facts.patient_class for _, facts in stated if facts.patient_class]
    classes.sort(key=lambda kind: kind != "outpatient")
    classes += [event.patient_class for _, event in events if event.patient_class]
    return classes[-1] if classes else None


def _after(now: Placement, place: Placement) -> Placement:
    """A bed, a setting and an emergency visit hold until the patient changes ward."""
    if place.ward and ward_key(place.ward) != ward_key(now.ward):
        # Naming the first ward is no move, so a setting that was given without one still holds.
        return place if now.ward else place._replace(setting=place.setting or now.setting)
    patient_class = place.patient_class or now.patient_class
    setting = place.setting or now.setting
    return Placement(place.time, now.ward, place.bed or now.bed, patient_class, setting)


def _moves(places: list[Placement]) -> tuple[Placement, ...]:
    steps = pairwise(accumulate(places, _after, initial=_NOWHERE))
    return tuple(new for old, new in steps if (new.ward, new.setting) != (old.ward, old.setting))


def _outcome(events: list[StayEvent], arrived: Mapping[StayEvent, float]) -> StayOutcome:
    """The outcome, in which a posted `died` outranks the feed's."""
    last = {event.kind: event for event in sorted(events, key=lambda event: event.issued)}
    admitted = max((event.time for event in events if event.kind == "admit"), default=-inf)
    # An emergency visit may be closed, and the patient admitted under the same number.
    discharge = (
        last["discharge"] if "discharge" in last and last["discharge"].time >= admitted else None
    )
    death = last.get("death")
    if death and discharge and death.time > discharge.time + _DEATH_TOLERANCE:
        death = None
    posted = [event for event in events if event.kind in ("died", "survived")]
    endings = [event for event in (*posted, death, discharge) if event]
    died = posted[-1].kind == "died" if posted else bool(death) if endings else None
    known = [arrived[event] for event in endings]
    levels = [event for event in events if event.kind == "acuity"]
    return StayOutcome(
        died,
        death.time if death and died else None,
        discharge.time if discharge else None,
        last["icu"].time if "icu" in last else None,
        levels[-1].level if levels else None,
        min(known, default=None),
        min([*known, *(arrived[event] for event in levels)], default=None),
    )
