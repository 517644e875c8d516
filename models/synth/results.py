"""Draw each stay's results: who gets which panel, when, and what it shows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Ints, offsets_of, owners
from models.catalogue import ObservationKey, standard_catalogue
from models.synth.panels import Panel, SyntheticTest

# The share of a panel's results that are lost, as to a clotted sample.
LOST_SHARE = 0.02


class Illness(NamedTuple):
    """The latent state of each stay."""

    severity: Floats
    # A column for each organ; 0 is well.
    organs: Floats
    # By what share illness grows, or eases, in a day.
    trend: Floats


class Results(NamedTuple):
    """Every result of one test."""

    key: ObservationKey
    stay: Ints
    minutes: Ints
    value: Floats
    # The minutes that each takes to be reported. None if it is seen at once.
    delay: Ints | None = None


def draw_results(panels: Iterator[Panel], illness: Illness, random: Generator) -> Iterator[Results]:
    stays = len(illness.severity)
    # Laboratory panels share a stay's blood draws, and the sicker are seen more often.
    first_draw = random.integers(10, 120, stays)
    interval = (random.uniform(600, 1200, stays) * np.exp(-0.2 * illness.severity)).astype(np.int64)
    for panel in panels:
        ordered, rounds = _orders(panel, illness, random)
        offsets = offsets_of(rounds)
        order = owners(offsets)
        stay, repeat = ordered[order], np.arange(len(order)) - offsets[order]
        if panel.bedside:
            minutes = first_draw[stay] // 4 + repeat * (interval[stay] // 3)
        else:
            minutes = first_draw[stay] + repeat * interval[stay]
        progress = np.exp(illness.trend[stay] * np.minimum(minutes / 1440, 3))
        # What a panel's tests have in common, so that hemoglobin moves with hematocrit.
        shared = random.normal(size=(illness.organs.shape[1], len(ordered)))
        for test in panel.tests:
            patient_effect = 0.6 * shared[test.organ] * np.sign(test.effect)
            patient_effect += 0.6 * random.normal(size=len(ordered))
            deviation = patient_effect[order] + 0.55 * random.normal(size=len(stay))
            shift = test.effect * illness.organs[stay, test.organ] * progress
            key, value = reported(test, test.typical * np.exp(test.spread * deviation + shift))
            kept = random.random(len(stay)) > LOST_SHARE
            kept[0] = True
            yield Results(key, stay[kept], minutes[kept], value[kept])


def _orders(panel: Panel, illness: Illness, random: Generator) -> tuple[Ints, Ints]:
    """The stays that get the panel, and how many times. Even the rarest is ordered once."""
    organ_illness = illness.organs[:, panel.organ]
    odds = panel.share / (1 - panel.share) * np.exp(0.3 * illness.severity + 0.9 * organ_illness)
    margin = odds / (1 + odds) - random.random(len(odds))
    ordered = np.flatnonzero(margin >= min(margin.max(), 0))
    return ordered, 1 + random.poisson(panel.repeats * (1 + 0.6 * organ_illness[ordered]))


def reported(test: SyntheticTest, value: Floats) -> tuple[ObservationKey, Floats]:
    """The test's key, and its values as a laboratory would give them: rounded and possible."""
    catalogue = standard_catalogue()
    if test.code not in catalogue.index:
        return (test.code, "U/L", None), value.round(test.decimals)
    definition = catalogue.tests[catalogue.index[test.code]]
    lowest, highest = definition.possible
    # No one breathes less oxygen than the air holds.
    lowest = 21 if test.code == "fio2" else lowest
    return (test.code, definition.unit, None), value.round(test.decimals).clip(lowest, highest)
