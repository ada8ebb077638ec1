"""A paired permutation test of every species' F1 at once.

If two runs are equally good, it is chance which of them gave which counts for a unit. So the test swaps their
counts, unit by unit, and looks at the falls that this alone produces.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Callable

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.stats.metrics import NOTHING, Counts, Tally, pooled, totals

ALPHA = 0.05
FEWEST_UNITS = 5
"""With fewer, even the rarest swap is more likely than ALPHA."""
SWAPS = 4096
"""Up to twelve units that differ, these are all the swaps that there are."""
_SEED = 2025
_CELLS_AT_ONCE = 1_000_000
_TIE = 1e-9

Floats = NDArray[np.float64]
Trips = Callable[[Floats, Floats], NDArray[np.bool_]]
"""From the two runs' F1 to whether the fall is past the threshold. All have shape [swaps, species]."""


@dataclass(frozen=True)
class Noise:
    """What the swaps showed: each species' p-value, and how often chance trips the gate."""

    p_values: dict[str, float]
    overall_p_value: float
    """Of the fall in accuracy, which is corrected together with the species'."""
    tripped: float
    """The share of swaps in which some species trips."""
    tripped_and_confirmed: float
    critical: float = 0.0
    """The standardized fall that a species with many units would need in order to be confirmed."""
    precision_p_value: float = 1.0


def swap_test(baseline: Tally, candidate: Tally, trips: Trips, *, with_precision: bool = False) -> Noise:
    """Runs the test, with species in name order. F1 is 2 x hits / size, where size counts truths and answers.

    `with_precision` tests the precision of all detections too, as one more column after the species.
    """
    before, after = totals(baseline), totals(candidate)
    figures = [[_hits_and_size(run[name]) for name in before] for run in (before, after)]
    for run, tally in zip(figures, (baseline, candidate)) if with_precision else ():
        run.append(_of_precision(counts for unit in tally.values() for counts in unit.values()))
    old, new = (np.array(run, np.float64).T for run in figures)
    species, units, effects = _effects(list(before), baseline, candidate, with_precision)
    columns = len(figures[0])
    is_species = np.arange(columns) < len(before)
    if not len(units):
        return Noise(dict.fromkeys(before, 1.0), 1.0, 0.0, 0.0)
    # A fall in F1 has the sign of a cross product, which is linear in the swaps. So each statistic's spread is known
    # exactly, and species with the same evidence tie. Lost hits show a fall sooner than F1 does, which also carries
    # the noise of other species' mistakes.
    mean = (old + new) / 2
    crossed = effects[0] * mean[1, species] - effects[1] * mean[0, species]
    spreads = [np.sqrt(np.bincount(species, each**2, columns)) + _TIE**2 for each in (effects[0], crossed)]
    overall_spread = np.linalg.norm(np.bincount(units, effects[0] * is_species[species])) + _TIE**2
    present, starts = np.unique(species, return_index=True)
    observed, maxima, tripping = [], [], []
    for swapped in _patterns(int(units.max()) + 1, max(1, _CELLS_AT_ONCE // max(len(units), columns))):
        moved = np.zeros((2, len(swapped), columns))
        moved[:, :, present] = np.add.reduceat(swapped[:, units] * effects[:, None], starts, axis=2)
        first, second = old[:, None] + moved, new[:, None] - moved
        lost = (first[0] - second[0]) * is_species
        fall = (first[0] * second[1] - second[0] * first[1]) / spreads[1]
        statistic = np.where(is_species, np.maximum(lost / spreads[0], fall), fall)
        overall = lost.sum(axis=1) / overall_spread
        observed.append(np.append(statistic[0], overall[0]))
        maxima.append(np.maximum(statistic.max(axis=1), overall))
        past = trips(*(2 * run[0] / np.maximum(run[1], 1) for run in (first, second)))
        tripping.append(np.where(past, np.maximum(statistic, overall[:, None]), -np.inf).max(axis=1))
    ranked, blocked = np.sort(np.concatenate(maxima)), np.concatenate(tripping)

    def corrected(statistics: Floats) -> Floats:
        """Corrects by max-T: how often a swap gives as much in any species."""
        return np.asarray(1 - np.searchsorted(ranked, statistics - _TIE) / len(ranked))

    *p_values, overall_p_value = corrected(observed[0]).tolist()
    rates = (float(np.mean(each)) for each in (blocked > -np.inf, corrected(blocked) <= ALPHA))
    tripped, confirmed = rates
    # Such a species adds a normal tail to the chance of the others.
    tried = np.arange(1.5, 6, 0.05)
    chance = corrected(tried) + [NormalDist().cdf(-each) for each in tried]
    critical = float(tried[chance <= ALPHA].min(initial=tried[-1]))
    return Noise(dict(zip(before, p_values)), overall_p_value, tripped, confirmed, critical, *p_values[len(before) :])


def _hits_and_size(counts: Counts) -> tuple[int, int]:
    return counts.true_positives, counts.sample_count + counts.true_positives + counts.false_positives


def _of_precision(counts: Iterable[Counts]) -> tuple[int, int]:
    """Returns the hits and the size whose F1 is the precision of these counts."""
    hits, false_alarms, _ = pooled(counts)
    return hits, 2 * (hits + false_alarms)


def _effects(
    names: list[str], baseline: Tally, candidate: Tally, with_precision: bool
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Finds what swapping a unit adds to the baseline: species and units [entries], hits and size [2, entries]."""
    column = {name: number for number, name in enumerate(names)}
    differing = {
        (column[name], unit): [_hits_and_size(each.get(name, NOTHING)) for each in (old, new)]
        for unit, old in baseline.items()
        if (new := candidate[unit]) != old
        for name in {*old, *new}
        if name in column and old.get(name, NOTHING) != new.get(name, NOTHING)
    }
    for unit in baseline if with_precision else ():
        if (runs := [_of_precision(tally[unit].values()) for tally in (baseline, candidate)])[0] != runs[1]:
            differing[len(names), unit] = runs
    keys = sorted(differing)
    number = {unit: place for place, unit in enumerate(sorted({unit for _, unit in keys}))}
    species, units = np.array([(each, number[unit]) for each, unit in keys], np.intp).reshape(-1, 2).T
    both = np.array([differing[key] for key in keys], np.float64).reshape(-1, 2, 2)
    return species, units, (both[:, 1] - both[:, 0]).T


def _patterns(units: int, at_once: int) -> Iterator[NDArray[np.uint8]]:
    """Yields which units each swap exchanges, in parts of shape [swaps, units]. The first swap exchanges none."""
    size = -(-units // 8)
    if 2**units <= SWAPS:
        packed = np.arange(2**units, dtype="<u2").view(np.uint8).reshape(-1, 2)
    else:
        # RandomState's stream is the same in every NumPy.
        packed = np.frombuffer(np.random.RandomState(_SEED).bytes(SWAPS * size), np.uint8).reshape(SWAPS, size).copy()
        packed[0] = 0
    for start in range(0, len(packed), at_once):
        yield np.unpackbits(packed[start : start + at_once], axis=1, count=units, bitorder="little")
