"""How well a model's scores rank the cases that hold a species above those that do not."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def average_precision(present: NDArray[Any], absent: NDArray[Any]) -> float:
    """Averages the precision at the score of each case with the species. Both arrays are sorted."""
    hits = len(present) - np.searchsorted(present, present)
    false_alarms = len(absent) - np.searchsorted(absent, present)
    return float(np.mean(hits / (hits + false_alarms)))


def auroc(present: NDArray[Any], absent: NDArray[Any]) -> float | None:
    """Returns how often a case with the species outscores one without, if there is any. A tie counts half."""
    if not len(absent):
        return None
    beaten = np.searchsorted(absent, present, side="left") + np.searchsorted(absent, present, side="right")
    return float(np.mean(beaten) / (2 * len(absent)))
