"""The columns of `run_summaries` that are the same for every way of grading."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from statistics import fmean

from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats import metrics
from wildlife_assets.stats.metrics import Counts


def run_facts(
    run: Run, tasks: TaskSet, replies: Replies, species: Mapping[str, Counts], correct: int, total: int
) -> Row:
    """Describes a run of which `correct` cases of `total` were right. Figures that need every score may be None."""
    return {**counted_facts(tasks, species, correct, total), **call_facts(run, tasks, replies)}


def call_facts(run: Run, tasks: TaskSet, replies: Replies) -> Row:
    """Returns the columns that need no truth."""
    calls, bill = replies.by_task.values(), run.bill(replies)
    latencies = [call.latency_s for call in calls if call.latency_s is not None and call.status != FAILED]
    cached = sum(call.is_cached for call in calls)
    return {
        "created_at": run.manifest().get("created_at_utc"),
        "task": tasks.kind,
        "adapter": run.settings().get("adapter"),
        "chance": tasks.chance,
        "failed_calls": sum(call.status == FAILED for call in calls),
        "left_out": dict(tasks.left_out),
        "cost_usd": bill.total_usd,
        **bill.caveats(),
        "latency_mean_s": fmean(latencies) if latencies else None,
        "latency_p50_s": metrics.quantile(latencies, 0.5),
        "latency_p95_s": metrics.quantile(latencies, 0.95),
        **({"latency_cached": cached} if cached else {}),
        "label_source": tasks.label_source,
        "notes": " ".join(tasks.notes) or None,
        **dict.fromkeys(("grading", "genus_accuracy", "family_accuracy", "precision", "recall", "f1")),
        **dict.fromkeys(("top3_accuracy", "mean_average_precision", "mean_auroc")),
        **dict.fromkeys(("invalid", "extractor_errors", "review_required", "extractor_cost_usd"), 0),
    }


def counted_facts(tasks: TaskSet, species: Mapping[str, Counts], correct: int, total: int) -> Row:
    """Returns the columns that follow from the tasks and the counts alone."""
    low, high = metrics.wilson(correct, total)
    return {
        "tasks_hash": tasks.tasks_hash,
        "tasks": total,
        "correct": correct,
        "accuracy": correct / total,
        "accuracy_low": low,
        "accuracy_high": high,
        "macro_f1": fmean(counts.f1 for counts in species.values()),
        "species": len(tasks.labels),
        "species_available": tasks.classes_available,
        "species_coverage": len(tasks.labels) / tasks.classes_available,
    }


def species_row(tasks: TaskSet, name: str, counts: Counts) -> Row:
    """Returns a species' row of `species_metrics`."""
    ratios = {ratio: float(getattr(counts, ratio)) for ratio in ("precision", "recall", "f1")}
    named = {"species": name, "common_name": tasks.common_name(name)}
    return {**named, **ratios, "sample_count": counts.sample_count, **counts._asdict()}


def mean_of(rows: Iterable[Row], column: str) -> float | None:
    values = [row[column] for row in rows if row.get(column) is not None]
    return fmean(values) if values else None
