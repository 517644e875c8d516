"""A cohort's subgroups by sex, age band, site or any column. No group under ten is shown."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.cohort import Dataset, labels_of, patients_of
from models.evaluation.columns import StayColumn
from models.privacy import MIN_GROUP_SIZE
from models.record.records import SEXES
from models.serialization import Json
from models.tasks import LEVELS, Task

# Each band, by the age at which it begins.
_AGE_BANDS = {"under 18": 0, "18 to 44": 18, "45 to 64": 45, "65 to 79": 65, "80 and over": 80}
# A column of numbers with more values than this is cut at its quartiles.
_MAX_VALUES = 10
_OUTCOMES: dict[Task, Sequence[str]] = {"survival": ("lived", "died"), "acuity": LEVELS}

# A name, and the indices of its stays.
Group = tuple[str, Ints]


def is_large_enough(patient: Ints) -> bool:
    """Whether these stays are of enough different patients to be shown."""
    return len(np.unique(patient)) >= MIN_GROUP_SIZE


def subgroups(dataset: Dataset, chosen: Ints) -> dict[str, list[Group]]:
    """The groups among the chosen stays, as indices into `chosen`."""
    sex, site = dataset.records.sex[chosen], dataset.stays.site[chosen]
    band = np.digitize(dataset.records.age[chosen], list(_AGE_BANDS.values())) - 1
    sites = np.unique(site).tolist() if (site != "").any() else []
    masks = {
        "sex": [(name, np.isclose(sex, code, equal_nan=True)) for name, code in SEXES.items()],
        "age": [(name, band == index) for index, name in enumerate(_AGE_BANDS)],
        "site": ((name or "unknown", site == name) for name in sites),
    }
    patient = patients_of(dataset)[chosen]
    return {
        by: _pool_small([(name, np.flatnonzero(mask)) for name, mask in groups], patient)
        for by, groups in masks.items()
    }


def groups_by(column: StayColumn, chosen: Ints, patient: Ints) -> list[Group]:
    """A column's groups among the chosen stays, whose patients are `patient`."""
    cells, numbers = np.array(column.cells, np.str_)[chosen], column.numbers()[chosen]
    if column.heading == "ward":
        numbers[:] = np.nan
    is_number = ~np.isnan(numbers)
    values = np.unique(numbers[is_number])
    if len(values) > _MAX_VALUES:
        masks = _ranges(numbers)
    else:
        masks = ((_spelling(cells[numbers == value]), numbers == value) for value in values)
    groups = [(name, np.flatnonzero(mask)) for name, mask in masks]
    words, counts = np.unique(cells[~is_number], return_counts=True)
    # The common words alone, since a column may have another for every stay.
    for word in sorted(words[counts >= MIN_GROUP_SIZE].tolist(), key=lambda word: not word):
        groups.append((word or "unknown", np.flatnonzero(cells == word)))
    return _pool_small(groups, patient)


def _spelling(cells: Iterable[str]) -> str:
    """The shortest way in which one number is written, so that `1` and `1.0` are one group."""
    return str(min(cells, key=len))


def _ranges(numbers: Floats) -> Iterator[tuple[str, Mask]]:
    """Up to four ranges. Their edges are rounded, so that none is one patient's value."""
    known = numbers[~np.isnan(numbers)]
    # Where most stays share the lowest value, the ranges divide the others.
    spread = known[known > known.min()] if np.median(known) == known.min() else known
    quartiles = np.unique(np.quantile(spread, [0.25, 0.5, 0.75], method="higher"))
    width = np.ptp(quartiles) or np.ptp(known)
    rounded = np.unique(quartiles.round(1 - int(np.floor(np.log10(width * 2)))))
    edges = [f"{edge:.12g}" for edge in rounded]
    names = [f"under {edges[0]}", *map("{} to under {}".format, edges, edges[1:])]
    index = np.where(np.isnan(numbers), -1, np.digitize(numbers, rounded))
    return ((name, index == at) for at, name in enumerate([*names, f"{edges[-1]} and over"]))


def _pool_small(groups: list[Group], patient: Ints) -> list[Group]:
    """Pool the small groups. A pool that is still small joins the largest group.

    If they were only left out, their metrics could be worked out by subtraction.
    """
    shown, rest = [], np.ones(len(patient), np.bool_)
    for name, stays in groups:
        if is_large_enough(patient[stays]):
            shown.append((name, stays))
            rest[stays] = False
    if not shown or not rest.any():
        return shown
    others = np.flatnonzero(rest)
    if is_large_enough(patient[others]):
        return [*shown, ("others", others)]
    largest = max(range(len(shown)), key=lambda index: len(shown[index][1]))
    name, stays = shown[largest]
    shown[largest] = f"{name} and others", np.union1d(stays, others)
    return shown


def population(dataset: Dataset, task: Task) -> Json:
    records, patient, labels = dataset.records, patients_of(dataset), labels_of(dataset, task)
    groups = {
        by: [{"group": name, "stays": len(stays)} for name, stays in members]
        for by, members in subgroups(dataset, np.arange(len(dataset))).items()
    }
    # A cohort with no calendar, such as PhysioNet's, admits everyone at the time 0.
    dated, known = np.nan_to_num(records.admitted_at) != 0, ~np.isnan(labels)
    quartiles = np.quantile(records.age, [0.25, 0.5, 0.75]).round().astype(int).tolist()
    outcomes = shares_of(labels[known].astype(np.int64), _OUTCOMES[task])
    return {
        "age_quartiles": quartiles if is_large_enough(patient) else None,
        **groups,
        "admitted": _months(records.admitted_at[dated])
        if is_large_enough(patient[dated])
        else None,
        "outcomes": outcomes if is_large_enough(patient[known]) else None,
    }


def shares_of(labels: Ints, names: Sequence[str]) -> Json:
    counts = np.bincount(labels, minlength=len(names)).tolist()
    named = zip(names, counts, strict=True)
    return {name: count / len(labels) if len(labels) else None for name, count in named}


def _months(times: Floats) -> Json:
    """The range in months, since the exact first and last dates are each one patient's."""
    first, last = (np.datetime64(int(time), "s") for time in (times.min(), times.max()))
    return {"from": str(first.astype("datetime64[M]")), "to": str(last.astype("datetime64[M]"))}
