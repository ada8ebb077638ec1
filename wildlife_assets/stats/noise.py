"""A paired permutation test of every species' F1 at once.

If two runs are equally good, it is chance which of them gave which answer to a recording. So the test swaps their
answers, recording by recording or group by group, and looks at the falls that this alone produces.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Callable, Optional

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.stats.metrics import Counts

ALPHA = 0.05
FEWEST_UNITS = 5
"""With fewer, even the rarest swap is more likely than ALPHA."""
SWAPS = 4096
"""Up to twelve units that differ, these are all the swaps that there are."""
_SEED = 2025
_CELLS_AT_ONCE = 1_000_000
_TIE = 1e-9

Floats = NDArray[np.float64]
Disagreement = tuple[str, str, Optional[str], Optional[str]]
"""The unit that moves as one, the truth, the baseline's answer and the candidate's."""
Trips = Callable[[Floats, Floats], NDArray[np.bool_]]
"""From the two runs' F1 to whether the fall is past the threshold. All have shape [swaps, species]."""


@dataclass(frozen=True)
class Noise:
    p_values: dict[str, float]
    overall_p_value: float
    """Of the fall in accuracy, which is corrected together with the species'."""
    tripped: float
    """The share of swaps in which some species trips."""
    tripped_and_confirmed: float


def swap_test(
    before: Mapping[str, Counts], after: Mapping[str, Counts], differing: Sequence[Disagreement], trips: Trips
) -> Noise:
    """Species are in the order of `before`. F1 is 2 x hits / size, where size counts its tasks and its answers."""
    old, new = (np.array([_hits_and_size(run[name]) for name in before], np.float64).T for run in (before, after))
    species, units, effects = _effects(list(before), differing)
    if not len(units):
        return Noise(dict.fromkeys(before, 1.0), 1.0, 0.0, 0.0)
    # A fall in F1 has the sign of a cross product, which is linear in the swaps. So each statistic's spread is known
    # exactly, and species with the same evidence tie. Lost hits show a fall sooner than F1 does, which also carries
    # the noise of other species' mistakes.
    mean = (old + new) / 2
    crossed = effects[0] * mean[1, species] - effects[1] * mean[0, species]
    spreads = [np.sqrt(np.bincount(species, each**2, len(before))) + _TIE**2 for each in (effects[0], crossed)]
    overall_spread = np.linalg.norm(np.bincount(units, effects[0])) + _TIE**2
    present, starts = np.unique(species, return_index=True)
    observed, maxima, tripping = [], [], []
    for swapped in _patterns(int(units.max()) + 1, max(1, _CELLS_AT_ONCE // max(len(units), len(before)))):
        moved = np.zeros((2, len(swapped), len(before)))
        moved[:, :, present] = np.add.reduceat(swapped[:, units] * effects[:, None], starts, axis=2)
        first, second = old[:, None] + moved, new[:, None] - moved
        lost = first[0] - second[0]
        statistic = np.maximum(lost / spreads[0], (first[0] * second[1] - second[0] * first[1]) / spreads[1])
        overall = lost.sum(axis=1) / overall_spread
        observed.append(np.append(statistic[0], overall[0]))
        maxima.append(np.maximum(statistic.max(axis=1), overall))
        past = trips(2 * first[0] / first[1], 2 * second[0] / second[1])
        tripping.append(np.where(past, np.maximum(statistic, overall[:, None]), -np.inf).max(axis=1))
    ranked, blocked = np.sort(np.concatenate(maxima)), np.concatenate(tripping)

    def corrected(statistics: Floats) -> Floats:
        """Max-T: how often a swap gives as much in any species."""
        return np.asarray(1 - np.searchsorted(ranked, statistics - _TIE) / len(ranked))

    *p_values, overall_p_value = corrected(observed[0]).tolist()
    rates = (float(np.mean(each)) for each in (blocked > -np.inf, corrected(blocked) <= ALPHA))
    return Noise(dict(zip(before, p_values)), overall_p_value, *rates)


def _hits_and_size(counts: Counts) -> tuple[int, int]:
    return counts.true_positives, counts.sample_count + counts.true_positives + counts.false_positives


def _effects(names: list[str], differing: Sequence[Disagreement]) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """What swapping a unit adds to the baseline: species and units of shape [entries], hits and size [2, entries]."""
    column = {name: number for number, name in enumerate(names)}
    added: dict[tuple[int, str], list[int]] = defaultdict(lambda: [0, 0])
    for unit, truth, *answers in differing:
        for answer, sign in zip(answers, (-1, 1)):
            if answer is not None and answer in column:
                added[column[answer], unit][0] += sign * (answer == truth)
                added[column[answer], unit][1] += sign
    keys = sorted(key for key, effect in added.items() if any(effect))
    number = {unit: place for place, unit in enumerate(sorted({unit for _, unit in keys}))}
    species, units = np.array([(each, number[unit]) for each, unit in keys], np.intp).reshape(-1, 2).T
    return species, units, np.array([added[key] for key in keys], np.float64).reshape(-1, 2).T


def _patterns(units: int, at_once: int) -> Iterator[NDArray[np.uint8]]:
    """Which units each swap exchanges, in parts of shape [swaps, units]. The first swap exchanges none."""
    size = -(-units // 8)
    if 2**units <= SWAPS:
        packed = np.arange(2**units, dtype="<u2").view(np.uint8).reshape(-1, 2)
    else:
        # RandomState's stream is the same in every NumPy.
        packed = np.frombuffer(np.random.RandomState(_SEED).bytes(SWAPS * size), np.uint8).reshape(SWAPS, size).copy()
        packed[0] = 0
    for start in range(0, len(packed), at_once):
        yield np.unpackbits(packed[start : start + at_once], axis=1, count=units, bitorder="little")
