"""Counts and ratios from (truth, answer) pairs. An answer of None is a miss that names no class."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import Optional

Pair = tuple[str, Optional[str]]


@dataclass(frozen=True)
class Counts:
    true_positives: int
    false_positives: int
    false_negatives: int

    @property
    def sample_count(self) -> int:
        return self.true_positives + self.false_negatives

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


def confusion(pairs: Iterable[Pair]) -> Counter[Pair]:
    return Counter(pairs)


def per_class(pairs: Iterable[Pair]) -> dict[str, Counts]:
    """One entry for each true class, in name order."""
    matrix = confusion(pairs)
    actual: Counter[str] = Counter()
    predicted: Counter[str | None] = Counter()
    for (truth, answer), count in matrix.items():
        actual[truth] += count
        predicted[answer] += count
    hits = {name: matrix[name, name] for name in sorted(actual)}
    return {name: Counts(hit, predicted[name] - hit, actual[name] - hit) for name, hit in hits.items()}


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z * z / 2) / (trials + z * z)
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return (0.0 if successes == 0 else centre - spread), (1.0 if successes == trials else centre + spread)


def quantile(values: Sequence[float], share: float) -> float | None:
    """Linear interpolation between ranks; None for no values."""
    if not values:
        return None
    ordered = sorted(values)
    rank = share * (len(ordered) - 1)
    below, above = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return below + (above - below) * (rank % 1)
