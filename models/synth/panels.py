"""Which tests are ordered together, and how illness moves each. Plausible, not fitted to data."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import chain, count
from typing import NamedTuple

import numpy as np


class Organ(IntEnum):
    """An organ system that can be ill. Infection counts as one."""

    INFECTION = 0
    HEART = 1
    LUNG = 2
    KIDNEY = 3
    LIVER = 4
    BLOOD = 5
    BRAIN = 6


INFECTION, HEART, LUNG, KIDNEY, LIVER, BLOOD, BRAIN = Organ


class SyntheticTest(NamedTuple):
    """A log-normal test. `spread` and `effect` (per unit of illness) are on the log scale."""

    code: str
    typical: float
    spread: float
    organ: Organ
    effect: float
    decimals: int = 0


class Panel(NamedTuple):
    """Tests ordered together, for `share` of well patients. Illness raises that and `repeats`."""

    organ: Organ
    share: float
    repeats: float  # The mean number of orders after the first.
    tests: tuple[SyntheticTest, ...]
    bedside: bool = False


VITALS = (
    SyntheticTest("heart_rate", 78, 0.13, INFECTION, 0.16),
    SyntheticTest("respiratory_rate", 16, 0.12, LUNG, 0.2),
    SyntheticTest("systolic_bp", 128, 0.11, HEART, -0.13),
    SyntheticTest("diastolic_bp", 74, 0.12, HEART, -0.13),
    SyntheticTest("temperature", 36.8, 0.01, INFECTION, 0.022, 1),
    SyntheticTest("spo2", 97.5, 0.014, LUNG, -0.028),
    SyntheticTest("gcs", 16.5, 0.04, BRAIN, -0.17),
)
CHEMISTRY = (
    SyntheticTest("creatinine", 0.9, 0.22, KIDNEY, 0.55, 2),
    SyntheticTest("bun", 15, 0.3, KIDNEY, 0.55),
    SyntheticTest("sodium", 139, 0.02, LIVER, -0.015),
    SyntheticTest("potassium", 4.1, 0.09, KIDNEY, 0.09, 1),
    SyntheticTest("bicarbonate", 25, 0.1, KIDNEY, -0.12),
    SyntheticTest("glucose", 108, 0.22, INFECTION, 0.18),
    SyntheticTest("chloride", 103, 0.03, KIDNEY, 0.01),
    SyntheticTest("calcium", 9.2, 0.05, INFECTION, -0.04, 1),
)
BLOOD_COUNT = (
    SyntheticTest("wbc", 7.5, 0.27, INFECTION, 0.38, 1),
    SyntheticTest("hemoglobin", 13.4, 0.1, BLOOD, -0.18, 1),
    SyntheticTest("hematocrit", 40, 0.1, BLOOD, -0.18, 1),
    SyntheticTest("platelets", 245, 0.26, BLOOD, -0.36),
    SyntheticTest("mcv", 90, 0.06, LIVER, 0.03),
    SyntheticTest("rdw", 13.4, 0.07, BLOOD, 0.09, 1),
)
LIVER_TESTS = (
    SyntheticTest("bilirubin", 0.6, 0.4, LIVER, 0.8, 1),
    SyntheticTest("alt", 24, 0.45, LIVER, 0.85),
    SyntheticTest("ast", 26, 0.4, LIVER, 0.95),
    SyntheticTest("alp", 78, 0.3, LIVER, 0.3),
    SyntheticTest("albumin", 4.0, 0.1, LIVER, -0.16, 1),
)
BLOOD_GAS = (
    SyntheticTest("ph", 7.41, 0.004, LUNG, -0.007, 2),
    SyntheticTest("pao2", 95, 0.17, LUNG, -0.17),
    SyntheticTest("paco2", 39, 0.12, LUNG, 0.12),
    SyntheticTest("fio2", 21, 0.12, LUNG, 0.42),
    SyntheticTest("ventilated", 0.12, 0.4, LUNG, 0.9),
)
SEPSIS = (
    SyntheticTest("lactate", 1.1, 0.3, INFECTION, 0.48, 1),
    SyntheticTest("crp", 6, 0.8, INFECTION, 1.1, 1),
)
CLOTTING = (
    SyntheticTest("inr", 1.05, 0.08, LIVER, 0.22, 1),
    SyntheticTest("pt", 12.5, 0.08, LIVER, 0.22, 1),
    SyntheticTest("aptt", 30, 0.13, BLOOD, 0.16),
)
_MINERALS = (
    SyntheticTest("magnesium", 2.0, 0.11, KIDNEY, 0.06, 1),
    SyntheticTest("phosphate", 3.4, 0.18, KIDNEY, 0.2, 1),
)
CARDIAC = (
    SyntheticTest("troponin_t", 0.008, 0.6, HEART, 1.4, 3),
    SyntheticTest("nt_probnp", 150, 0.8, HEART, 1.3),
    SyntheticTest("ck", 100, 0.55, HEART, 0.5),
)
_LIPIDS = (
    SyntheticTest("cholesterol", 185, 0.2, LIVER, -0.12),
    SyntheticTest("triglycerides", 125, 0.4, LIVER, 0.1),
)

CATALOGUE_PANELS = (
    Panel(HEART, 0.97, 3.0, VITALS, bedside=True),
    Panel(KIDNEY, 0.85, 0.9, CHEMISTRY),
    Panel(BLOOD, 0.82, 0.8, BLOOD_COUNT),
    Panel(LIVER, 0.28, 0.3, LIVER_TESTS),
    Panel(LUNG, 0.12, 0.8, BLOOD_GAS),
    Panel(INFECTION, 0.2, 0.5, SEPSIS),
    Panel(BLOOD, 0.3, 0.3, CLOTTING),
    Panel(KIDNEY, 0.35, 0.5, _MINERALS),
    Panel(HEART, 0.14, 0.5, CARDIAC),
    Panel(HEART, 0.08, 0.0, _LIPIDS),
)


def choose_panels(tests: int) -> Iterator[Panel]:
    """Panels that hold this many tests between them."""
    for panel in chain(CATALOGUE_PANELS, _local_panels()):
        yield panel._replace(tests=panel.tests[:tests])
        tests -= len(panel.tests)
        if tests <= 0:
            return


def _local_panels() -> Iterator[Panel]:
    """Ever rarer panels. A code means the same under every seed, so models carry over."""
    random, codes = np.random.default_rng(0), count(1)
    for rank in count():
        organ = Organ(rank % len(Organ))
        tests = tuple(
            SyntheticTest(
                f"LAB{next(codes):04}",
                typical=10 ** random.uniform(0.3, 2.3),
                spread=random.uniform(0.1, 0.4),
                organ=organ,
                # Most of what a laboratory measures says nothing about the outcome.
                effect=random.normal(0, 0.3) * (random.random() < 0.4),
                decimals=1,
            )
            for _ in range(random.integers(2, 11))
        )
        yield Panel(organ, 0.5 / (rank + 3) ** 1.1, 0.2, tests)
