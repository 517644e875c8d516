"""An encounter's diagnoses, each as its latest message left it."""

from collections.abc import Sequence
from typing import NamedTuple

from models.record.message import Message
from models.record.records import EARLIER, Diagnosis
from models.record.schema import MAX_DIAGNOSES


class _DiagnosisState(NamedTuple):
    """A diagnosis, and the time of the message that last stated or retracted it."""

    diagnosis: Diagnosis
    time: float


class DiagnosisHistory:
    """Each diagnosis is dated by when it first came, so that training has no hindsight."""

    def __init__(self) -> None:
        self._states: dict[tuple[str, str], _DiagnosisState] = {}

    def __len__(self) -> int:
        return len(self._states)

    def add(self, message: Message) -> bool:
        """Add the message's diagnoses, and return whether any of them was new."""
        changed, time = False, message.issued or message.time
        # Of a code that is both stated and retracted, the statement comes last and counts.
        ordered = sorted(message.diagnoses, key=lambda diagnosis: not diagnosis.retracted)
        for key, new in {_key(diagnosis): diagnosis for diagnosis in ordered}.items():
            old = self._states.get(key)
            if old and old.time > time:
                continue
            stands = old and old.diagnosis.retracted == new.retracted
            known = old.diagnosis.time if old and stands else message.arrived
            new = new._replace(time=known if new.time is None else new.time, location=EARLIER)
            changed |= not old or old.diagnosis != new
            self._states[key] = _DiagnosisState(new, time)
        while len(self._states) > MAX_DIAGNOSES:
            del self._states[next(iter(self._states))]
        return changed

    def beside(self, own: Sequence[Diagnosis]) -> list[Diagnosis]:
        """The record's own diagnoses as they now stand, and then the others that do."""
        stored = {key: state.diagnosis for key, state in self._states.items()}
        listed = [
            one._replace(retracted=True) if stored.get(_key(one), one).retracted else one
            for one in own
        ]
        for one in listed:
            if not (one.retracted or one.past):
                stored.pop(_key(one), None)
        return [*listed, *(one for one in stored.values() if not one.retracted)]


def _key(diagnosis: Diagnosis) -> tuple[str, str]:
    code = diagnosis.code.strip()
    return diagnosis.system, code if diagnosis.system == "local" else code.replace(".", "").upper()
