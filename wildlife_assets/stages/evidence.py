"""This module gives the rows behind a verdict: each species' change, and the segments that broke."""

from __future__ import annotations

from itertools import chain, zip_longest

from wildlife_assets.core.files import Row
from wildlife_assets.core.records import TaskSet
from wildlife_assets.grading.protocol import Flip
from wildlife_assets.stages.compare import Results, Verdict

_MOST_SEGMENTS = 400


def species_changes(verdict: Verdict) -> list[Row]:
    """Returns the rows of `species_changes`."""
    comparison = verdict.comparison
    return [
        {
            "species": change.species,
            "baseline_f1": float(change.baseline.f1),
            "f1": float(change.candidate.f1),
            "f1_change": float(change.delta),
            "status": change.status,
            "p_value": change.p_value if change.delta < 0 else None,
            "confirmed": change.confirmed if change.delta < 0 else None,
            "sample_count": change.candidate.sample_count,
            "can_fall": change.can_fall,
            "more_needed": change.more_needed,
            "baseline_precision": float(change.baseline.precision),
            "baseline_recall": float(change.baseline.recall),
            "precision": float(change.candidate.precision),
            "recall": float(change.candidate.recall),
            **verdict.explanations.get(change.species, {}),
        }
        for change in (comparison.changes if comparison else [])
    ]


def broken_segments(verdict: Verdict, results: Results | None) -> list[Row]:
    """Returns the rows of `broken_segments`. If there are too many, each species gets its turn, the worst first."""
    by_species: dict[str, list[Flip]] = {name: [] for name in verdict.behind()}
    for flip in verdict.flips:
        if flip.span and flip.broke:
            by_species.setdefault(flip.truth or flip.after or "", []).append(flip)
    shown = set(list(filter(None, chain.from_iterable(zip_longest(*by_species.values()))))[:_MOST_SEGMENTS])
    return [
        {
            **_segment(flip, results.tasks, name),
            "name": results.grading.display(name),
            "position": position,
            "of_species": len(flips),
        }
        for position, (name, flips) in enumerate(by_species.items())
        for flip in flips
        if results and flip in shown
    ]


def _segment(flip: Flip, tasks: TaskSet, species: str) -> Row:
    task, (start, end) = tasks.by_id[flip.task_id], flip.span or (0, 0)
    boxes = [
        [tasks.short(each.label), each.label == species, each.start_s, each.end_s, each.low_hz, each.high_hz]
        for each in (task.segments.annotations if task.segments else ())
        if each.label and (each.start_s or 0) < end and (each.end_s or 0) > start
    ]
    media = task.media[0]
    found = {"sha256": media.sha256, "source": media.source, "credit": media.credit, "boxes": boxes}
    outcome = "miss" if flip.truth else "false_alarm"
    return {"task_id": flip.task_id, "species": species, "outcome": outcome, "start_s": start, "end_s": end, **found}
