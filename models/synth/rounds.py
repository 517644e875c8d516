"""Draw the results of whole stays: vital signs about hourly, and blood tests about daily."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Ints, offsets_of, owners
from models.catalogue import standard_catalogue
from models.synth.course import CRITICAL, NOT_DRAWN, UNWELL, organs_behind
from models.synth.panels import BRAIN, HEART, LUNG, Panel
from models.synth.results import LOST_SHARE, Results, reported
from models.synth.trajectories import Trajectories

# Times fall on multiples of this many minutes.
STEP = 5


def draw_rounds(
    panels: Iterable[Panel], courses: Trajectories, random: Generator
) -> Iterator[Results]:
    hours = np.ceil(courses.end).astype(np.int64)
    offsets = offsets_of(hours)
    stay = owners(offsets)
    hour = np.arange(len(stay)) - offsets[stay]
    minutes = 60 * hour + STEP * random.integers(1, 7, len(stay))
    present = minutes + STEP < 60 * courses.end[stay]
    stay, hour, minutes = stay[present], hour[present], minutes[present]
    organs = courses.organs(stay, minutes / 60)

    # Blood is drawn on admission, then once a day, or three times for those who are unwell.
    interval = np.where(organs.max(axis=1) > UNWELL, 8, 24)
    morning = random.integers(0, 24, len(hours))[stay]
    draws = np.flatnonzero((hour == 0) | ((hour > 4) & (hour % interval == morning % interval)))
    for panel in panels:
        rows, delay = np.arange(len(stay)), None
        if not panel.bedside:
            odds = panel.share / (1 - panel.share) * np.exp(0.9 * organs[draws, panel.organ])
            rows = draws[random.random(len(draws)) < odds / (1 + odds)]
            delay = STEP * random.integers(6, 25, len(rows))
        for test in (test for test in panel.tests if test.code not in NOT_DRAWN):
            usual = random.normal(0, 0.7, len(hours))[stay[rows]]
            shift = test.effect * organs[:, organs_behind(test)][rows].max(axis=1)
            deviation = test.spread * (usual + random.normal(0, 0.55, len(rows)))
            key, value = reported(test, test.typical * np.exp(deviation + shift))
            kept = random.random(len(rows)) > LOST_SHARE
            late = None if delay is None else delay[kept]
            yield Results(key, stay[rows[kept]], minutes[rows[kept]], value[kept], late)
    yield from _support(courses, stay, minutes, organs)


def _support(courses: Trajectories, stay: Ints, minutes: Ints, organs: Floats) -> Iterator[Results]:
    """Oxygen at every round and, after a move to the ICU, ventilation and vasopressors."""
    catalogue, moved = standard_catalogue(), minutes / 60 > courses.icu[stay]
    ventilated = moved & (organs[:, [LUNG, BRAIN]].max(axis=1) > CRITICAL)
    for code, rows, given in (
        ("on_oxygen", slice(None), ventilated | (organs[:, LUNG] > UNWELL)),
        ("ventilated", moved, ventilated),
        ("vasopressors", moved, organs[:, HEART] > CRITICAL),
    ):
        key = code, catalogue.tests[catalogue.index[code]].unit, None
        yield Results(key, stay[rows], minutes[rows], given[rows].astype(np.float64))
