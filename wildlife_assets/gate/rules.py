"""The gate's rules. Each takes the comparison of two runs and yields findings, and `RULES` lists them all.

Those here can decide the outcome. Those in `remarks.py` only add to the reason. A field set has no
counts of right and wrong, so it has a table of its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Callable

from wildlife_assets.gate import remarks
from wildlife_assets.gate.acceptance import ANIMALS_KEPT
from wildlife_assets.gate.field import rules as field_rules
from wildlife_assets.gate.field.matchup import FieldMatchup
from wildlife_assets.gate.findings import Finding
from wildlife_assets.gate.matchup import Matchup, Pairing
from wildlife_assets.gate.remarks import species_of
from wildlife_assets.stats.comparison import Comparison, exact
from wildlife_assets.stats.noise import FEWEST_UNITS

Rule = Callable[[Matchup], Iterable[Finding]]


def no_species_falls(matchup: Matchup) -> Iterator[Finding]:
    if fallen := matchup.comparison.having("regressed"):
        yield Finding("species_fell", "blocks", species_of(fallen))


def precision_holds(matchup: Matchup) -> Iterator[Finding]:
    """In detection, the precision of all reports together may fall no further than a species' F1."""
    precision = matchup.comparison.precision
    if precision and precision.is_past and "precision" not in matchup.comparison.accepted:
        numbers = {"before": float(precision.baseline), "after": float(precision.candidate)}
        if precision.blocks:
            yield Finding("precision_fell", "blocks", numbers=numbers)
        else:
            yield Finding("precision_fell_unconfirmed", numbers=numbers)


def animals_are_kept(matchup: Matchup) -> Iterator[Finding]:
    """Nobody looks at a photo that is called blank, so the share of animals lost so may not rise too far."""
    kept = matchup.comparison.kept
    if kept and kept.is_past and ANIMALS_KEPT not in matchup.comparison.accepted:
        old, new = kept.counts
        numbers = {"before": float(1 - old.recall), "after": float(1 - new.recall)}
        if kept.blocks:
            yield Finding("animals_lost", "blocks", numbers=numbers)
        else:
            yield Finding("animals_lost_unconfirmed", numbers=numbers)


def no_collapse(matchup: Matchup) -> Iterator[Finding]:
    """A confirmed loss of hits overall blocks, even where the policy excuses each species."""
    comparison = matchup.comparison
    if comparison.fell_as_a_whole and not comparison.having("regressed"):
        excused = species_of(comparison.having("unconfirmed", "too_few"))
        yield Finding("fell_as_a_whole", "blocks", excused, {"recall": float(comparison.recall[1])})


def accuracy_reaches_its_floor(matchup: Matchup) -> Iterator[Finding]:
    summary, floor = matchup.results.scores.summary, matchup.policy.min_accuracy
    accuracy = Fraction(summary["correct"], summary["tasks"])
    if floor is not None and accuracy < exact(floor):
        yield Finding("below_the_floor", "blocks", numbers={"accuracy": float(accuracy), "floor": floor})


def fits_in_size(matchup: Pairing) -> Iterator[Finding]:
    most, size = matchup.gate.policy.max_size_mb, matchup.gate.device.model.size_mb
    if most and size is None:
        yield Finding("size_unknown", "undecided")
    elif most and size and size > most:
        yield Finding("too_large", "blocks", numbers={"size_mb": size, "most": most})


def is_fast_enough(matchup: Pairing) -> Iterator[Finding]:
    most, slowdown = matchup.gate.policy.max_slowdown, matchup.gate.device.slowdown
    if not most or matchup.is_itself:
        return
    if slowdown is None:
        yield Finding("speed_unknown", "undecided")
    elif slowdown > most:
        yield Finding("too_slow", "blocks", numbers={"slowdown": slowdown, "most": most})


def could_have_failed(matchup: Matchup) -> Iterator[Finding]:
    """A gate that no model could fail on this set gives no pass."""
    comparison, least = matchup.comparison, matchup.policy.min_samples
    judged = [change for change in comparison.changes if change.baseline.sample_count >= least]
    if not judged:
        yield Finding("no_species_judged", "undecided", numbers={"min_samples": least})
    elif matchup.policy.require_significance and comparison.units < FEWEST_UNITS:
        yield Finding("too_few_units", "undecided", numbers={"units": comparison.units})
    elif len(matchup.candidate.unknown) == len(matchup.tasks.labels):
        yield Finding("knows_no_species", "undecided")
    elif _has_too_few_hits(comparison) or not any(change.can_fall for change in judged):
        yield Finding("baseline_too_low", "undecided", species_of(judged), {"recall": float(comparison.recall[0])})
    elif "sha256" in matchup.baseline.facts and matchup.grading.saved.is_constant(matchup.before):
        # A model that gives scores, and is right only by giving one answer to whatever it is given.
        yield Finding("baseline_is_constant", "undecided", details={"baseline": matchup.baseline.model})


def _has_too_few_hits(comparison: Comparison) -> bool:
    hits = sum(change.baseline.true_positives for change in comparison.changes)
    return comparison.policy.require_significance and hits < FEWEST_UNITS


def no_mistakes_where_misread(matchup: Matchup) -> Iterator[Finding]:
    """Where the baseline's release misread a file, a mistake of the candidate may be a fall."""
    yield from remarks.misread_in(matchup.carried, matchup.results)
    misread = {change.task_id for change in matchup.carried.changes if change.cause == "misread"}
    answers = {id: answer for id, answer in matchup.candidate.answers.items() if id in misread}
    right, cases = matchup.grading.exactly_right(answers) if answers else (0, 0)
    if right < cases:
        yield Finding("mistakes_where_misread", "undecided", way_out=matchup.gate.mend_baseline)


RULES: list[Rule] = [
    no_species_falls,
    precision_holds,
    animals_are_kept,
    no_collapse,
    accuracy_reaches_its_floor,
    fits_in_size,
    is_fast_enough,
    could_have_failed,
    no_mistakes_where_misread,
    remarks.improvements,
    remarks.excused_falls,
    remarks.slide_over_renewals,
    remarks.changed_set,
    remarks.unprotected_species,
    remarks.fallen_slices,
    remarks.causes,
    remarks.shifted_scores,
    remarks.weak_evidence,
    remarks.caveats,
    remarks.credited_synonyms,
    remarks.inherited_settings,
    remarks.shared_cut_offs,
    remarks.changed_settings,
]

FIELD_RULES: list[Callable[[FieldMatchup], Iterable[Finding]]] = [
    field_rules.nothing_is_worse,
    fits_in_size,
    is_fast_enough,
    field_rules.could_have_failed,
    field_rules.all_is_settled,
    field_rules.accepted_falls,
    field_rules.changed_species,
    field_rules.unused_answers,
    remarks.changed_set,
    remarks.caveats,
    remarks.inherited_settings,
    remarks.shared_cut_offs,
    remarks.changed_settings,
]
