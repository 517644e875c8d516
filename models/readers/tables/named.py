"""The cells of the columns and observation codes that a command names."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from models.arrays import Floats, Ints
from models.cohort.columns import NamedColumns, TimedCells, timed_cells
from models.readers.table import Column
from models.readers.tables.cells import is_missing
from models.readers.tables.sheet import Sheet


def named_cells(
    parts: Iterable[tuple[Sheet, Ints, Floats]], stays: int, named: NamedColumns
) -> dict[str, TimedCells]:
    """By heading or code. Each sheet comes with its rows' stays, and when each row was known."""
    rows: dict[str, list[tuple[int, float, str]]] = defaultdict(list)
    for sheet, stay, known_at in parts if named.names else ():
        for heading, column in _wanted(sheet, named).items():
            filled = (stay >= 0) & ~column.where(is_missing)
            cells = column.select(filled).cells()
            rows[heading] += zip(
                stay[filled].tolist(), known_at[filled].tolist(), cells, strict=True
            )
    return {heading: timed_cells(stays, cells) for heading, cells in rows.items()}


def _wanted(sheet: Sheet, named: NamedColumns) -> dict[str, Column[str]]:
    if sheet.kind == "patients":
        named.headings += [*sheet.header, *sheet.original]
        own = {name: sheet.at(at) for at, name in enumerate(sheet.header) if named.wants(name)}
        return own | {name: read() for name, read in sheet.original.items() if named.wants(name)}
    codes, values = sheet.column("code"), sheet.column("value")
    # Under the other codes' rows, each code's column is blank.
    cells, index = ["", *values.distinct], values.index.astype(np.int64) + 1
    return {
        code: Column(cells, index * codes.where(code.__eq__), values.locate)
        for code in filter(named.wants, codes.distinct)
    }
