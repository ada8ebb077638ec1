"""A paired permutation test of every species' F1 at once.

If two runs are equally good, it is chance which of them gave which answer to a recording. So the test swaps their
answers, recording by recording or group by group, and looks at the falls in F1 that this alone produces.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.stats.metrics import Counts

ALPHA = 0.05
SWAPS = 4096
"""Up to twelve units that differ, these are all the swaps that there are."""
_SEED = 2025
_CELLS_AT_ONCE = 2_000_000
_TIE = 1e-9

Floats = NDArray[np.float64]
Disagreement = tuple[str, str, Optional[str], Optional[str]]
"""The unit that moves as one, the truth, the baseline's answer and the candidate's."""


@dataclass(frozen=True)
class Swaps:
    """Arrays of shape [swaps, species]. The first row is the two runs as they are."""

    baseline_f1: Floats
    fall: Floats
    significant: NDArray[np.bool_]
    p_values: Floats
    """Shape [species]: of the fall in the first row, corrected across species."""


def swap(before: Mapping[str, Counts], after: Mapping[str, Counts], differing: Sequence[Disagreement]) -> Swaps:
    """Species are in the order of `before`."""
    sizes = np.array([counts.sample_count for counts in before.values()])
    old, new = (
        np.array([[run[name].true_positives, run[name].true_positives + run[name].false_positives] for name in before])
        for run in (before, after)
    )
    parts = []
    for moved in _moved(list(before), differing):
        first, second = old + moved, new - moved
        first_f1, second_f1 = (2 * counts[..., 0] / (sizes + counts[..., 1]) for counts in (first, second))
        parts.append((first_f1, first_f1 - second_f1, first[..., 0] - second[..., 0]))
    baseline_f1, fall, hits_lost = map(np.concatenate, zip(*parts))
    del parts
    # Max-T. Lost hits show a fall sooner than F1 does, which also carries the noise of other species' mistakes.
    statistic = np.maximum(_standardized(fall), _standardized(hits_lost))
    maxima = np.sort(statistic.max(axis=1))
    p_values = 1 - np.searchsorted(maxima, statistic[0] - _TIE) / len(maxima)
    bar = maxima[-int(ALPHA * len(maxima)) - 1]
    return Swaps(baseline_f1, fall, statistic - _TIE > bar, p_values)


def _standardized(values: Floats) -> Floats:
    """Each species in its own spread, or the rarest would set the bar for all. The mean is zero by symmetry."""
    return np.asarray(values / np.maximum(np.sqrt(np.mean(values**2, axis=0)), _TIE))


def _moved(species: list[str], differing: Sequence[Disagreement]) -> Iterator[NDArray[np.int64]]:
    """The hits and answers that swaps move to the baseline, in parts of shape [swaps, species, 2]."""
    column = {name: number for number, name in enumerate(species)}
    effects: dict[tuple[int, str], int] = defaultdict(int)
    for unit, truth, *answers in differing:
        for answer, sign in zip(answers, (-1, 1)):
            if answer in column and answer is not None:
                effects[2 * column[answer], unit] += sign * (answer == truth)
                effects[2 * column[answer] + 1, unit] += sign
    entries = sorted((cell, unit, effect) for (cell, unit), effect in effects.items() if effect)
    if not entries:
        yield np.zeros((1, len(species), 2), np.int64)
        return
    units = {unit: number for number, unit in enumerate(sorted({unit for _, unit, _ in entries}))}
    of_unit = np.array([units[unit] for _, unit, _ in entries])
    amounts = np.array([effect for _, _, effect in entries], np.int32)
    per_cell = Counter(cell for cell, _, _ in entries)
    starts = np.cumsum([0, *per_cell.values()])[:-1]
    for swapped in _patterns(len(units), max(1, _CELLS_AT_ONCE // max(len(entries), 2 * len(species)))):
        moved = np.zeros((len(swapped), 2 * len(species)), np.int64)
        moved[:, list(per_cell)] = np.add.reduceat(swapped[:, of_unit] * amounts, starts, axis=1)
        yield moved.reshape(len(swapped), -1, 2)


def _patterns(units: int, at_once: int) -> Iterator[NDArray[np.uint8]]:
    """Which units each swap exchanges, in parts of shape [swaps, units]."""
    size = -(-units // 8)
    if 2**units <= SWAPS:
        packed = np.arange(2**units, dtype="<u2").view(np.uint8).reshape(-1, 2)
    else:
        # RandomState's stream is the same in every NumPy.
        packed = np.frombuffer(np.random.RandomState(_SEED).bytes(SWAPS * size), np.uint8).reshape(SWAPS, size).copy()
        packed[0] = 0
    for start in range(0, len(packed), at_once):
        yield np.unpackbits(packed[start : start + at_once], axis=1, count=units, bitorder="little")
