"""A 95% interval for the change in each species' F1, by a jackknife over the independent units.

Two made-up units of typical size are added first: one that the candidate loses whole, and one that it gains. Without
them, five recordings on which two models agree would seem to prove that the models never differ.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from wildlife_assets.stats.metrics import NOTHING, Counts, Tally
from wildlife_assets.stats.noise import Floats

Pairs = Counter[tuple[Counts, Counts]]
"""How many units have each pair of counts for one species: the baseline's, then the candidate's."""


class Interval(NamedTuple):
    low: float
    high: float


def pairs_by_species(baseline: Tally, candidate: Tally) -> dict[str, Pairs]:
    found: dict[str, Pairs] = defaultdict(Counter)
    for unit, old in baseline.items():
        new = candidate[unit]
        for name in {*old, *new}:
            found[name][old.get(name, NOTHING), new.get(name, NOTHING)] += 1
    return found


def change_interval(pairs: Pairs) -> Interval:
    """Returns the interval for a species that is truly present in at least one unit."""
    counts = np.array([[*old, *new] for old, new in pairs], np.float64)
    weights = np.array(list(pairs.values()), np.float64)
    cases = counts[:, 0] + counts[:, 2]
    observed = float(_change(weights @ counts))

    # The size of the unit that a case typically lies in, which allows for a few large units among many small ones.
    size = float(weights @ cases**2 / (weights @ cases))
    degrees = float(weights @ cases) / size + 1
    counts = np.vstack([counts, [size, 0, 0, 0, 0, size], [0, 0, size, size, 0, 0]])
    weights = np.append(weights, [1, 1])

    total, units = weights @ counts, weights.sum()
    left_out = _change(total - counts)
    variance = (units - 1) / units * (weights @ (left_out - weights @ left_out / units) ** 2)
    margin, shrunk = _t_quantile(degrees) * math.sqrt(variance), float(_change(total))
    return Interval(max(min(observed, shrunk) - margin, -1), min(max(observed, shrunk) + margin, 1))


def _change(counts: Floats) -> Floats:
    """Returns the change in F1. The last axis holds hits, false alarms and misses, of one run and then the other."""
    old, new = (2 * run[..., 0] / (run[..., 0] + run.sum(axis=-1)) for run in (counts[..., :3], counts[..., 3:]))
    return np.asarray(new - old)


def _t_quantile(degrees: float) -> float:
    """Returns Student's 97.5% point by its series, since importing SciPy takes longer than a cached gate."""
    z = NormalDist().inv_cdf(0.975)
    terms = [(z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384]
    return z + sum(term / degrees**power for power, term in enumerate(terms, start=1))
