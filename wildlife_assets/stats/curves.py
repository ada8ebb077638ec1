"""Counts a species' hits and false alarms at every cut-off, and reads cut-offs off that curve."""

from __future__ import annotations

from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.stats.metrics import Counts

CUT_OFFS = (0.001, 0.002, 0.003, 0.005, 0.007, 0.01, 0.015, *(step / 100 for step in range(2, 100)), 0.995, 0.999)
Values = NDArray[np.float32]
Curve = dict[float, Counts]
"""A species' counts by cut-off, the lowest first."""


def _at_least(ordered: Values, limits: Any) -> NDArray[np.intp]:
    return len(ordered) - np.searchsorted(ordered, np.asarray(limits, np.float32))


def curve_of(present: Values, absent: Values) -> Curve:
    """Counts at each of `CUT_OFFS`, from the sorted scores of the segments with and without the species."""
    found = zip(CUT_OFFS, _at_least(present, CUT_OFFS).tolist(), _at_least(absent, CUT_OFFS).tolist())
    return {cut_off: Counts(hits, false_alarms, len(present) - hits) for cut_off, hits, false_alarms in found}


def as_line(curve: Curve) -> str:
    """Writes a curve as `cut-off:hits:false alarms` wherever the counts change, which keeps a baseline small."""
    steps = [next(group) for _, group in groupby(curve.items(), key=lambda point: point[1])]
    return " ".join(f"{cut_off:g}:{counts.true_positives}:{counts.false_positives}" for cut_off, counts in steps)


def from_line(line: str, sample_count: int) -> Curve:
    steps = {float(cut): (int(hits), int(wrong)) for cut, hits, wrong in (step.split(":") for step in line.split())}
    curve, (hits, wrong) = {}, (0, 0)
    for cut_off in CUT_OFFS:
        hits, wrong = steps.get(cut_off, (hits, wrong))
        curve[cut_off] = Counts(hits, wrong, sample_count - hits)
    return curve


def best_cut_off(curve: Curve, precision: Fraction | None = None) -> float | None:
    """Picks the cut-off with the best F1, or with the best recall at `precision`. Of equals it takes the middle."""
    merits: dict[float, Any] = {
        cut_off: counts.f1 if precision is None else (counts.recall, counts.precision)
        for cut_off, counts in curve.items()
        if counts.true_positives and counts.precision >= (precision or 0)
    }
    best = max(merits.values(), default=None)
    equals = [cut_off for cut_off, merit in merits.items() if merit == best]
    return equals[len(equals) // 2] if equals else None
