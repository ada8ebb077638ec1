"""What the gate is given, and the comparison of two runs that its rules look at."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.device import Device
from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate import acceptance
from wildlife_assets.gate.causes import Diagnosis, diagnose
from wildlife_assets.gate.findings import CannotJudge, Finding
from wildlife_assets.gate.set_changes import Carried
from wildlife_assets.gate.slices import slice_rows
from wildlife_assets.grading.protocol import Detects, Flip, Grading, Scores, Unlabelled
from wildlife_assets.runs.accepted import Acceptance
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stats.comparison import PAST_THRESHOLD, compare, compare_kept
from wildlife_assets.suites.field import Verified
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.kinds import ANIMAL
from wildlife_assets.taxonomy.names import LabelIndex


@dataclass(frozen=True)
class Results:
    """A run's stored scores, the answers taken from them, and the grading that counts those."""

    grading: Grading
    scores: Scores
    sheet: AnswerSheet

    @property
    def tasks(self) -> TaskSet:
        return self.grading.tasks

    @property
    def detects(self) -> bool:
        return isinstance(self.grading, Detects)

    @property
    def is_unlabelled(self) -> bool:
        return isinstance(self.grading, Unlabelled)


@dataclass(frozen=True)
class Gate:
    """A policy and a baseline, with the way out if either run cannot be used."""

    policy: Policy
    baseline: AnswerSheet | Finding
    """Its answers, or why there are none."""
    baseline_name: str
    mend_baseline: WayOut
    mend_run: WayOut
    acceptances: Sequence[Acceptance] = ()
    across_prompts: bool = False
    """Whether answers to other prompts count as answers to the same tasks."""
    verified: Verified = field(default_factory=Verified)
    """A person's answers about a field set."""
    ask: WayOut | None = None
    """How to get more of those."""
    device: Device = field(default_factory=Device)
    lent_cut_offs: bool = False
    """Whether the baseline was run at the update's own table of cut-offs."""


def rules_kept(policy: Policy, acceptances: Sequence[Acceptance]) -> Row:
    """Returns what a saved baseline keeps of its gate, so that a later change can be pointed out."""
    return {
        "policy": policy.model_dump(include=set(Policy.model_fields)),
        "accepted": acceptance.digest_of(acceptances),
    }


def in_own_names(policy: Policy, species: Sequence[Label], tasks: TaskSet) -> Policy:
    """Returns the policy with each threshold under the name that its species has here."""
    index = LabelIndex(species, tasks.synonyms)
    thresholds: dict[str, float] = {}
    for name, threshold in policy.thresholds.items():
        found = index.match(parse_label(name))
        if not found:
            details = {"name": name, "common": [label.common for label in species if label.common]}
            names = tuple(label.name for label in species)
            raise CannotJudge(Finding("threshold_for_no_species", species=names, details=details))
        if thresholds.setdefault(found.name, threshold) != threshold:
            raise CannotJudge(Finding("two_thresholds", species=(found.name,)))
    # Every asking of a repeated question is a task, but the policy counts questions.
    least = policy.min_samples * tasks.repeats if policy.min_samples > 1 else policy.min_samples
    return policy.model_copy(update={"thresholds": thresholds, "min_samples": least})


class Pairing:
    """A candidate and its baseline, and the tasks that both answered."""

    def __init__(self, results: Results, gate: Gate, baseline: AnswerSheet, carried: Carried) -> None:
        self.results, self.gate = results, gate
        self.grading, self.tasks, self.candidate = results.grading.beside(baseline), results.tasks, results.sheet
        self.baseline = baseline
        """As it was saved or run."""
        self.carried = carried
        """The baseline on today's set."""
        self.judged = [id for id in carried.sheet.answers if id in self.candidate.answers]

    @property
    def is_itself(self) -> bool:
        """Whether the candidate is the very run that the baseline was made from."""
        old, new = self.baseline, self.candidate
        return (old.model, old.run_id, old.answers) == (new.model, new.run_id, new.answers)


class Matchup(Pairing):
    """The two runs on a labelled set, with each species' counts compared."""

    def __init__(self, results: Results, gate: Gate, policy: Policy, baseline: AnswerSheet, carried: Carried) -> None:
        super().__init__(results, gate, baseline, carried)
        self.policy = policy
        """The gate's, with each threshold under the suite's name for its species."""
        named = self.grading.saved.in_todays_names(carried.sheet)
        self.before = {id: named[id] for id in self.judged}
        self.after = {id: self.candidate.answers[id] for id in self.judged}
        tallies = self.grading.tally(self.before), self.grading.tally(self.after)
        comparison = compare(*tallies, policy, self.candidate.unreportable, with_precision=results.detects)
        self.animals = self.grading.animals(self.before, self.after)
        """Each run's blanks and ranks, where the set can have those."""
        if self.animals:
            comparison = replace(comparison, kept=compare_kept(self.animals[0].kept, self.animals[1].kept, policy))
        offered = acceptance.acceptance_for(gate.acceptances, baseline, self.candidate)
        self.comparison, self.accepted = acceptance.applied(offered, comparison)

    @cached_property
    def flips(self) -> list[Flip]:
        flips, kept = self.grading.flips(self.before, self.after), self.comparison.kept
        if not (kept and kept.is_past):
            return flips
        # An animal that was only named too coarsely, or wrongly, changes no species' hits when it is lost.
        old, new = (set(run.lost) for run in self.animals)
        unlisted = new.difference(old, (flip.task_id for flip in flips if flip.broke))
        return [*flips, *(Flip(id, ANIMAL, ANIMAL, None) for id in sorted(unlisted))]

    @cached_property
    def slices(self) -> list[Row]:
        return slice_rows(self.grading, self.after, self.before, self.policy)

    @cached_property
    def diagnoses(self) -> Mapping[str, Diagnosis]:
        """Why each species fell. It is empty if the truth has changed since the baseline's curves were saved."""
        if not (self.results.detects and self.carried.has_same_truth):
            return {}
        before, after = self.baseline.evidence, self.candidate.evidence
        lowest_score = self.grading.run.ranking().get("lowest_score", 0)
        return {
            each.species: diagnose(each, self.policy, before.get(each.species), after.get(each.species), lowest_score)
            for each in self.comparison.having(*PAST_THRESHOLD)
        }

    @cached_property
    def behind_best(self) -> dict[str, Row]:
        """Each species' F1 and its best in any earlier baseline, where that was higher.

        The falls of successive renewals are added up, each on the tasks that its two runs shared. So a set that has
        grown harder does not look like a fall.
        """
        found = {}
        for change in self.comparison.changes:
            earlier = self.baseline.behind_best.get(change.species)
            behind = (earlier["best_f1"] - earlier["f1"] if earlier else 0) - float(change.delta)
            if round(behind, 6) > 0:
                f1 = float(change.candidate.f1)
                found[change.species] = {"f1": round(f1, 6), "best_f1": round(min(f1 + behind, 1), 6)}
        return found
