"""This module says why a species' F1 fell: the model lost skill, or its scores only shifted."""

from __future__ import annotations

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.files import Row
from wildlife_assets.stats import curves
from wildlife_assets.stats.comparison import Change, exact

_SAME_SKILL = 0.05
"""Average precision, which no cut-off affects, may fall this far before the model is said to have lost skill."""


def diagnose(change: Change, policy: Policy, before: str | None, after: str | None, lowest: float) -> Row:
    """Explains one fall. Each run is given as its average precision, its cut-off and its curve, in one line.

    `lowest` is the cut-off that the candidate's result files were exported with, and 0 if it has every score.
    """
    if after is None:
        return {"cause": "not reported", "advice": "The model has no class for it, or its species list leaves it out."}
    (old_ap, _, old_line), (new_ap, deployed, line) = ((each or "0 0 ").split(" ", 2) for each in (before, after))
    curve, goal = curves.from_line(line, change.candidate.sample_count), change.baseline.f1
    enough = goal - exact(policy.thresholds.get(change.species, policy.threshold)) * (goal if policy.relative else 1)
    best = curves.best_cut_off(curve)
    # The nearest cut-off that gives all of the F1 back, or else the best, if that would pass.
    whole = [cut_off for cut_off, counts in curve.items() if counts.f1 >= goal]
    restoring = min(
        whole, key=lambda each: abs(each - float(deployed)), default=best if best and curve[best].f1 >= enough else None
    )
    fall = float(old_ap) - float(new_ap)
    cause = "scores shifted" if restoring and fall <= _SAME_SKILL else "lost skill"
    if restoring:
        advice = f"A cut-off of {restoring:g} in place of {deployed} gives F1 {float(curve[restoring].f1):.3f} here."
    else:
        advice = "No cut-off restores it" + (
            f": the best, {best:g}, gives F1 {float(curve[best].f1):.3f}." if best else "."
        )
    # Each true segment whose score was left out could have added its whole share to average precision.
    unseen = 1 - curve[curves.CUT_OFFS[0]].recall
    if cause == "lost skill" and lowest > curves.CUT_OFFS[0] and unseen and fall - unseen <= _SAME_SKILL:
        cause = "unknown"
        advice += f" The results have no score under {lowest:g}. Export them with a lower cut-off to learn the cause."
    return {
        "cause": cause,
        "advice": advice,
        "restoring_cut_off": restoring,
        "baseline_average_precision": float(old_ap),
        "average_precision": float(new_ap),
        "baseline_curve": old_line,
        "curve": line,
    }
