"""Excuses the falls that a person has accepted for one model against one baseline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.runs.accepted import Acceptance, Fall
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stats.comparison import Comparison

ANIMALS_KEPT = "animals_kept"


def falls_of(comparison: Comparison) -> tuple[dict[str, Fall], dict[str, Fall]]:
    """Returns the falls that block: those of species' F1, and the overall ones."""

    def fall(before: Fraction, after: Fraction) -> Fall:
        return Fall(before=float(before), after=float(after))

    overall = {"recall": fall(*comparison.recall)} if comparison.fell_as_a_whole else {}
    if (precision := comparison.precision) and precision.blocks:
        overall["precision"] = fall(precision.baseline, precision.candidate)
    if comparison.kept and comparison.kept.blocks:
        overall[ANIMALS_KEPT] = fall(*(counts.recall for counts in comparison.kept.counts))
    return {c.species: fall(c.baseline.f1, c.candidate.f1) for c in comparison.having("regressed")}, overall


def hashes_of(baseline: AnswerSheet, candidate: AnswerSheet) -> tuple[str, str]:
    """Returns the hashes that tie an acceptance to the candidate and to its baseline."""
    return str(candidate.identity), sha256_json([baseline.identity, baseline.digest])


def digest_of(accepted: Sequence[Acceptance]) -> str | None:
    return sha256_json([each.model_dump() for each in accepted])[:12] if accepted else None


def acceptance_for(accepted: Sequence[Acceptance], baseline: AnswerSheet, candidate: AnswerSheet) -> Acceptance | None:
    runs = hashes_of(baseline, candidate)
    return next((each for each in reversed(accepted) if each.runs == runs), None)


def applied(found: Acceptance | None, comparison: Comparison) -> tuple[Comparison, Acceptance | None]:
    """Marks the falls that an acceptance covers, and returns it only if it covers any."""
    if found is None:
        return comparison, None
    of_species, of_all = falls_of(comparison)
    species, overall = _covered(of_species, found.f1), _covered(of_all, found.overall)
    changes = [replace(each, status="accepted") if each.species in species else each for each in comparison.changes]
    precision = comparison.precision
    if precision and "precision" in overall:
        precision = replace(precision, blocks=False)
    marked = replace(comparison, changes=changes, precision=precision, accepted=overall)
    return marked, found if species or overall else None


def _covered(falls: Mapping[str, Fall], accepted: Mapping[str, Fall]) -> frozenset[str]:
    return frozenset(name for name, fall in falls.items() if name in accepted and accepted[name].covers(fall))
