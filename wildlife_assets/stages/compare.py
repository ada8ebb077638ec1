"""This module judges a run against its baseline. Whatever is in doubt gives `incomplete`, never `passed`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Callable, Literal

from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import suggestion
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.records import TaskSet
from wildlife_assets.grading.protocol import Flip, Grading, Scores
from wildlife_assets.runs.baseline import ONE_ANSWER, AnswerSheet
from wildlife_assets.stats.gate import PAST_THRESHOLD, Change, Comparison, Precision, compare, exact
from wildlife_assets.stats.noise import FEWEST_UNITS
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

Outcome = Literal["passed", "regressed", "incomplete", "ungated"]
EXIT_CODES: dict[str, int] = {"passed": 0, "ungated": 0, "regressed": 1, "incomplete": 2}
_MOST_NAMED = 10
_MOVED = "all came from another endpoint, which may serve another model. Ask this one with `--fresh`, or restore that"


@dataclass(frozen=True)
class Results:
    """The results of a run are its stored scores, the answers taken from them, and the grading that counts those."""

    grading: Grading
    scores: Scores
    sheet: AnswerSheet

    @property
    def tasks(self) -> TaskSet:
        return self.grading.tasks


@dataclass(frozen=True)
class Verdict:
    """A verdict is the gate's outcome and its reason. The comparison and the flips exist if two runs were compared."""

    outcome: Outcome
    reason: str
    threshold: float | None = None
    baseline: str | None = None
    comparison: Comparison | None = None
    flips: Sequence[Flip] = ()
    baseline_digest: str | None = None
    """A hash of the baseline's answers that it was compared with."""
    explanations: Mapping[str, Row] = field(default_factory=dict)
    """Why each species fell, where its way of grading can tell."""
    awaits_baseline: bool = False
    """Whether it is incomplete only because the baseline cannot be used yet."""

    def behind(self) -> dict[str, list[Flip]]:
        """Lists the lost hits and the new false alarms of each species that fell past its threshold."""
        fallen = self.comparison.having(*PAST_THRESHOLD) if self.comparison else []
        found: dict[str, list[Flip]] = {change.species: [] for change in fallen}
        for flip in self.flips:
            if flip.broke and flip.truth in found:
                found[flip.truth].append(flip)
            if flip.after and not flip.fixed and flip.after in found:
                found[flip.after].append(flip)
        return found


@dataclass(frozen=True)
class Gate:
    """A gate is a policy and a way to get the baseline, with the advice to give if either run cannot be used."""

    policy: Policy
    baseline: Callable[[], AnswerSheet]
    baseline_name: str
    mend_baseline: str
    """A sentence with the command that makes the baseline usable."""
    mend_run: str


def judge(results: Results, gate: Gate | None) -> Verdict:
    verdict, candidate = _judge(results, gate), results.sheet
    if not candidate.unknown:
        return verdict
    # A misspelt label looks like this too, and would leave its species ungated without a word.
    unknown = some(candidate.unknown, _MOST_NAMED)
    blind = f"{candidate.model} has no class for {unknown}, and scores zero there. Check the spelling."
    return replace(verdict, reason=f"{verdict.reason} {blind}")


def _judge(results: Results, gate: Gate | None) -> Verdict:
    grading, tasks, candidate = results.grading, results.tasks, results.sheet
    if candidate.has_one_answer:
        return Verdict("incomplete", f"{candidate.model} {ONE_ANSWER}")
    if gate is None:
        return Verdict("ungated", "No gate is set, and every task was asked.")

    def incomplete(reason: str, awaits_baseline: bool = False) -> Verdict:
        return Verdict("incomplete", reason, gate.policy.threshold, gate.baseline_name, awaits_baseline=awaits_baseline)

    if candidate.gaps:
        return incomplete(f"The run has {candidate.gaps}, so it cannot be judged. {gate.mend_run}")
    if candidate.moved:
        return incomplete(f"The replies of {candidate.model} {_MOVED}.")
    try:
        policy = _for_species_of(tasks, [row["species"] for row in results.scores.species], gate.policy)
    except WildlifeError as error:
        return incomplete(str(error))
    try:
        baseline = gate.baseline()
    except WildlifeError as error:
        return incomplete(f"{error}\n{gate.mend_baseline}", awaits_baseline=True)
    if fault := _fault(tasks, baseline, candidate):
        return incomplete(f"The baseline {gate.baseline_name} {fault}. {gate.mend_baseline}", awaits_baseline=True)
    before = grading.in_todays_names(baseline, candidate.settings["synonyms"])
    tallies = grading.tally(before), grading.tally(candidate.answers)
    comparison = compare(*tallies, policy, set(candidate.unknown), with_precision=grading.gates_precision)
    failures = _failures(results, comparison)
    if not failures and (idle := _why_it_cannot_fail(tasks, candidate, comparison)):
        return incomplete(idle)
    itself = all(getattr(baseline, name) == getattr(candidate, name) for name in ("model", "run_id", "answers"))
    sentences = failures or (["This run is the baseline itself."] if itself else _passes(tasks, comparison))
    explanations = grading.explain(baseline, candidate, comparison)
    remarks = [*_causes(tasks, explanations), *grading.remarks(baseline, candidate, comparison)]
    remarks += [_credited_synonyms(tasks, candidate), _other_settings(baseline, candidate)]
    reason = " ".join(filter(None, [*sentences, *([] if failures else _let_through(tasks, comparison)), *remarks]))
    evidence = comparison, grading.flips(before, candidate.answers), baseline.digest, explanations
    return Verdict("regressed" if failures else "passed", reason, policy.threshold, baseline.model, *evidence)


def _for_species_of(tasks: TaskSet, species: list[str], policy: Policy) -> Policy:
    """Returns the policy with each threshold under the suite's name for its species."""
    labels = {name: tasks.labels.get(name) or parse_label(name) for name in species}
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
    if "detection" in (baseline.task, candidate.task) and baseline.task != candidate.task:
        return f"was saved for {baseline.task or 'single answers'}, and this run's task is {candidate.task}"
    if baseline.has_one_answer:
        return ONE_ANSWER.removesuffix(".")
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


def _failures(results: Results, comparison: Comparison) -> list[str]:
    tasks, summary, policy, failures = results.tasks, results.scores.summary, comparison.policy, []
    if regressed := comparison.having("regressed"):
        failures.append(f"F1 fell by more than {_allowed(policy)} for {_named(tasks, regressed)}.")
    accuracy = Fraction(summary["correct"], summary["tasks"])
    if (precision := comparison.precision) and precision.blocks:
        failures.append(f"{_precision_fell(precision)}, by more than {policy.worded(policy.threshold)}.")
    if comparison.fell_as_a_whole and not regressed:
        figure, value = ("Recall", summary["overall_recall"]) if precision else ("Accuracy", float(accuracy))
        failures.append(
            f"{figure} fell to {value:.1%}, which is confirmed though no single species' fall is: "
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
    precision = comparison.precision
    excused = [f"{_precision_fell(precision)}, which could be noise."] if precision and precision.is_past else []
    return excused + [
        f"Let through, since {cause}: {_named(tasks, changes)}."
        for status, cause in causes.items()
        if (changes := comparison.having(status))
    ]


def _precision_fell(precision: Precision) -> str:
    return f"Overall precision fell from {float(precision.baseline):.3f} to {float(precision.candidate):.3f}"


def _causes(tasks: TaskSet, explanations: Mapping[str, Row]) -> list[str]:
    sentences = {
        "scores shifted": "The scores only shifted for {}, so another cut-off would restore F1.",
        "lost skill": "The model lost skill for {}.",
    }
    return [
        sentence.format(some(names, _MOST_NAMED))
        for cause, sentence in sentences.items()
        if (names := [tasks.short(name) for name, row in explanations.items() if row["cause"] == cause])
    ]


def _credited_synonyms(tasks: TaskSet, candidate: AnswerSheet) -> str:
    """Says which answers the synonym file credited, because a wrong row in it can excuse any fall."""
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
