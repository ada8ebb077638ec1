"""The one grader: from a resolved answer to its level of credit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from wildlife_assets.answers.reading import Reading
from wildlife_assets.core.files import Row
from wildlife_assets.core.records import Prediction, Task, Taxon, TaxonId

EXACT = "exact"
CREDITS = {
    "exact_accuracy": (EXACT,),
    "genus_accuracy": (EXACT, "genus_only"),
    "family_accuracy": (EXACT, "genus_only", "family_only"),
}
NAMED_LEVELS = (*CREDITS["family_accuracy"], "wrong")
UNREAD_LEVELS = ("invalid", "ambiguous", "unresolved")


@dataclass(frozen=True)
class Resolved:
    task: Task
    prediction: Prediction | None
    reading: Reading
    answer: str = ""
    taxon: Taxon | None = None
    is_class: bool = False
    """The answer is the name of a class as it stands, and needs no taxonomy to be judged."""
    extraction: Row | None = None
    assisted: bool = False

    @property
    def unread(self) -> bool:
        """Whether the reply holds no usable name so far, and is no abstention."""
        return self.reading.status in ("invalid", "ambiguous") or (
            self.reading.answered and not self.is_class and not self.taxon
        )


@dataclass(frozen=True)
class Review:
    decision: str
    reviewer: str
    note: str


@dataclass(frozen=True)
class Graded:
    resolved: Resolved
    truth: Taxon | None
    level: str
    predicted: str | None
    """The class that the answer counts as in precision and in the confusion matrix."""
    level_before_review: str
    review: Review | None = None

    @property
    def task(self) -> Task:
        return self.resolved.task

    @property
    def review_required(self) -> bool:
        return self.resolved.extraction is not None and self.review is None


class Grader:
    def __init__(self, lineages: Mapping[str, Taxon]) -> None:
        """`lineages` has the taxon of each true species that has one, by the suite's name for it."""
        self._lineages = lineages
        self._names: dict[TaxonId, str] = {
            taxon.species_id: name for name, taxon in sorted(lineages.items()) if taxon.species_id
        }

    def grade(self, resolved: Resolved, review: Review | None = None) -> Graded:
        task, taxon = resolved.task, resolved.taxon
        truth = task.lineage or self._lineages.get(task.truth)
        automatic = _level(resolved, truth)
        level = review.decision if review and review.decision != "accept" else automatic
        named = resolved.answer if resolved.is_class else taxon and self._names.get(taxon.species_id, taxon.taxon)
        # A right answer that a reviewer overrules names no class, or the counts would take it for a hit.
        predicted = task.truth if level == EXACT else named if level in NAMED_LEVELS and named != task.truth else None
        return Graded(resolved, truth, level, predicted or None, automatic, review)


def _level(resolved: Resolved, truth: Taxon | None) -> str:
    taxon = resolved.taxon
    if not resolved.assisted and not resolved.reading.answered:
        return resolved.reading.status
    if resolved.is_class and resolved.answer == resolved.task.truth:
        return EXACT
    if taxon is None:
        return "wrong" if resolved.is_class else "unresolved"
    if truth is None:
        return "wrong"
    # Two classes are never the same one, even where a taxonomy lumps them.
    species = None if resolved.is_class else taxon.species_id
    # A true label above species rank, such as a genus, is met by any answer within it.
    if truth.species_id is None and truth.taxon_id in (taxon.taxon_id, taxon.genus_id, taxon.family_id):
        return EXACT
    ranks = {
        EXACT: (species, truth.species_id),
        "genus_only": (taxon.genus_id, truth.genus_id),
        "family_only": (taxon.family_id, truth.family_id),
    }
    return next((level for level, (ours, true) in ranks.items() if ours is not None and ours == true), "wrong")
