"""Fits a cut-off for each species, and checks it on recordings that were left out of the fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.grading.detection import grid
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.stats import curves
from wildlife_assets.stats.comparison import exact
from wildlife_assets.stats.metrics import Counts, pooled

COLUMNS = (
    *("species", "common_name", "min_confidence", "segments", "recordings", "precision", "recall", "f1"),
    *("held_out_precision", "held_out_recall", "held_out_f1", "held_out_detections", "note"),
)
_FOLDS = 5
_FEWEST_SEGMENTS, _FEWEST_UNITS, _FEWEST_CHECKED = 10, 2, 5


def fit_cut_offs(grading: Detection, precision: float | None) -> list[Row]:
    """Returns a row for each annotated species. It aims at `precision`, or else at the best F1."""
    tasks, reported = grading.tasks, grading.reported()
    sizes, rows = [grid.of(task).count for task in tasks.tasks], []
    for name in tasks.labels:
        heard = {task.unit for task in tasks.tasks if name in grid.of(task).present}
        # The units that have the species are dealt out first, so that every fold gets its share of them.
        units = sorted({task.unit for task in tasks.tasks}, key=lambda unit: (unit not in heard, sha256(unit)))
        fold_of = {unit: number % _FOLDS for number, unit in enumerate(units)}
        folds = np.repeat([fold_of[task.unit] for task in tasks.tasks], sizes)
        by_fold = [curves.curve_of(*grading.matrix.sorted_scores(name, folds == each)) for each in np.unique(folds)]
        segments = _joined(by_fold)[curves.CUT_OFFS[0]].sample_count
        if name not in reported:
            fitted: Row = {"note": "The model does not report it."}
        elif segments < _FEWEST_SEGMENTS or len(heard) < _FEWEST_UNITS:
            fitted = {
                "note": f"Too little: it takes {_FEWEST_SEGMENTS} segments, in {_FEWEST_UNITS} recordings or more."
            }
        else:
            fitted = _fit(by_fold, precision)
        facts = {
            "species": name,
            "common_name": tasks.common_name(name),
            "segments": segments,
            "recordings": len(heard),
        }
        rows.append({**facts, **fitted})
    return rows


def _joined(parts: Sequence[curves.Curve]) -> curves.Curve:
    return {cut_off: pooled(part[cut_off] for part in parts) for cut_off in curves.CUT_OFFS}


def _fit(by_fold: list[curves.Curve], precision: float | None) -> Row:
    whole = _joined(by_fold)
    if (chosen := curves.best_cut_off(whole, precision)) is None:
        return {"note": f"No cut-off reaches a precision of {precision:g}." if precision else "It is never detected."}
    checks = []
    for number, left_out in enumerate(by_fold):
        cut_off = curves.best_cut_off(_joined(by_fold[:number] + by_fold[number + 1 :]), precision)
        checks.append(left_out[cut_off] if cut_off else Counts(0, 0, left_out[chosen].sample_count))
    held_out = pooled(checks)
    checked = held_out.true_positives + held_out.false_positives
    if min(checked, whole[chosen].true_positives) < _FEWEST_CHECKED:
        return {"note": f"Too little: under {_FEWEST_CHECKED} detections to fit or to check it on."}
    figures = {
        prefix + ratio: round(float(getattr(counts, ratio)), 3)
        for prefix, counts in (("", whole[chosen]), ("held_out_", held_out))
        for ratio in ("precision", "recall", "f1")
    }
    short = (
        "The precision did not hold on the recordings left out." if held_out.precision < exact(precision or 0) else None
    )
    return {"min_confidence": chosen, **figures, "held_out_detections": checked, "note": short}
