"""The counts that every way of grading gives, and the ratios and intervals made of them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple


class Counts(NamedTuple):
    """The hits, false alarms and misses of one species."""

    true_positives: int
    false_positives: int
    false_negatives: int

    @property
    def sample_count(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def mistakes(self) -> int:
        return self.false_positives + self.false_negatives

    @property
    def precision(self) -> Fraction:
        return _ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> Fraction:
        return _ratio(self.true_positives, self.sample_count)

    @property
    def f1(self) -> Fraction:
        return _ratio(2 * self.true_positives, 2 * self.true_positives + self.false_positives + self.false_negatives)


def _ratio(part: int, whole: int) -> Fraction:
    return Fraction(part, whole) if whole else Fraction(0)


Tally = Mapping[str, Mapping[str, Counts]]
"""A run's counts by independent unit, such as a recording or a group of them, and then by species."""
NOTHING = Counts(0, 0, 0)


def totals(tally: Tally) -> dict[str, Counts]:
    """Adds up the units. The result has each species that is truly present, in name order."""
    by_species = defaultdict(list)
    for unit in tally.values():
        for species, counts in unit.items():
            by_species[species].append(counts)
    summed = {species: pooled(by_species[species]) for species in sorted(by_species)}
    return {species: counts for species, counts in summed.items() if counts.sample_count}


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """Returns the 95% Wilson score interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z * z / 2) / (trials + z * z)
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return (0.0 if successes == 0 else centre - spread), (1.0 if successes == trials else centre + spread)


def quantile(values: Sequence[float], share: float) -> float | None:
    """Interpolates linearly between ranks. It returns None for no values."""
    if not values:
        return None
    ordered = sorted(values)
    rank = share * (len(ordered) - 1)
    below, above = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return below + (above - below) * (rank % 1)


def pooled(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(NOTHING, *counts)))


def overall(tally: Tally) -> Counts:
    """Adds up every unit and class, those that are never truly present included."""
    return pooled(counts for unit in tally.values() for counts in unit.values())
