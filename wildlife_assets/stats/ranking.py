"""This module measures how well a classifier's scores rank the recordings of one species above the others."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def average_precision_and_auroc(scores: NDArray[np.float32], truth: NDArray[np.bool_]) -> tuple[float, float | None]:
    """Computes both figures.

    Both arrays have shape [recordings], with at least one true. With none false there is no AUROC.
    """
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    # Recordings with equal scores cross the cut-off together.
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    hits = np.cumsum(truth[order])[ends]
    false_alarms = ends + 1 - hits
    gained = np.diff(hits, prepend=0)
    precision = float(np.sum(gained * hits / (ends + 1)) / hits[-1])
    if not false_alarms[-1]:
        return precision, None
    area = np.sum(np.diff(false_alarms, prepend=0) * (hits - gained / 2))
    return precision, float(area / (hits[-1] * false_alarms[-1]))
