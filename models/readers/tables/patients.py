"""The patients table, which may come in several parts."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from models.arrays import Floats, Ints, Mask
from models.cohort import Stays
from models.cohort.dataset import EVENT_TIMES, STAYS_WITHOUT_AGE, CensusEntry
from models.errors import InvalidInputError
from models.readers.table import Column
from models.readers.tables import cells
from models.readers.tables.draws import PatientRow, group_rows
from models.readers.tables.events import with_events
from models.readers.tables.sheet import Sheet
from models.readers.tables.stay_index import NO_AGE, StayIndex
from models.readers.tables.times import ages_at, read_times
from models.readers.workspace import Workspace

_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")
_UNREAD = object()


class Patients:
    """The stays that the rows describe. A cohort keeps those with an age; a census keeps all."""

    def __init__(
        self,
        sheets: Sequence[Sheet],
        times: Sequence[Mapping[str, Column[float]]],
        workspace: Workspace,
    ) -> None:
        self._sheets, self._census = sheets, workspace.census
        self._starts = np.cumsum([0, *(sheet.rows for sheet in sheets)])
        # By field, the rows of a census whose cell could not be read.
        self._unread: dict[str, Mask] = {}
        admitted, self._time = self._times("admitted_at", times), self._times("time", times)
        age, sex = self._ages(admitted), self._numbers("sex", cells.sex)
        self._text = {
            name: self._cells(name, cells.identifier, "", np.str_)
            for name in ("patient_id", "encounter_id", "bed", "name")
        } | {name: self._cells(name, cells.name, "", np.str_) for name in ("site", "ward")}
        self._ids = self._row_ids()
        self._stay = group_rows(self._rows(admitted, age, sex), self._locate, self._census)
        self._count = int(self._stay.max(initial=-1)) + 1
        self._check_draw_times()

        ages = self._by_stay(age)
        self._kept = np.flatnonzero(~np.isnan(ages) | self._census)
        if not len(self._kept) and not (self._census and workspace.left_out):
            raise sheets[0].error("the table needs at least one row with an age below its header")
        workspace.leave_out(STAYS_WITHOUT_AGE, len(ages) - len(self._kept))
        self._record = np.full(self._count, NO_AGE)
        self._record[self._kept] = np.arange(len(self._kept))

        text = {name: self._by_stay(column) for name, column in self._text.items()}
        ids, admitted = self._by_stay(self._ids), self._by_stay(admitted)
        self.index = StayIndex(ids, text["encounter_id"], text["bed"], admitted, self._record)
        self.age, self.admitted_at = ages[self._kept], admitted[self._kept]
        self.sex = self._by_stay(sex)[self._kept]
        self.setting = self._by_stay(self._numbers("setting", cells.setting))[self._kept]
        self.spo2_scale = self._by_stay(self._numbers("spo2_scale", cells.spo2_scale))[self._kept]
        self.synthetic = bool(self._cells("synthetic", cells.yes_no, None, np.bool_).any())
        labels = self._label("died", cells.died), self._label("acuity", cells.acuity)
        stays = Stays(ids, text["encounter_id"], text["site"], text["ward"], *labels)
        if not self._census:
            events = {name: self._earliest(self._times(name, times)) for name in EVENT_TIMES}
            stays = with_events(stays, admitted, events, self._locate_stay)
        self.stays = stays.take(self._kept)
        self.census = self._entries(text) if self._census else []

    def parts(self) -> Iterator[tuple[Sheet, Ints, Floats]]:
        """Each sheet, with its rows' records and times."""
        record, ends = self._record[self._stay], self._starts[1:-1]
        return zip(self._sheets, np.split(record, ends), np.split(self._time, ends), strict=True)

    def _cells(
        self, name: str, parse: Callable[[str], object], unknown: object, dtype: DTypeLike
    ) -> NDArray[Any]:
        columns = [sheet.column(name) for sheet in self._sheets]
        if not self._census:
            return np.concatenate([column.map(parse).array(dtype) for column in columns])
        parsed = [column.map(cells.lenient(parse, _UNREAD)) for column in columns]
        self._unread[name] = np.concatenate([c.where(lambda v: v is _UNREAD) for c in parsed])
        filled = (c.map(lambda value: unknown if value is _UNREAD else value) for c in parsed)
        return np.concatenate([column.array(dtype) for column in filled])

    def _numbers(self, name: str, parse: Callable[[str], float]) -> Floats:
        return self._cells(name, parse, math.nan, np.float64)

    def _times(self, name: str, by_sheet: Sequence[Mapping[str, Column[float]]]) -> Floats:
        times = np.full(self._starts[-1], np.nan)
        for columns, part in zip(by_sheet, np.split(times, self._starts[1:-1]), strict=True):
            if name in columns:
                part[:] = columns[name].array()
        gaps = np.concatenate([s.column(name).where(cells.is_missing) for s in self._sheets])
        self._unread[name] = np.isnan(times) & ~gaps
        return times

    def _ages(self, admitted: Floats) -> Floats:
        """Each row's age, from its date of birth if it gives none."""
        age = self._numbers("age", cells.age)
        when = np.where(np.isnan(admitted), self._time, admitted)
        if self._census:
            when = np.full(len(age), time.time())
        for sheet, start in zip(self._sheets, self._starts, strict=False):
            rows = slice(start, start + sheet.rows)
            born = sheet.column("birth_date")
            wanted = np.isnan(age[rows]) & ~born.where(cells.is_missing)
            if wanted.any():
                age[rows][wanted] = ages_at(born.select(wanted), when[rows][wanted], self._census)
        return age

    def _row_ids(self) -> NDArray[np.str_]:
        """The patient's id, or else the bed, or else what else tells the row apart."""
        ids = self._text["patient_id"]
        for name in ("bed", "encounter_id", "name"):
            ids = np.where(ids == "", self._text[name], ids)
        for row, id in enumerate(ids.tolist()):
            if id.casefold().rstrip(":") in _SUMMARIES or not (id or self._census):
                detail = "the row has no patient's id: give it one or delete it"
                raise InvalidInputError.at(self._locate(row), "bad_value", detail)
        if nameless := np.flatnonzero(ids == "").tolist():
            ids = ids.astype(object)
            ids[nameless] = [self._locate(row) for row in nameless]
        return ids.astype(np.str_)

    def _rows(self, admitted: Floats, age: Floats, sex: Floats) -> list[PatientRow]:
        text = self._text
        stay = np.where(np.isnan(admitted), "", admitted.astype(np.str_))
        stay = np.where(text["encounter_id"] == "", stay, text["encounter_id"])
        # Each ward has a bed 1, and a bed has one patient after another.
        place = np.char.add(text["ward"], text["name"])
        stay = np.char.add(stay, np.where(text["patient_id"] == "", place, ""))
        timed = np.repeat(["time" in s.positions for s in self._sheets], np.diff(self._starts))
        return list(map(PatientRow, *(c.tolist() for c in (self._ids, stay, timed, age, sex))))

    def _check_draw_times(self) -> None:
        """The order of a stay's draws must be known. If not, a census counts the worst."""
        several = np.bincount(self._stay)[self._stay] > 1
        if not self._census and (several & self._unread["time"]).any():
            read_times([sheet.column("time") for sheet in self._sheets])
        self._unread["time"] &= several
        if self._census:
            # Results of one time all count, whereas of those with none the last row would win.
            unordered = several & np.isin(self._stay, self._stay[np.isnan(self._time)])
            newest = np.full(self._count, np.nan)
            np.fmax.at(newest, self._stay, self._time)
            self._time[unordered] = np.nan_to_num(newest, nan=time.time())[self._stay[unordered]]

    def _by_stay(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each stay's first known value or, for a census, its latest."""
        is_text = values.dtype.kind == "U"
        order = np.argsort(self._time, kind="stable")[:: -1 if self._census else 1]
        known = order[(values != "" if is_text else ~np.isnan(values))[order]]
        stays, first = np.unique(self._stay[known], return_index=True)
        chosen = np.full(self._count, "" if is_text else np.nan, values.dtype)
        chosen[stays] = values[known[first]]
        return chosen

    def _earliest(self, times: Floats) -> Floats:
        earliest = np.full(self._count, np.nan)
        np.fmin.at(earliest, self._stay, times)
        return earliest

    def _label(self, name: str, parse: Callable[[str], float]) -> Floats:
        values = self._numbers(name, parse)
        label = self._by_stay(values)
        if not self._census and (differs := np.abs(values - label[self._stay]) > 0).any():
            detail = f"the stay's rows differ in {name}: a stay has one, so give it once"
            raise InvalidInputError.at(self._locate(int(differs.argmax())), "bad_value", detail)
        return label

    def _entries(self, text: dict[str, NDArray[np.str_]]) -> list[CensusEntry]:
        unread = defaultdict(list)
        for name, rows in self._unread.items():
            for stay, at in zip(*np.unique(self._stay[rows], return_index=True), strict=True):
                where = self._locate(int(np.flatnonzero(rows)[at]))
                unread[stay].append(f"The {name} could not be read: check it ({where}).")
        who = zip(*(text[name].tolist() for name in ("patient_id", "name", "bed")), strict=True)
        return [CensusEntry(id, name, bed, unread[at]) for at, (id, name, bed) in enumerate(who)]

    def _locate_stay(self, stay: int) -> str:
        return self._locate(int((self._stay == stay).argmax()))

    def _locate(self, row: int) -> str:
        part = int(np.searchsorted(self._starts, row, "right")) - 1
        return self._sheets[part].locate(row - int(self._starts[part]))
