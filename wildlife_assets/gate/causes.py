"""Tells why a species' F1 fell in detection: the model lost skill, or its scores only shifted."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from wildlife_assets.config.gate import Policy
from wildlife_assets.stats import curves
from wildlife_assets.stats.comparison import Change, is_past

Cause = Literal["lost skill", "scores shifted", "not reported", "unknown"]
_SAME_SKILL = 0.05
"""Average precision, which no cut-off affects, may fall this far before the model is said to have lost skill."""


@dataclass(frozen=True)
class Ranking:
    """How well one run's scores rank a species' segments, and where it is cut off."""

    average_precision: float
    cut_off: float
    line: str
    """Its curve, as `curves.as_line` writes it."""

    @classmethod
    def of(cls, evidence: str | None) -> Ranking:
        """Reads a species' entry in a sheet's evidence. A run that has none scores nothing."""
        average_precision, cut_off, line = (evidence or "0 0 ").split(" ", 2)
        return cls(float(average_precision), float(cut_off), line)


@dataclass(frozen=True)
class Diagnosis:
    """The cause of one species' fall, and what another cut-off would do about it."""

    cause: Cause
    before: Ranking | None = None
    after: Ranking | None = None
    curve: curves.Curve | None = None
    """The candidate's counts at each cut-off."""
    restoring_cut_off: float | None = None
    best_cut_off: float | None = None
    lowest_score: float = 0
    """The cut-off that the candidate's result files were exported with, or 0 if it has every score."""
    false_alarms: int = 0
    """The candidate's, as it is deployed."""
    baseline_best_f1: float = 0
    """The baseline's F1 at its own best cut-off."""


def diagnose(change: Change, policy: Policy, before: str | None, after: str | None, lowest_score: float) -> Diagnosis:
    """Explains one fall, from the species' entry in each run's evidence."""
    if after is None:
        return Diagnosis("not reported")
    old, new = Ranking.of(before), Ranking.of(after)
    curve = curves.from_line(new.line, change.candidate.sample_count)
    best = curves.best_cut_off(curve)
    restoring = _nearest_reaching(curve, change.baseline.f1, new.cut_off)
    if not restoring and best and not is_past(policy, change.baseline.f1, curve[best].f1, change.species):
        restoring = best
    baseline_best = _best_f1(curves.from_line(old.line, change.baseline.sample_count))
    fall = old.average_precision - new.average_precision
    cause: Cause = "scores shifted"
    if not restoring or (fall > _SAME_SKILL and _best_f1(curve) < baseline_best):
        cause = "unknown" if _may_hide_skill(curve, fall, lowest_score) else "lost skill"
    if cause == "lost skill":  # a cut-off may still match the baseline as it is deployed, but not at its best
        restoring = None
    false_alarms = change.candidate.false_positives
    return Diagnosis(cause, old, new, curve, restoring, best, lowest_score, false_alarms, float(baseline_best))


def _best_f1(curve: curves.Curve) -> Fraction:
    return max(counts.f1 for counts in curve.values())


def _nearest_reaching(curve: curves.Curve, f1: Fraction, deployed: float) -> float | None:
    reaching = [cut_off for cut_off, counts in curve.items() if counts.f1 >= f1]
    return min(reaching, key=lambda cut_off: abs(cut_off - deployed), default=None)


def _may_hide_skill(curve: curves.Curve, fall: float, lowest_score: float) -> bool:
    """Tells whether the scores that result files leave out could explain a fall in average precision."""
    # Each true segment without a score could have added its whole share.
    unseen = 1 - curve[curves.CUT_OFFS[0]].recall
    return bool(lowest_score > curves.CUT_OFFS[0] and unseen and fall - unseen <= _SAME_SKILL)
