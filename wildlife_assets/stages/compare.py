"""The compare stage: a verdict on a run. Whatever is in doubt gives `incomplete`, never `passed`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.records import TaskSet
from wildlife_assets.stages.baseline import AnswerSheet
from wildlife_assets.stats.gate import Change, Verdict, compare


@dataclass(frozen=True)
class Gate:
    threshold: float
    baseline: Callable[[], AnswerSheet]
    baseline_name: str
    mend_baseline: str
    """A sentence with the command that makes the baseline usable."""
    mend_run: str


def saved_baseline(path: Path) -> Callable[[], AnswerSheet]:
    def load() -> AnswerSheet:
        if not path.exists():
            raise WildlifeError(f"There is no baseline at {path}.")
        return AnswerSheet.load(path)

    return load


def judge(tasks: TaskSet, candidate: AnswerSheet, gate: Gate | None) -> Verdict:
    verdict = _judge(tasks, candidate, gate)
    return replace(verdict, reason=f"{verdict.reason} {candidate.blind_spots}".strip())


def _judge(tasks: TaskSet, candidate: AnswerSheet, gate: Gate | None) -> Verdict:
    if gate is None:
        return Verdict("ungated", "No gate is set, and every task was asked.")

    def incomplete(reason: str) -> Verdict:
        return Verdict("incomplete", reason, gate.threshold, gate.baseline_name)

    if candidate.gaps:
        return incomplete(f"The run has {candidate.gaps}, so it cannot be judged. {gate.mend_run}")
    try:
        baseline = gate.baseline()
    except WildlifeError as error:
        return incomplete(f"{error}\n{gate.mend_baseline}")
    if fault := _fault(tasks, baseline, candidate):
        return incomplete(f"The baseline {gate.baseline_name} {fault}. {gate.mend_baseline}")
    truths = {task.task_id: task.truth for task in tasks.tasks}
    comparison = compare(truths, baseline.answers, candidate.answers, gate.threshold)
    if regressed := comparison.having("regressed"):
        reason = f"F1 fell by more than {gate.threshold:g} for {_named(tasks, regressed)}."
        return Verdict("regressed", reason, gate.threshold, baseline.model, comparison)
    reason = f"No species' F1 fell by more than {gate.threshold:g}."
    if (baseline.model, baseline.run_id) == (candidate.model, candidate.run_id):
        reason = "This run is the baseline itself."
    elif improved := comparison.having("improved"):
        reason += f" It improved for {_named(tasks, improved)}."
    return Verdict("passed", reason, gate.threshold, baseline.model, comparison)


def _fault(tasks: TaskSet, baseline: AnswerSheet, candidate: AnswerSheet) -> str | None:
    if baseline.tasks_hash != tasks.tasks_hash:
        return (
            f"is of other tasks (hash {baseline.tasks_hash[:12]}, now {tasks.tasks_hash[:12]}): the dataset has changed"
        )
    if baseline.grading != candidate.grading:
        return f"was graded by the {baseline.grading} rules, and this run by the {candidate.grading} ones"
    if baseline.answers.keys() != tasks.by_id.keys():
        return "does not have one answer for each task"
    return f"has {baseline.gaps}" if baseline.gaps else None


def _named(tasks: TaskSet, changes: list[Change], most: int = 10) -> str:
    named = [
        f"{(tasks.labels[c.species].common if c.species in tasks.labels else '') or c.species} "
        f"({float(c.baseline.f1):.3f} to {float(c.candidate.f1):.3f})"
        for c in changes[:most]
    ]
    return ", ".join(named) + (f" and {len(changes) - most} more" if len(changes) > most else "")
