"""This module judges a run against its baseline. Whatever is in doubt gives `incomplete`, never `passed`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path
from typing import Callable, Literal

from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import suggestion
from wildlife_assets.core.errors import WildlifeError, plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.gate import acceptance
from wildlife_assets.gate.set_changes import Carried, OtherTasks, SetChange, carry
from wildlife_assets.gate.slices import slice_rows
from wildlife_assets.grading.protocol import Flip, Grading, Scores
from wildlife_assets.runs.baseline import ONE_ANSWER, WITH_FRESH, Answers, AnswerSheet
from wildlife_assets.stages.hearing import without_misread
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Comparison, compare
from wildlife_assets.stats.noise import FEWEST_UNITS
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex
from wildlife_assets.verdicts import reasons

Outcome = Literal["passed", "regressed", "incomplete", "ungated"]
EXIT_CODES: dict[str, int] = {"passed": 0, "ungated": 0, "regressed": 1, "incomplete": 2}
_LEAST_JUDGED = Fraction(4, 5)
_MOVED = (
    "came, all or in part, from another endpoint, which may serve another model. "
    f"Restore that endpoint, or ask that model anew {WITH_FRESH}"
)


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
    against: AnswerSheet | None = None
    """The baseline that it was compared with, as that was saved or run."""
    explanations: Mapping[str, Row] = field(default_factory=dict)
    """Why each species fell, where its way of grading can tell."""
    awaits_baseline: bool = False
    """Whether it is incomplete only because the baseline cannot be used yet."""
    set_changes: Sequence[SetChange] = ()
    judged: int | None = None
    """How many tasks both runs have an answer to."""
    slices: Sequence[Row] = ()
    accepted: str | None = None
    """The reason that a person gave for accepting its falls."""

    @property
    def baseline_digest(self) -> str | None:
        return self.against.digest if self.against else None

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
    accepted: Path | None = None
    """The file of accepted falls, which need not exist."""
    across_prompts: bool = False
    """Whether answers to other prompts count as answers to the same tasks."""

    @cached_property
    def acceptances(self) -> list[acceptance.Acceptance]:
        return acceptance.read_accepted(self.accepted)

    def rules(self) -> Row:
        """Returns what a saved baseline keeps of the gate, so that a later change can be pointed out."""
        policy = self.policy.model_dump(include=set(Policy.model_fields))
        return {"policy": policy, "accepted": acceptance.digest_of(self.acceptances)}


def judge(results: Results, gate: Gate | None) -> Verdict:
    verdict, candidate = _judge(results, gate), results.sheet
    if not candidate.unknown:
        return verdict
    # A misspelt label looks like this too, and would leave its species ungated without a word.
    unknown = some(candidate.unknown, reasons.MOST_NAMED)
    blind = f"{candidate.model} has no class for {unknown}, and scores zero there. Check the spelling."
    return replace(verdict, reason=f"{verdict.reason} {blind}")


def _judge(results: Results, gate: Gate | None) -> Verdict:
    grading, candidate = results.grading, results.sheet
    if candidate.has_one_answer:
        return Verdict("incomplete", f"{candidate.model} {ONE_ANSWER}")
    if gate is None:
        return Verdict(
            "ungated", "No gate is set, and every task was asked.", slices=slice_rows(grading, candidate.answers)
        )
    incomplete = partial(Verdict, "incomplete", threshold=gate.policy.threshold, baseline=gate.baseline_name)
    if candidate.gaps:
        return incomplete(f"The run has {candidate.gaps}, so it cannot be judged. {gate.mend_run}")
    if candidate.moved:
        return incomplete(f"The replies of {candidate.model} {_MOVED}.")
    try:
        policy, rules = policy_for(results, gate.policy), gate.rules()
    except WildlifeError as error:
        return incomplete(str(error))
    try:
        baseline = gate.baseline()
        _refuse_unfit(baseline, candidate)
        as_saved = carry(baseline, grading, across_prompts=gate.across_prompts)
    except WildlifeError as error:
        fault = f"The baseline {gate.baseline_name} {error}. " if isinstance(error, OtherTasks) else f"{error}\n"
        return incomplete(fault + gate.mend_baseline, awaits_baseline=True)

    carried, misread = without_misread(as_saved, candidate, results.tasks)
    judged, total = len(carried.sheet.answers.keys() & candidate.answers.keys()), len(results.tasks.tasks)
    if judged < total * _LEAST_JUDGED:
        reason = (
            f"It could be judged on only {judged:,} of {plural(total, grading.noun)}, which is under "
            f"{float(_LEAST_JUDGED):.0%}: the baseline has no answer to the others. {gate.mend_baseline}"
        )
        return incomplete(
            " ".join([*misread, reason]), awaits_baseline=True, set_changes=carried.changes, judged=judged
        )
    verdict = _compared(results, replace(gate, policy=policy), rules, baseline, carried)
    lost = as_saved.sheet.answers.keys() - carried.sheet.answers.keys()
    left_out = {id: answer for id, answer in candidate.answers.items() if id in lost}
    right, cases = grading.exactly_right(left_out) if misread else (0, 0)
    if verdict.outcome == "passed" and right < cases:
        reason = f"{misread[0]} This run makes mistakes there, which may be a fall. {gate.mend_baseline}"
        return incomplete(reason, awaits_baseline=True, set_changes=carried.changes, judged=judged)
    return replace(verdict, reason=" ".join([verdict.reason, *misread]))


def _compared(results: Results, gate: Gate, rules: Row, baseline: AnswerSheet, carried: Carried) -> Verdict:
    grading, tasks, candidate, policy = results.grading, results.tasks, results.sheet, gate.policy
    named = grading.in_todays_names(carried.sheet)
    before, after = ({id: run[id] for id in named if id in candidate.answers} for run in (named, candidate.answers))
    tallies = grading.tally(before), grading.tally(after)
    comparison = compare(*tallies, policy, set(candidate.unknown), with_precision=grading.gates_precision)
    comparison, accepted = acceptance.applied(gate.acceptances, acceptance.binding(baseline, candidate), comparison)

    failures = reasons.failures(tasks, results.scores.summary, comparison)
    idle = why_it_cannot_fail(tasks, candidate, comparison)
    if not failures and (idle := idle or _is_deaf(grading, baseline, before)):
        flips = grading.flips(before, after)
        return Verdict(
            "incomplete", idle, policy.threshold, baseline.model, comparison, flips, baseline, judged=len(after)
        )
    itself = all(getattr(baseline, name) == getattr(candidate, name) for name in ("model", "run_id", "answers"))
    passes = ["This run is the baseline itself."] if itself else reasons.passes(tasks, comparison)
    # A saved curve is of the truth as it was.
    explanations = grading.explain(baseline, candidate, comparison) if carried.has_same_truth else {}
    slices = slice_rows(grading, after, before, policy)
    sentences = [
        *(failures or passes),
        *([reasons.accepted(tasks, comparison, accepted)] if accepted else []),
        *([] if failures else reasons.let_through(tasks, comparison)),
        *reasons.changed_set(grading, len(after), carried.changes),
        *reasons.unprotected(tasks, comparison),
        *reasons.fallen_slices(slices),
        *reasons.causes(tasks, explanations),
        *grading.remarks(carried.sheet, candidate, comparison),
        *dict.fromkeys(warning for run in (candidate, baseline) for warning in run.facts.get("caveats", ())),
        *reasons.credited_synonyms(grading, candidate, after),
        *([] if itself else reasons.credited_synonyms(grading, carried.sheet, before, " in the baseline's answers")),
        *reasons.other_settings(baseline, candidate),
        *reasons.changed_rules(baseline, rules),
    ]
    return Verdict(
        "regressed" if failures else "passed",
        " ".join(sentences),
        policy.threshold,
        baseline.model,
        comparison,
        grading.flips(before, after),
        baseline,
        explanations,
        set_changes=carried.changes,
        judged=len(after),
        slices=slices,
        accepted=accepted.reason if accepted else None,
    )


def could_judge(baseline: AnswerSheet, grading: Grading) -> bool:
    """Tells whether a baseline has answers to enough of today's tasks."""
    with suppress(OtherTasks):
        return len(carry(baseline, grading).sheet.answers) >= len(grading.tasks.tasks) * _LEAST_JUDGED
    return False


def _is_deaf(grading: Grading, baseline: AnswerSheet, answers: Answers) -> str | None:
    """Says so if a baseline that gives scores is right only by giving one answer to whatever it is given."""
    if "sha256" in baseline.facts and grading.is_constant(answers):
        return (
            f"The baseline {baseline.model} gives the same answer in every {grading.case}, whatever is there, "
            "so it sets no standard. Check its input, labels, `activation` and cut-off."
        )
    return None


def policy_for(results: Results, policy: Policy) -> Policy:
    """Returns the policy with each threshold under the suite's name for its species."""
    tasks, species = results.tasks, [row["species"] for row in results.scores.species]
    labels = {name: tasks.labels.get(name) or parse_label(name) for name in species}
    index = LabelIndex(labels.values(), tasks.synonyms)
    thresholds: dict[str, float] = {}
    for name, threshold in policy.thresholds.items():
        if not (found := index.match(parse_label(name))):
            known = [each for label in labels.values() for each in (label.name, label.common) if each]
            raise WildlifeError(f"A threshold is set for {name}, which the suite lacks. {suggestion(name, known)}")
        if thresholds.setdefault(found.name, threshold) != threshold:
            raise WildlifeError(f"Two thresholds are set for {found.display}. Remove one.")
    # Every asking of a repeated question is a task, but the policy counts questions.
    least = policy.min_samples * tasks.repeats if policy.min_samples > 1 else policy.min_samples
    return policy.model_copy(update={"thresholds": thresholds, "min_samples": least})


def _refuse_unfit(baseline: AnswerSheet, candidate: AnswerSheet) -> None:
    if "detection" in (baseline.task, candidate.task) and baseline.task != candidate.task:
        raise OtherTasks(f"was saved for {baseline.task or 'single answers'}, and this run's task is {candidate.task}")
    if baseline.has_one_answer:
        raise OtherTasks(ONE_ANSWER.removesuffix("."))
    if baseline.grading != candidate.grading:
        old, new = (run.grading or "classifiers'" for run in (baseline, candidate))
        raise OtherTasks(f"was graded by the {old} rules, and this run by the {new} ones")
    if baseline.moved:
        raise OtherTasks(f"has replies that {_MOVED}. Two models with one name need different `id`s")
    if baseline.gaps:
        raise OtherTasks(f"has {baseline.gaps}")


def why_it_cannot_fail(tasks: TaskSet, candidate: AnswerSheet, comparison: Comparison) -> str | None:
    least = comparison.policy.min_samples
    if all(change.baseline.sample_count < least for change in comparison.changes):
        return f"No species has the {least} tasks that `min_samples` asks for, so none is judged. Lower it."
    if comparison.policy.require_significance and comparison.units < FEWEST_UNITS:
        return (
            f"The set has {comparison.units} independent tasks or groups, too few to confirm any fall. "
            "Add more, use finer groups, or drop `require_significance`."
        )
    if len(candidate.unknown) == len(tasks.labels):
        return "The model knows none of the species."
    judged = [change for change in comparison.changes if change.baseline.sample_count >= least]
    has_few_hits = (
        comparison.policy.require_significance
        and sum(c.baseline.true_positives for c in comparison.changes) < FEWEST_UNITS
    )
    if has_few_hits or not any(change.can_fall for change in judged):
        names = some([tasks.short(change.species) for change in judged], reasons.MOST_NAMED)
        return (
            f"No judged species can fall past its threshold. The baseline finds {float(comparison.recall[0]):.1%} of "
            f"the true cases, and scores too low to protect {names}. "
            "Check its sample rate, labels and replies, or lower the threshold."
        )
    return None
