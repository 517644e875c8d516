"""The site's own columns that a command names, kept beside the stays."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats

# For each stay, its filled cells as (time, cell), oldest first. An untimed one is at -inf.
TimedCells = NDArray[np.object_]


@dataclass
class NamedColumns:
    """The columns for a reader to keep, and the headings that it met."""

    names: tuple[str, ...] = ()
    # The one of them that must not be read as a test.
    withheld: str = ""
    headings: list[str] = field(default_factory=list)

    def wants(self, heading: str) -> bool:
        return any(is_named(heading, name) for name in self.names)

    def withholds(self, heading: str) -> bool:
        return is_named(heading, self.withheld)


def is_named(heading: str, name: str) -> bool:
    """Whether `name` is the heading, in any case, with or without its unit in brackets."""
    heading, name = (" ".join(text.casefold().split()) for text in (heading, name))
    return bool(name) and name in (heading, re.sub(r" ?[(\[].*[)\]]$", "", heading))


def timed_cells(stays: int, rows: Iterable[tuple[int, float, str]]) -> TimedCells:
    """A column from its rows, each a stay, a time or NaN, and a cell."""
    column = np.fromiter(([] for _ in range(stays)), np.object_, stays)
    for stay, time, cell in rows:
        column[stay].append((-np.inf if np.isnan(time) else time, cell))
    for cells in column:
        cells.sort(key=lambda pair: pair[0])
    return column


def cells_at(column: TimedCells, moments: Floats) -> list[str]:
    """Each stay's newest cell by its moment, or "". A moment of NaN takes the newest of all."""
    return [
        next((cell for time, cell in reversed(cells) if not time > moment), "")
        for cells, moment in zip(column, moments.tolist(), strict=True)
    ]
