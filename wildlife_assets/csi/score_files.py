"""Writes a run's score/ folder, in Wildlife CSI's published format."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Callable

from wildlife_assets.core.files import Row, jsonl_text, write_atomic, write_json
from wildlife_assets.core.hashing import code_sha256, sha256, sha256_if_present
from wildlife_assets.core.predictions import ANSWERED, tokens
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.csi import improved_parser
from wildlife_assets.csi.confusion_file import write_confusion
from wildlife_assets.csi.extraction import extractions_path
from wildlife_assets.csi.resolver import Scoring, score_folder
from wildlife_assets.grading.one_answer.levels import CREDITS, NAMED_LEVELS, Graded, Resolved
from wildlife_assets.grading.one_answer.repeats import interval
from wildlife_assets.runs.run import Replies, Run

SCORER_VERSION = "wildlife-csi-country-scorer"
SCORE_FILES = ("scores.jsonl", "review_queue.jsonl", "summary.json", "confusion_matrix.json")
NOT_COMPARABLE = "Graded with `grading: improved`: not comparable with the published Wildlife CSI results."
_CAVEATS = ("unmetered_", "extractor_unmetered_", "reused_")


@dataclass(frozen=True)
class ScoredRun:
    """All that the files are written from."""

    run: Run
    tasks: TaskSet
    scoring: Scoring
    replies: Replies
    graded: list[Graded]
    summary: Row


def write_score_files(scores: ScoredRun) -> None:
    """Writes the run's score folder. The caller holds the run's lock."""
    folder = score_folder(scores.run, scores.scoring.grading)
    rows = [_row(each) for each in scores.graded]
    write_atomic(folder / "scores.jsonl", jsonl_text(rows))
    write_atomic(folder / "review_queue.jsonl", jsonl_text(row for row in rows if row["review_required"]))
    summary = {
        **_results(scores),
        **_parsing(scores),
        **_extraction(scores),
        **_provenance(scores, folder),
        **_additions(scores),
    }
    write_json(folder / "summary.json", summary)
    write_confusion(folder)


def _clue(each: Graded) -> str:
    return each.task.clue_type or "photo"


def _basis(each: Graded) -> str:
    return each.task.location_basis or "none"


def _row(each: Graded) -> Row:
    resolved, truth = each.resolved, each.truth
    reply = resolved.prediction.reply if resolved.prediction else ""
    extraction = resolved.extraction or {}
    row = {
        "task_id": each.task.task_id,
        "clue_type": _clue(each),
        "image_sha256": each.task.media[0].sha256,
        "location_basis": _basis(each),
        "is_observation_location": _basis(each).startswith("observation_"),
        "truth": each.task.truth,
        **{f"truth_{rank}": truth and getattr(truth, rank) for rank in ("species_id", "genus_id", "family_id")},
        "raw_answer": reply,
        "parsed_answer": resolved.reading.name,
        "parse_status": resolved.reading.status,
        "parse_method": resolved.reading.method,
        "answer": resolved.reading.name if resolved.is_class else resolved.answer,
        "resolution": resolved.taxon and asdict(resolved.taxon),
        "level": each.level,
        "match_method": _match_method(resolved),
        "extractor_attempted": bool(extraction),
        "extractor_assisted": resolved.assisted,
        "extractor_status": extraction.get("status"),
        "extractor_decision": extraction.get("decision"),
        "extractor_raw_answer_sha256": sha256(reply) if extraction else None,
        "review_required": each.review_required,
    }
    if each.review:
        row["review"] = {**asdict(each.review), "level_before": each.level_before_review}
    return row


def _match_method(resolved: Resolved) -> str | None:
    if resolved.assisted:
        return "extractor_assisted_taxonomy"
    if resolved.is_class:
        return "canonical_name"
    return "taxonomy_id" if resolved.taxon else None


def _groups(graded: Iterable[Graded], key: Callable[[Graded], str]) -> dict[str, list[Graded]]:
    groups = defaultdict(list)
    for each in graded:
        groups[key(each)].append(each)
    return groups


def _share(graded: list[Graded], levels: Iterable[str]) -> float:
    return sum(each.level in levels for each in graded) / len(graded)


def _accuracies(graded: list[Graded]) -> dict[str, float]:
    return {name: _share(graded, levels) for name, levels in CREDITS.items()}


def _species_macro(graded: list[Graded]) -> Row:
    species = [_accuracies(group) for group in _groups(graded, lambda each: each.task.truth).values()]
    return {"species": len(species), **{name: sum(one[name] for one in species) / len(species) for name in CREDITS}}


def _results(scores: ScoredRun) -> Row:
    graded, answered = scores.graded, scores.summary["answered"]
    by_clue = _groups(graded, _clue)
    return {
        **_accuracies(graded),
        "overall": dict(Counter(each.level for each in graded)),
        "per_type": {clue: dict(Counter(each.level for each in group)) for clue, group in by_clue.items()},
        "per_location_basis": {
            basis: {"tasks": len(g), **_accuracies(g)} for basis, g in _groups(graded, _basis).items()
        },
        "answered": answered,
        "coverage": answered / len(graded),
        "per_type_coverage": {clue: _share(group, (*NAMED_LEVELS, "unresolved")) for clue, group in by_clue.items()},
        "exact_accuracy_answered": scores.summary["correct"] / answered if answered else None,
        "species_macro": _species_macro(graded),
        "per_type_species_macro": {clue: _species_macro(group) for clue, group in by_clue.items()},
    }


def _parsing(scores: ScoredRun) -> Row:
    resolved = [each.resolved for each in scores.graded]
    parsed = [(r.prediction.reply, r.reading) for r in resolved if r.prediction and r.prediction.status == ANSWERED]
    methods = Counter(reading.method or reading.status for _, reading in parsed)
    compliant = methods["field"] + methods["field_binomial"]
    if scores.scoring.improved:
        compliant = sum(improved_parser.complies(reply, reading) for reply, reading in parsed)
    return {"parse_methods": dict(methods), "field_compliance": compliant / len(parsed) if parsed else None}


def _extraction(scores: ScoredRun) -> Row:
    extractor, calls = scores.scoring.extractor, [e.resolved.extraction for e in scores.graded if e.resolved.extraction]
    assisted = [each for each in scores.graded if each.resolved.assisted]
    return {
        "extractor_config": extractor and extractor.described,
        "extractor_identity": extractor and extractor.identity,
        "extractor_attempted": len(calls),
        "extractor_assisted": len(assisted),
        "extractor_provider_errors": scores.summary["extractor_errors"],
        "extractor_estimated_cost_usd": scores.summary["extractor_cost_usd"],
        "extractor_usage": _usage(calls),
        "review_required": scores.summary["review_required"],
        "score_complete": not scores.summary["extractor_errors"],
        "provisional_due_to_extractor": any(each.review_required for each in assisted),
    }


def _usage(calls: list[Row]) -> Row:
    kinds = ("prompt_tokens", "completion_tokens", "total_tokens") if calls else ()
    return {kind: sum(tokens(call.get("usage"), kind) or 0 for call in calls) for kind in kinds}


def _provenance(scores: ScoredRun, folder: Path) -> Row:
    manifest = scores.tasks.description
    caches = {"resolutions_sha256": folder / "resolutions.jsonl", "extractions_sha256": extractions_path(scores.run)}
    return {
        "suite": manifest.get("suite"),
        "source_sha256": manifest.get("source_sha256"),
        "tasks_hash": scores.tasks.tasks_hash,
        "predictions_sha256": scores.replies.sha256,
        **{key: sha256_if_present(path) for key, path in caches.items()},
        "model_id": scores.replies.model_id,
        "code_sha256": code_sha256(),
        "scorer_version": SCORER_VERSION + ("-improved" if scores.scoring.improved else ""),
    }


def _additions(scores: ScoredRun) -> Row:
    """Returns the keys that the published summaries lack."""
    summary = scores.summary
    right = {name: {each.task.task_id: each.level in CREDITS[name] for each in scores.graded} for name in CREDITS}
    return {
        "wilson_95": {name: interval(scores.tasks, right[name]) for name in CREDITS},
        **{key: value for key, value in summary.items() if key.startswith(_CAVEATS)},
        "estimated_cost_usd": summary["cost_usd"],
        "latency_s": {name: summary[f"latency_{name}_s"] for name in ("mean", "p50", "p95")},
        "grading": scores.scoring.name,
        "reviewed": sum(each.review is not None for each in scores.graded),
        **({"note": summary["notes"]} if summary["notes"] else {}),
    }
