"""Each stage's results as rows of the warehouse's tables. sql/schema.sql gives the types."""

from __future__ import annotations

from dataclasses import asdict

from wildlife_assets.answers.grading import EXACT, Resolved
from wildlife_assets.answers.json_parser import confidence_share
from wildlife_assets.core.files import Row
from wildlife_assets.core.records import TaskSet
from wildlife_assets.stages.run import Replies
from wildlife_assets.stages.score import Scores
from wildlife_assets.stats.gate import Comparison
from wildlife_assets.stats.metrics import confusion


def task_manifest(tasks: TaskSet) -> list[Row]:
    return [
        {
            "tasks_hash": tasks.tasks_hash,
            "task_id": task.task_id,
            "task": tasks.kind,
            "media": [media.name for media in task.media],
            "media_sha256": [media.sha256 for media in task.media],
            "truth": task.truth,
            "common_name": _common_name(tasks, task.truth),
            "options": task.options,
            "system_prompt": task.system_prompt,
            "prompt": task.prompt,
            "clue_type": task.clue_type,
            "location_basis": task.location_basis,
            "truth_id": task.lineage and str(task.lineage.taxon_id),
            "modality": tasks.modality,
            "credits": [media.credit for media in task.media],
        }
        for task in tasks.tasks
    ]


def _common_name(tasks: TaskSet, name: str) -> str | None:
    return (tasks.labels[name].common or None) if name in tasks.labels else None


def predictions(replies: Replies) -> list[Row]:
    return [
        {key: value for key, value in vars(p).items() if key not in ("is_label", "label")}
        for _, p in sorted(replies.by_task.items())
    ]


def resolution(answer: Resolved) -> Row:
    reading = answer.reading
    return {
        "task_id": answer.task.task_id,
        "parse_status": reading.status,
        "parse_method": reading.method,
        "parsed_answer": reading.name,
        "answer": answer.answer,
        **{
            key: None if value is None else str(value)
            for key, value in (vars(answer.taxon) if answer.taxon else {}).items()
        },
        "confidence": confidence_share(reading.confidence),
        "confidence_stated": reading.confidence,
        "extractor_status": answer.extraction and answer.extraction["status"],
        "extractor_assisted": answer.assisted,
    }


def scores(scored: Scores) -> list[Row]:
    return [
        {
            "task_id": each.task.task_id,
            "truth": each.task.truth,
            "predicted": each.predicted,
            "level": each.level,
            "correct": each.level == EXACT,
            "clue_type": each.task.clue_type,
            "location_basis": each.task.location_basis,
            "review_required": each.review_required,
            "review_decision": each.review and each.review.decision,
        }
        for each in scored.graded
    ]


def species_metrics(scored: Scores) -> list[Row]:
    return [
        {
            "species": name,
            "common_name": _common_name(scored.tasks, name),
            "precision": float(counts.precision),
            "recall": float(counts.recall),
            "f1": float(counts.f1),
            "sample_count": counts.sample_count,
            **asdict(counts),
            **scored.ranking.get("per_class", {}).get(name, {}),
        }
        for name, counts in scored.per_class.items()
    ]


def confusion_matrices(scored: Scores) -> list[Row]:
    cells = confusion((each.task.truth, each.predicted or f"status:{each.level}") for each in scored.graded)
    return [
        {"actual": actual, "predicted": predicted, "count": cells[actual, predicted]}
        for actual, predicted in sorted(cells)
    ]


def species_changes(comparison: Comparison | None) -> list[Row]:
    return [
        {
            "species": change.species,
            "baseline_f1": float(change.baseline.f1),
            "f1": float(change.candidate.f1),
            "f1_change": float(change.delta),
            "status": change.status,
            "p_value": change.p_value if change.delta < 0 else None,
            "confirmed": change.confirmed if change.delta < 0 else None,
        }
        for change in (comparison.changes if comparison else [])
    ]
