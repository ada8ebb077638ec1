"""Fits a cut-off for each species, and checks it on recordings that were left out of the fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.grading.detection import grid
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.grading.protocol import Grading, Unlabelled
from wildlife_assets.stats import curves
from wildlife_assets.stats.metrics import Counts, pooled

COLUMNS = (
    *("species", "common_name", "min_confidence", "segments", "recordings", "precision", "recall", "f1"),
    *("held_out_precision", "held_out_recall", "held_out_f1", "held_out_detections", "note"),
    *("precision_goal", "false_alarms_per_hour_before", "false_alarms_per_hour"),
)
FLOOR = 0.01
"""Lower scores follow the background, which differs from site to site."""
_FOLDS = 5
_FEWEST_SEGMENTS, _FEWEST_UNITS, _FEWEST_CHECKED = 10, 2, 5
_CLEARLY_BETTER = Fraction(1, 20)
"""How far F1 must lie above that of reporting the species in every segment."""


def fittable(grading: Grading) -> Detection:
    if isinstance(grading, Unlabelled):
        raise WildlifeError("Cut-offs are fitted on labels, which a field set lacks. Fit them on a labelled set.")
    if not isinstance(grading, Detection):
        raise WildlifeError("Cut-offs are fitted on detections. Set `task: detection`, or pass --task detection.")
    return grading


@dataclass(frozen=True)
class _Fold:
    """One species' counts at each cut-off in some of the recordings, and the number of segments without it."""

    curve: curves.Curve
    absent: int

    @classmethod
    def joined(cls, parts: Sequence[_Fold]) -> _Fold:
        curve = {cut_off: pooled(part.curve[cut_off] for part in parts) for cut_off in curves.CUT_OFFS}
        return cls(curve, sum(part.absent for part in parts))

    @property
    def present(self) -> int:
        return self.curve[FLOOR].sample_count

    @property
    def always_yes(self) -> Counts:
        return Counts(self.present, self.absent, 0)

    def best(self, floor: float, goal: Fraction | None) -> float | None:
        """Picks a cut-off among those from `floor` up that stay silent in at least half the segments without it."""
        safe = {at: each for at, each in self.curve.items() if at >= floor and 2 * each.false_positives <= self.absent}
        return curves.best_cut_off(safe, goal)


def fit_cut_offs(grading: Detection, goals: Mapping[str, Fraction]) -> list[Row]:
    """Returns a row for each annotated species. It aims at its precision in `goals`, or else at the best F1."""
    tasks, reported, rows = grading.tasks, grading.reported(), []
    # Result files say nothing of scores under the cut-off that they were exported with.
    floor = max(FLOOR, grading.matrix.classes.get("lowest_score") or 0)
    for name in tasks.labels:
        heard = {task.unit for task in tasks.tasks if name in grid.of(task).present}
        folds, goal = _folds(grading, name, heard), goals.get(name)
        segments = sum(fold.present for fold in folds)
        lacking = _what_is_lacking(segments, len(heard)) if name in reported else "The model does not report it."
        rows.append(
            {
                "species": name,
                "common_name": tasks.common_name(name),
                "segments": segments,
                "recordings": len(heard),
                "precision_goal": goal and round(float(goal), 3),
                **({"note": lacking} if lacking else _fit(folds, floor, goal)),
            }
        )
    return rows


def _folds(grading: Detection, name: str, heard: set[str]) -> list[_Fold]:
    tasks = grading.tasks.tasks
    # The units that have the species are dealt out first, so that every fold gets its share of them.
    units = sorted({task.unit for task in tasks}, key=lambda unit: (unit not in heard, sha256(unit)))
    fold_of = {unit: number % _FOLDS for number, unit in enumerate(units)}
    by_segment = np.repeat([fold_of[task.unit] for task in tasks], [grid.of(task).count for task in tasks])
    scores = (grading.matrix.sorted_scores(name, by_segment == fold) for fold in np.unique(by_segment))
    return [_Fold(curves.curve_of(present, absent), len(absent)) for present, absent in scores]


def _what_is_lacking(segments: int, units: int) -> str:
    lacks = []
    if segments < _FEWEST_SEGMENTS:
        lacks.append(f"{plural(segments, 'segment')} of the {_FEWEST_SEGMENTS} needed")
    if units < _FEWEST_UNITS:
        lacks.append(f"{plural(units, 'recording')} of the {_FEWEST_UNITS} needed")
    return f"Too little: it is in {', and '.join(lacks)}." if lacks else ""


def _fit(folds: list[_Fold], floor: float, goal: Fraction | None) -> Row:
    whole = _Fold.joined(folds)
    chosen = whole.best(floor, goal)
    if refusal := _why_none_will_do(whole, chosen, floor, goal):
        return {"note": refusal}
    assert chosen, "or there is a refusal"
    held_out = _held_out(folds, floor, goal)
    checked = held_out.true_positives + held_out.false_positives
    if min(checked, whole.curve[chosen].true_positives) < _FEWEST_CHECKED:
        return {"note": f"Too little: under {_FEWEST_CHECKED} detections to fit or to check it on."}
    figures = {
        prefix + ratio: round(float(getattr(counts, ratio)), 3)
        for prefix, counts in (("", whole.curve[chosen]), ("held_out_", held_out))
        for ratio in ("precision", "recall", "f1")
    }
    note = "The precision did not hold on the recordings left out." if held_out.precision < (goal or 0) else None
    return {"min_confidence": chosen, **figures, "held_out_detections": checked, "note": note}


def _why_none_will_do(whole: _Fold, chosen: float | None, floor: float, goal: Fraction | None) -> str:
    if not whole.absent:
        return "It is in every segment that is judged, so no false alarm could be counted."
    if not whole.curve[min(at for at in whole.curve if at >= min(floor, curves.CUT_OFFS[-1]))].true_positives:
        return f"It is never detected at {floor:g} or above."
    if goal:
        return "" if chosen else f"No safe cut-off reaches a precision of {float(goal):.3g}."
    trivial = whole.always_yes.f1
    if chosen and whole.curve[chosen].f1 - trivial >= min(_CLEARLY_BETTER, (1 - trivial) / 2):
        return ""
    return f"No cut-off is clearly better than always reporting it (F1 {float(trivial):.2f})."


def _held_out(folds: list[_Fold], floor: float, goal: Fraction | None) -> Counts:
    """Judges each fold at the cut-off that the others give."""
    checks = []
    for number, left_out in enumerate(folds):
        cut_off = _Fold.joined(folds[:number] + folds[number + 1 :]).best(floor, goal)
        checks.append(left_out.curve[cut_off] if cut_off else Counts(0, 0, left_out.present))
    return pooled(checks)
