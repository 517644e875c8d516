"""How ill each of many ward patients is through a whole stay. Plausible, not fitted to data."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Ints
from models.synth.course import CRITICAL, FATAL, UNWELL
from models.synth.panels import BRAIN, Organ

# Of those who turn worse: the shares who recover on the ward, who go to an ICU, and who die
# without going.
_COURSES = (0.42, 0.46, 0.12)
# Of the last two, the share whose results give no warning.
_SUDDEN_SHARE = 0.2
_SHORTEST_HOURS = 6


class Trajectories(NamedTuple):
    """By stay, an illness that eases from admission and may turn worse once.

    Times are hours since admission. Severity has the scale of `course.Course`.
    """

    initial: Floats
    easing_hours: Floats
    # Severity gains `peak` between `onset` and `crisis`. It is 0 for those who never turn worse.
    onset: Floats
    crisis: Floats
    peak: Floats
    # NaN for those who never go to an ICU.
    icu: Floats
    end: Floats
    died: Floats
    # A column for each organ: its share of the illness.
    shares: Floats

    def severity(self, stay: Ints, hours: Floats) -> Floats:
        onset, crisis, easing = self.onset[stay], self.crisis[stay], self.easing_hours[stay]
        since = np.maximum(hours - crisis, 0)
        episode = self.peak[stay] * np.clip((hours - onset) / (crisis - onset), 0, 1)
        dying = (FATAL - episode) * since / np.maximum(self.end[stay] - crisis, 1)
        episode = np.where(self.died[stay], episode + dying, episode * np.exp(-since / easing))
        return np.maximum(self.initial[stay] * np.exp(-hours / easing), episode)

    def organs(self, stay: Ints, hours: Floats) -> Floats:
        """A column for each organ's illness. Near death, they all fail."""
        severity, shares = self.severity(stay, hours)[:, None], self.shares[stay]
        return severity * (shares + (1 - shares) * np.clip((severity - UNWELL) / FATAL, 0, 1))


def draw_trajectories(age: Floats, days: float, random: Generator) -> Trajectories:
    """Stays that last about `days` on average."""
    count = len(age)
    initial = np.minimum(random.gamma(2, 0.28 + age / 600), CRITICAL)
    planned = np.maximum(random.gamma(3, 8 * days, count) * (0.8 + 0.2 * initial), _SHORTEST_HOURS)
    # Each day in hospital carries the same risk of turning worse.
    crisis = 2 + random.exponential(24 / (0.012 + 0.035 * initial * age / 65))
    worsens = crisis < planned
    course = random.choice(len(_COURSES), count, p=_COURSES)
    to_icu, dies_on_ward = worsens & (course == 1), worsens & (course == 2)
    died = dies_on_ward | (to_icu & (random.random(count) < age / 220))

    sudden = (course > 0) & (random.random(count) < _SUDDEN_SHARE)
    onset = crisis - np.where(sudden, 0.01, random.uniform(4, 30, count))
    peak = np.where(course > 0, random.uniform(1.8, 3.2, count), random.uniform(1.3, 2.6, count))
    after = np.where(died, random.gamma(1.5, 10 * days, count), random.gamma(6, 4 * days, count))
    end = np.where(worsens, crisis + ~dies_on_ward * (1 + after), planned)

    shares = random.uniform(0.2, 0.7, (count, len(Organ)))
    shares[:, BRAIN] *= 0.3
    shares[np.arange(count), random.integers(0, len(Organ), count)] = 1
    icu, easing = np.where(to_icu, crisis, np.nan), random.uniform(6, 14, count) * days
    return Trajectories(
        initial, easing, onset, crisis, peak * worsens, icu, end, died.astype(np.float64), shares
    )
