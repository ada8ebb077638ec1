"""Gives a single answer its level of credit: exact, the right genus or family, wrong, or unread."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Taxon
from wildlife_assets.core.predictions import Prediction
from wildlife_assets.core.tasks import Task
from wildlife_assets.grading.replies.reading import Reading, confidence_share

EXACT = "exact"
CREDITS = {
    "exact_accuracy": (EXACT,),
    "genus_accuracy": (EXACT, "genus_only"),
    "family_accuracy": (EXACT, "genus_only", "family_only"),
}
NAMED_LEVELS = (*CREDITS["family_accuracy"], "wrong")
UNREAD_LEVELS = ("invalid", "ambiguous", "unresolved")
_OF_EXTRACTION = ("status", "decision", "usage", "estimated_cost_usd")


@dataclass(frozen=True)
class Resolved:
    """A resolved reply is one whose answer has been read, and matched to a class or a taxon if it has one."""

    task: Task
    prediction: Prediction | None
    reading: Reading
    answer: str = ""
    taxon: Taxon | None = None
    is_class: bool = False
    """The answer is the name of a class as it stands, and needs no taxonomy to be judged."""
    extraction: Row | None = None
    assisted: bool = False
    truth: Taxon | None = None
    """The true species' taxon, where the task does not carry it."""

    def row(self) -> Row:
        """Returns its row of `resolutions`, from which `from_row` restores all that grading needs."""
        return {
            "task_id": self.task.task_id,
            "parse_status": self.reading.status,
            "parse_method": self.reading.method,
            "parsed_answer": self.reading.name,
            "answer": self.answer,
            **(vars(self.taxon) if self.taxon else {}),
            "confidence": confidence_share(self.reading.confidence),
            "confidence_stated": self.reading.confidence,
            "extractor_status": self.extraction and self.extraction["status"],
            "extractor_assisted": self.assisted,
            "extraction": self.extraction and {key: self.extraction.get(key) for key in _OF_EXTRACTION},
            "is_class": self.is_class,
            "truth_taxon": self.truth and list(vars(self.truth).values()),
        }

    @classmethod
    def from_row(cls, task: Task, prediction: Prediction | None, row: Row) -> Resolved:
        reading = Reading(row["parse_status"], row["parse_method"], (row["parsed_answer"],), row["confidence_stated"])
        taxon = Taxon(*(row[name] for name in Taxon.__annotations__)) if "taxon" in row else None
        truth = row["truth_taxon"] and Taxon(*row["truth_taxon"])
        found = (row["answer"], taxon, row["is_class"], row["extraction"], row["extractor_assisted"], truth)
        return cls(task, prediction, reading, *found)

    @property
    def unread(self) -> bool:
        """Whether the reply holds no usable name so far, and is no abstention."""
        return self.reading.status in ("invalid", "ambiguous") or (
            self.reading.answered and not self.is_class and not self.taxon
        )


@dataclass(frozen=True)
class Review:
    """A review is a person's decision on one answer."""

    decision: str
    reviewer: str
    note: str


@dataclass(frozen=True)
class Graded:
    """A graded answer has its level of credit."""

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

    def row(self) -> Row:
        """Returns its row of `scores`."""
        return {
            "task_id": self.task.task_id,
            "truth": self.task.truth,
            "predicted": self.predicted,
            "level": self.level,
            "correct": self.level == EXACT,
            "clue_type": self.task.clue_type,
            "location_basis": self.task.location_basis,
            "review_required": self.review_required,
            "review_decision": self.review and self.review.decision,
            "own_label": self.resolved.prediction and self.resolved.prediction.label,
            "own_score": self.resolved.prediction and self.resolved.prediction.score,
            "answer": self.resolved.answer,
        }


def grade(answers: Sequence[Resolved], reviews: Mapping[str, Review]) -> list[Graded]:
    """Grades each answer. A reviewer's decision on a task overrules the automatic level."""
    lineages = {each.task.truth: taxon for each in answers if (taxon := each.task.lineage or each.truth)}
    names = {taxon.species_id: name for name, taxon in sorted(lineages.items()) if taxon.species_id}

    def graded(resolved: Resolved) -> Graded:
        task, taxon, review = resolved.task, resolved.taxon, reviews.get(resolved.task.task_id)
        truth = task.lineage or resolved.truth
        automatic = _level(resolved, truth)
        level = review.decision if review and review.decision != "accept" else automatic
        named = resolved.answer if resolved.is_class else taxon and names.get(taxon.species_id or "", taxon.taxon)
        # A right answer that a reviewer overrules names no class, or the counts would take it for a hit.
        predicted = task.truth if level == EXACT else named if level in NAMED_LEVELS and named != task.truth else None
        return Graded(resolved, truth, level, predicted or None, automatic, review)

    return list(map(graded, answers))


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


def credited(graded: Iterable[Graded], accuracy: str) -> int:
    """Counts the answers that one of the accuracies in `CREDITS` takes for right."""
    return sum(each.level in CREDITS[accuracy] for each in graded)


def higher_ranks(graded: Sequence[Graded]) -> Row:
    return {name: credited(graded, name) / len(graded) for name in ("genus_accuracy", "family_accuracy")}
