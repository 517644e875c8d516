"""The record that every format is parsed into."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from models.catalogue import Exclusion, ObservationKey
from models.errors import ErrorDetail, InvalidInputError
from models.record.records import Diagnosis, RuleCache
from models.record.registration import Registration
from models.tasks import Setting


class KeyLookup(Protocol):
    """What a catalogue and a code map say of observation keys."""

    @property
    def canonical_name(self) -> Callable[[ObservationKey], str]:
        """Gives every key of a test the same name."""

    def is_usable(self, key: ObservationKey, value: object) -> bool:
        """Whether the test is read, and the value is one that it can have."""

    def is_normal_lab(self, key: ObservationKey, value: object) -> bool:
        """Whether it is a laboratory test's number, within the normal range."""

    def is_invalid(self, key: ObservationKey, value: object) -> bool:
        """Whether the test is known, and the value is not usable."""


class ResultStatus(IntEnum):
    """A result's status. For one test at one time, only the highest status counts."""

    RETRACTED = 0
    PRELIMINARY = 1
    FINAL = 2
    CORRECTED = 3


class Remark(NamedTuple):
    """A reason to look at a result, whether or not it can be read."""

    # The result as it was sent, such as `Digoxin 5.8 ng/mL`.
    label: str
    # The laboratory flagged it as critical.
    panic: bool = False
    # The test with critical limits that an unread result may be.
    suspected: str | None = None


class KeyTexts(Struct):
    """Beside each of a stay's keys, any text that its rows have for a value, such as `120/80`.

    A stay may have thousands. They are only ever added to, so what was made of them stays right.
    """

    values: list[Exclusion | None]
    texts: list[str]
    rules: RuleCache


class EarlierResults(Struct, gc=False):
    """The plain results of an encounter's earlier messages, in columns."""

    keys: Sequence[ObservationKey]
    key_index: "array[int]"
    values: "array[float]"
    times: "array[float]"
    texts: KeyTexts | None = None

    def row(self, row: int) -> tuple[float, ObservationKey, float | Exclusion]:
        """A row's time, key and value."""
        index = self.key_index[row]
        text = self.texts.values[index] if self.texts else None
        return self.times[row], self.keys[index], text or self.values[row]

    def newest(self, horizon: float) -> list[int]:
        """The newest row under each key, up to that time."""
        index, times = np.frombuffer(self.key_index, np.int64), np.frombuffer(self.times)
        newest = np.full(len(self.keys), -np.inf)
        np.maximum.at(newest, index, np.where(times <= horizon, times, -np.inf))
        return np.flatnonzero(times == newest[index]).tolist()


_UNREGISTERED = Registration()


@dataclass(slots=True)
class PatientRecord:
    """One patient's data. Times are seconds since 1970, or NaN."""

    age: float
    sex: str | None
    admitted_at: float
    diagnoses: Sequence[Diagnosis]
    # Parallel sequences. A value is raw input for `parse_value`, or an `Exclusion` if the reader
    # has already rejected it.
    keys: Sequence[ObservationKey]
    values: Sequence[object]
    times: Sequence[float]
    # None in a format that has no statuses.
    statuses: Sequence[ResultStatus] | None = None
    locate: Callable[[int], str] = "observations[{}]".format
    encounter_id: str | None = None
    ward: str | None = None
    setting: Setting | None = None
    # The setting of a patient who states none and has no organ support.
    default_setting: Setting | None = None
    # NEWS2's saturation scale, if the record chose one.
    spo2_scale: int | None = None
    # What the reader has to say, which is added to the reply's warnings.
    warnings: Sequence[str] = ()
    # What the reader left out that is neither a result nor a diagnosis.
    ignored: Sequence[ErrorDetail] = ()
    # By the index of their observation.
    remarks: Mapping[int, Remark] = field(default_factory=dict)
    # Whatever else the format's writer needs for its reply.
    context: object = None
    registration: Registration = _UNREGISTERED
    # By the index of a correction or a retraction, when it was issued.
    issued: Mapping[int, float] = field(default_factory=dict)
    # If the age is NaN, the error for a record that has no stored one to take.
    no_age: InvalidInputError | None = None
    earlier: EarlierResults | None = None
