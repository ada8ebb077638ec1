"""The compare stage: a verdict on a run. Whatever is in doubt gives `incomplete`, never `passed`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Callable

from wildlife_assets.core.config import suggestion
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.gate_config import Policy
from wildlife_assets.core.pointers import awaits_dvc
from wildlife_assets.core.records import TaskSet
from wildlife_assets.reports.text import some
from wildlife_assets.stages.baseline import AnswerSheet
from wildlife_assets.stats.gate import Change, Comparison, Verdict, compare, exact
from wildlife_assets.stats.noise import FEWEST_UNITS
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

_MOST_NAMED = 10
_MOVED = "all came from another endpoint, which may serve another model. Ask this one with `--fresh`, or restore that"


@dataclass(frozen=True)
class Gate:
    policy: Policy
    baseline: Callable[[], AnswerSheet]
    baseline_name: str
    mend_baseline: str
    """A sentence with the command that makes the baseline usable."""
    mend_run: str


def saved_baseline(path: Path) -> AnswerSheet:
    if not path.exists():
        pull = awaits_dvc(path) if path.with_name(path.name + ".dvc").exists() else None
        raise WildlifeError(f"{path} {pull}" if pull else f"There is no baseline at {path}.")
    return AnswerSheet.load(path)


def judge(tasks: TaskSet, candidate: AnswerSheet, gate: Gate | None) -> Verdict:
    verdict = _judge(tasks, candidate, gate)
    if not candidate.unknown:
        return verdict
    # A misspelt label looks like this too, and would leave its species ungated without a word.
    unknown = some(candidate.unknown, _MOST_NAMED)
    blind = f"{candidate.model} has no class for {unknown}, and scores zero there. Check the spelling."
    return replace(verdict, reason=f"{verdict.reason} {blind}")


def _judge(tasks: TaskSet, candidate: AnswerSheet, gate: Gate | None) -> Verdict:
    if gate is None:
        return Verdict("ungated", "No gate is set, and every task was asked.")

    def incomplete(reason: str) -> Verdict:
        return Verdict("incomplete", reason, gate.policy.threshold, gate.baseline_name)

    if candidate.gaps:
        return incomplete(f"The run has {candidate.gaps}, so it cannot be judged. {gate.mend_run}")
    if candidate.moved:
        return incomplete(f"The replies of {candidate.model} {_MOVED}.")
    try:
        policy = _for_species_of(tasks, gate.policy)
    except WildlifeError as error:
        return incomplete(str(error))
    try:
        baseline = gate.baseline()
    except WildlifeError as error:
        return incomplete(f"{error}\n{gate.mend_baseline}")
    if fault := _fault(tasks, baseline, candidate):
        return incomplete(f"The baseline {gate.baseline_name} {fault}. {gate.mend_baseline}")
    truths = {task.task_id: task.truth for task in tasks.tasks}
    before = baseline.in_names_of(tasks, candidate.settings["synonyms"])
    groups = {task.task_id: task.group for task in tasks.tasks}
    comparison = compare(truths, before, candidate.answers, policy, groups, set(candidate.unknown))
    failures = _failures(tasks, comparison)
    if not failures and (idle := _why_it_cannot_fail(tasks, candidate, comparison)):
        return incomplete(idle)
    itself = (baseline.model, baseline.run_id) == (candidate.model, candidate.run_id)
    sentences = failures or (["This run is the baseline itself."] if itself else _passes(tasks, comparison))
    remarks = [_credited_synonyms(tasks, candidate), _other_settings(baseline, candidate)]
    reason = " ".join(filter(None, [*sentences, *([] if failures else _let_through(tasks, comparison)), *remarks]))
    return Verdict("regressed" if failures else "passed", reason, policy.threshold, baseline.model, comparison)


def _for_species_of(tasks: TaskSet, policy: Policy) -> Policy:
    """With each threshold under the suite's name for its species."""
    labels = {task.truth: tasks.labels.get(task.truth) or parse_label(task.truth) for task in tasks.tasks}
    index = LabelIndex(labels.values(), tasks.synonyms)
    thresholds: dict[str, float] = {}
    for name, threshold in policy.thresholds.items():
        if not (found := index.match(parse_label(name))):
            known = [each for label in labels.values() for each in (label.name, label.common) if each]
            raise WildlifeError(f"A threshold is set for {name}, which the suite lacks. {suggestion(name, known)}")
        if thresholds.setdefault(found.name, threshold) != threshold:
            raise WildlifeError(f"Two thresholds are set for {found.display}. Remove one.")
    return policy.model_copy(update={"thresholds": thresholds})


def _fault(tasks: TaskSet, baseline: AnswerSheet, candidate: AnswerSheet) -> str | None:
    if baseline.tasks_hash != tasks.tasks_hash:
        return (
            f"is of other tasks (hash {baseline.tasks_hash[:12]}, now {tasks.tasks_hash[:12]}): the dataset has changed"
        )
    if baseline.grading != candidate.grading:
        return f"was graded by the {baseline.grading} rules, and this run by the {candidate.grading} ones"
    if baseline.answers.keys() != tasks.by_id.keys():
        return "does not have one answer for each task"
    if baseline.moved:
        return f"has replies that {_MOVED}. Two models with one name need different `id`s"
    return f"has {baseline.gaps}" if baseline.gaps else None


def _why_it_cannot_fail(tasks: TaskSet, candidate: AnswerSheet, comparison: Comparison) -> str | None:
    least = comparison.policy.min_samples
    if all(change.baseline.sample_count < least for change in comparison.changes):
        return f"No species has the {least} tasks that `min_samples` asks for, so none is judged. Lower it."
    if comparison.policy.require_significance and comparison.units < FEWEST_UNITS:
        return (
            f"The set has {comparison.units} independent tasks or groups, too few to confirm any fall. "
            "Add more, use finer groups, or drop `require_significance`."
        )
    return "The model knows none of the species." if len(candidate.unknown) == len(tasks.labels) else None


def _allowed(policy: Policy) -> str:
    common = policy.worded(policy.threshold)
    return f"its own threshold (by default {common})" if policy.thresholds else common


def _failures(tasks: TaskSet, comparison: Comparison) -> list[str]:
    policy, failures = comparison.policy, []
    if regressed := comparison.having("regressed"):
        failures.append(f"F1 fell by more than {_allowed(policy)} for {_named(tasks, regressed)}.")
    accuracy = Fraction(sum(change.candidate.true_positives for change in comparison.changes), len(tasks.tasks))
    if comparison.fell_as_a_whole and not regressed:
        failures.append(
            f"Accuracy fell to {float(accuracy):.1%}, which is confirmed though no single species' fall is: "
            f"{_named(tasks, comparison.having('unconfirmed'))}."
        )
    if policy.min_accuracy is not None and accuracy < exact(policy.min_accuracy):
        failures.append(f"Accuracy is {float(accuracy):.2%}, below the floor of {policy.min_accuracy:.2%}.")
    return failures


def _passes(tasks: TaskSet, comparison: Comparison) -> list[str]:
    excused = comparison.having("unconfirmed", "too_few")
    sentences = [
        "No fall blocks this run." if excused else f"No species' F1 fell by more than {_allowed(comparison.policy)}."
    ]
    if improved := comparison.having("improved"):
        sentences.append(f"It improved for {_named(tasks, improved)}.")
    return sentences


def _let_through(tasks: TaskSet, comparison: Comparison) -> list[str]:
    causes = {"unconfirmed": "it could be noise", "too_few": f"it has under {comparison.policy.min_samples} tasks"}
    return [
        f"Let through, since {cause}: {_named(tasks, changes)}."
        for status, cause in causes.items()
        if (changes := comparison.having(status))
    ]


def _credited_synonyms(tasks: TaskSet, candidate: AnswerSheet) -> str:
    """A wrong row in a synonym file can excuse any fall, so whatever it changed is said."""
    if not tasks.synonyms:
        return ""
    plain = LabelIndex(tasks.labels.values())
    given = Counter((parse_label(own), candidate.answers[task]) for task, own in candidate.classes.items())
    credited = [
        f"{own.name} as {tasks.short(answer)} ({count})"
        for (own, answer), count in given.most_common()
        if answer and answer in tasks.labels and not plain.match(own)
    ]
    return f"The synonym file counted {some(credited, _MOST_NAMED)}." if credited else ""


def _other_settings(baseline: AnswerSheet, candidate: AnswerSheet) -> str:
    def shown(value: object) -> str:
        return "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    before, after = baseline.settings, candidate.settings
    changed = [key for key in after if before.get(key, after[key]) != after[key]]
    differences = "; ".join(f"{key} was {shown(before[key])} and is {shown(after[key])}" for key in changed)
    return f"The baseline was run with different settings: {differences}." if changed else ""


def _named(tasks: TaskSet, changes: list[Change]) -> str:
    return some(
        [f"{tasks.short(c.species)} ({float(c.baseline.f1):.3f} to {float(c.candidate.f1):.3f})" for c in changes],
        _MOST_NAMED,
    )
