"""Estimates how many more recordings would settle a fall that could be noise."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

from wildlife_assets.stats.noise import FEWEST_UNITS

POWER = 0.8
_MOST = 1_000_000


def more_units_needed(lost_hits: Sequence[int], critical: float) -> int | None:
    """Estimates how many more units like these would confirm their loss, four times in five.

    `lost_hits` has the hits that each unit lost, or a negative number for those that it gained. The result is None
    where no hits were lost on balance, since more units of the species then show nothing.
    """
    total, squares, count = sum(lost_hits), sum(each * each for each in lost_hits), len(lost_hits)
    if total <= 0:
        return None
    # Where every change is a loss, a swap test needs five of them, though a normal tail would be content with fewer.
    needed, sizes = max(critical, math.sqrt(FEWEST_UNITS) if min(lost_hits) >= 0 else 0), Counter(lost_hits)

    def suffices(more: int) -> bool:
        """Compares the lost hits with what the test asks, both as expected, and allows for that margin's spread."""
        growth = 1 + more / count
        scale = math.sqrt(squares * growth)
        effects = {size: size - needed * size * size / (2 * scale) for size in sizes}
        mean, mean_square = (sum(sizes[size] * effects[size] ** power for size in sizes) / count for power in (1, 2))
        spread = math.sqrt(more * max(mean_square - mean**2, 0))
        return total * growth - needed * scale >= NormalDist().inv_cdf(POWER) * spread - 1e-9

    more = 1
    while more < _MOST and not suffices(more):
        more += 10 ** max(len(str(more)) - 2, 0)  # two digits are all that the estimate is good for
    return more
