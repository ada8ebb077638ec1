"""Judges a run against its baseline. Whatever is in doubt gives `incomplete`, never `passed`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.device import Device
from wildlife_assets.core.files import Row
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate import rules
from wildlife_assets.gate.causes import Diagnosis
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.field.matchup import FieldMatchup
from wildlife_assets.gate.findings import CannotJudge, Finding, Outcome, outcome_of
from wildlife_assets.gate.matchup import Gate, Matchup, Results, in_own_names
from wildlife_assets.gate.remarks import misread_in
from wildlife_assets.gate.set_changes import Carried, SetChange, carry, without_misread
from wildlife_assets.gate.slices import slice_rows
from wildlife_assets.grading.animals import Animals
from wildlife_assets.grading.protocol import Flip, Grading
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.failures import way_out_of_failures
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Comparison
from wildlife_assets.taxonomy.keys import parse_label

LEAST_JUDGED = Fraction(4, 5)
"""The share of today's tasks that the baseline must have answers to."""


@dataclass(frozen=True)
class Judgement:
    """The gate's findings and what they rest on. The comparison and the flips exist if two runs were compared."""

    findings: Sequence[Finding]
    threshold: float | None = None
    baseline: str | None = None
    comparison: Comparison | None = None
    flips: Sequence[Flip] = ()
    against: AnswerSheet | None = None
    """The baseline that it was compared with, as that was saved or run."""
    diagnoses: Mapping[str, Diagnosis] = field(default_factory=dict)
    set_changes: Sequence[SetChange] = ()
    judged: int | None = None
    """How many tasks both runs have an answer to."""
    slices: Sequence[Row] = ()
    animals: Sequence[Animals] = ()
    """The figures on blanks and ranks: the baseline's, if there is one, and then this run's."""
    awaits_baseline: bool = False
    """Whether it is incomplete only because the baseline cannot be used yet."""
    unlabelled: FieldComparison | None = None
    """In place of `comparison`, if the two runs were compared on a field set."""
    inputs: Sequence[InputRead] = ()
    """How the answers about a field set were read."""
    device: Device | None = None

    @property
    def policy(self) -> Policy | None:
        """The policy that two runs were compared under."""
        compared = self.comparison or self.unlabelled
        return compared.policy if compared else None

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.findings, was_compared=self.against is not None)

    def found(self, kind: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.kind == kind), None)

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


def judge(results: Results, gate: Gate | None) -> Judgement:
    judgement, candidate = _judge(results, gate), results.sheet
    if not candidate.unknown:
        return judgement
    # A misspelt label looks like this too, and would leave its species ungated without a word.
    unknown = Finding("unknown_species", species=candidate.unknown, details={"model": candidate.model})
    return replace(judgement, findings=[*judgement.findings, unknown])


def _judge(results: Results, gate: Gate | None) -> Judgement:
    candidate = results.sheet
    if candidate.has_one_answer:
        return Judgement([Finding("one_answer", "undecided", details={"model": candidate.model})])
    if gate is None:
        slices = [] if results.is_unlabelled else slice_rows(results.grading, candidate.answers)
        return Judgement([Finding("no_gate")], slices=slices, animals=results.grading.animals(candidate.answers))
    unjudged = Judgement([], gate.policy.threshold, gate.baseline_name)
    try:
        _require_whole(candidate, gate)
        policy = policy_for(results, gate.policy)
    except CannotJudge as error:
        return replace(unjudged, findings=[replace(error.finding, effect="undecided")])
    try:
        baseline, carried = _usable_baseline(results, gate)
    except CannotJudge as error:
        details = {"baseline": gate.baseline_name, **error.finding.details}
        finding = replace(error.finding, effect="undecided", details=details, way_out=gate.mend_baseline)
        return replace(unjudged, findings=[finding], awaits_baseline=True)

    judged, total = len(carried.sheet.answers.keys() & candidate.answers.keys()), len(results.tasks.tasks)
    if judged < total * LEAST_JUDGED:
        numbers = {"judged": judged, "total": total, "least": float(LEAST_JUDGED)}
        too_few = Finding("too_few_judged", "undecided", numbers=numbers, way_out=gate.mend_baseline)
        findings = [*misread_in(carried, results), too_few]
        return replace(unjudged, findings=findings, awaits_baseline=True, set_changes=carried.changes, judged=judged)
    if not results.is_unlabelled:
        return _by_the_rules(Matchup(results, gate, policy, baseline, carried))
    try:
        return _by_the_field_rules(FieldMatchup(results, gate, baseline, carried))
    except CannotJudge as error:
        return replace(unjudged, findings=[replace(error.finding, effect="undecided")])


def _by_the_field_rules(matchup: FieldMatchup) -> Judgement:
    return Judgement(
        [finding for rule in rules.FIELD_RULES for finding in rule(matchup)],
        threshold=matchup.gate.policy.threshold,
        baseline=matchup.baseline.model,
        against=matchup.baseline,
        device=matchup.gate.device,
        set_changes=matchup.carried.changes,
        judged=len(matchup.judged),
        unlabelled=matchup.field,
        inputs=matchup.gate.verified.inputs,
    )


def _by_the_rules(matchup: Matchup) -> Judgement:
    findings = [finding for rule in rules.RULES for finding in rule(matchup)]
    is_undecided = outcome_of(findings, was_compared=True) == "incomplete"
    return Judgement(
        findings,
        threshold=matchup.policy.threshold,
        baseline=matchup.baseline.model,
        comparison=matchup.comparison,
        flips=matchup.flips,
        against=matchup.baseline,
        device=matchup.gate.device,
        diagnoses=matchup.diagnoses,
        set_changes=matchup.carried.changes,
        judged=len(matchup.after),
        slices=matchup.slices,
        animals=matchup.animals,
        awaits_baseline=is_undecided and any(each.way_out == matchup.gate.mend_baseline for each in findings),
    )


def _require_whole(candidate: AnswerSheet, gate: Gate) -> None:
    if candidate.gaps:
        way_out = way_out_of_failures(candidate.failures, gate.mend_run)
        raise CannotJudge(Finding("run_has_gaps", numbers=candidate.gaps, details=candidate.failures, way_out=way_out))
    if candidate.moved:
        raise CannotJudge(Finding("run_moved", details={"model": candidate.model}, way_out=WayOut("fresh")))


def _usable_baseline(results: Results, gate: Gate) -> tuple[AnswerSheet, Carried]:
    """Returns the baseline as it is given, and its answers on today's set."""
    baseline = gate.baseline
    if isinstance(baseline, Finding):
        raise CannotJudge(baseline)
    if unfit := _why_unfit(baseline, results.sheet):
        raise CannotJudge(unfit)
    carried = carry(baseline, results.grading, across_prompts=gate.across_prompts)
    return baseline, without_misread(carried, results.sheet, results.tasks)


def _why_unfit(baseline: AnswerSheet, candidate: AnswerSheet) -> Finding | None:
    if baseline.by_segment != candidate.by_segment or (candidate.by_segment and baseline.task != candidate.task):
        return Finding("baseline_of_other_task", details={"was": baseline.task, "now": candidate.task})
    if baseline.per != candidate.per:
        return Finding("baseline_per_other", details={"was": baseline.per, "now": candidate.per})
    if baseline.has_one_answer:
        return Finding("baseline_has_one_answer")
    if baseline.grading != candidate.grading:
        return Finding("baseline_graded_otherwise", details={"was": baseline.grading, "now": candidate.grading})
    if baseline.moved:
        return Finding("baseline_moved")
    return Finding("baseline_has_gaps", numbers=baseline.gaps, details=baseline.failures) if baseline.gaps else None


def matchup_of(results: Results, gate: Gate) -> Matchup | None:
    """Compares a run with the gate's baseline on whatever tasks they share, if they can be compared at all."""
    with suppress(CannotJudge):
        baseline, carried = _usable_baseline(results, gate)
        if carried.sheet.answers and not results.is_unlabelled:
            return Matchup(results, gate, policy_for(results, gate.policy), baseline, carried)
    return None


def could_judge(baseline: AnswerSheet, grading: Grading) -> bool:
    """Tells whether a baseline has answers to enough of today's tasks."""
    with suppress(CannotJudge):
        return len(carry(baseline, grading).sheet.answers) >= len(grading.tasks.tasks) * LEAST_JUDGED
    return False


def policy_for(results: Results, policy: Policy) -> Policy:
    """Returns the policy in the suite's names. A field set has none until its two runs are compared."""
    tasks, species = results.tasks, (row["species"] for row in results.scores.species)
    labels = [tasks.labels.get(name) or parse_label(name) for name in species]
    return policy if results.is_unlabelled else in_own_names(policy, labels, tasks)
