"""A column that the user names, as each stay had it at the moment that is scored."""

import re
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.cohort import Dataset
from models.cohort.columns import NamedColumns, cells_at, is_named
from models.cohort.selection import starts_of
from models.errors import InvalidInputError
from models.tasks import LEVELS, SETTINGS

_MAX_LISTED = 60
# Stricter than a result's value: `<65` and `65+` are two groups, and not one number.
_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d*|\.\d+)([eE][-+]?\d\d?)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class StayColumn(NamedTuple):
    """A cell for each stay, which is "" where the stay has none."""

    heading: str
    cells: list[str]

    def numbers(self) -> Floats:
        """NaN where a cell is no number. An acuity level counts as its rank."""
        distinct = set(self.cells)
        comma = "" if all(_THOUSANDS.fullmatch(cell) for cell in distinct if "," in cell) else "."
        texts = {cell: cell.replace(",", comma).removesuffix("%").strip() for cell in distinct}
        numbers = {cell: float(text) for cell, text in texts.items() if _NUMBER.fullmatch(text)}
        numbers |= {level: rank for rank, level in enumerate(LEVELS)}
        return np.array([numbers.get(cell, np.nan) for cell in self.cells], np.float64)


def find_column(dataset: Dataset, name: str, hours: float) -> StayColumn | None:
    """The site's own column, or else a field that every format is read into."""
    kept, fields = dataset.stays.columns, _fields(dataset)
    # A field comes first, since the reader has made one value of its several spellings.
    if cells := fields.get(name.casefold()):
        return StayColumn(name.casefold(), cells)
    if not (headings := [heading for heading in kept if is_named(heading, name)]):
        return None
    if len(headings) > 1 and name not in headings:
        detail = f"{name!r} may be {' or '.join(map(repr, headings))}: give one in full"
        raise InvalidInputError.at("dataset", "bad_field", detail)
    heading = name if name in headings else headings[0]
    return StayColumn(heading, cells_at(kept[heading], starts_of(dataset.records) + hours * 3600))


def no_such_column(
    dataset: Dataset, named: NamedColumns, name: str, option: str, others: str = ""
) -> InvalidInputError:
    known = [*_fields(dataset), *filter(None, named.headings)]
    # The nearest come first, since a wide table's list is cut short.
    headings = list(dict.fromkeys((*get_close_matches(name, known), *known)))
    listed = ", ".join(headings[:_MAX_LISTED]) + " and more" * (len(headings) > _MAX_LISTED)
    detail = f"the cohort has no column {name!r}: give {others}one of {listed}"
    return InvalidInputError.at(option, "bad_field", detail)


def _fields(dataset: Dataset) -> dict[str, list[str]]:
    records, stays = dataset.records, dataset.stays
    # A cohort with no calendar admits everyone at the time 0.
    admitted = np.nan_to_num(records.admitted_at).astype("datetime64[s]")
    period = np.datetime_as_string(admitted, "M")
    if len(np.unique(period)) > 12:
        period = np.datetime_as_string(admitted, "Y")
    fields = {
        "age": [f"{age:g}" for age in records.age.tolist()],
        "sex": _names(records.sex, ("female", "male")),
        "site": stays.site.tolist(),
        "ward": stays.ward.tolist(),
        "setting": _names(records.setting, SETTINGS),
        "acuity": _names(stays.acuity, LEVELS),
        "admitted_at": np.where(admitted.astype(np.int64) == 0, "", period).tolist(),
    }
    return {name: cells for name, cells in fields.items() if any(cells)}


def _names(codes: Floats, names: tuple[str, ...]) -> list[str]:
    return ["" if np.isnan(code) else names[int(code)] for code in codes.tolist()]
