"""How the partitioned assets depend on one another, and what the UI shows of their stored rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import code_sha256, sha256_file, sha256_json
from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.reports.github import fitted
from wildlife_assets.runs.tables import STAGES, current_run, stored_rows, table_path
from wildlife_assets.stages.verdicts import VERDICT, VerdictStore
from wildlife_assets.tables.markdown import escape, table

INPUTS, APPROVED = "model_inputs", "approved_models"
STEPS = ("task_manifest", "cached_media", *STAGES, VERDICT)
# Dagster makes only a source's direct children stale, so whatever must look stale depends on the inputs itself.
PARENTS = {
    name: [*STEPS[:place][-1:], *[INPUTS] * (name in ("task_manifest", "predictions", VERDICT, APPROVED))]
    for place, name in enumerate([*STEPS, APPROVED])
}
Shown = tuple[str, Row]
"""A data version and the metadata that goes with it."""

_HEADLINE = (
    *("accuracy", "accuracy_low", "accuracy_high", "chance", "macro_f1", "genus_accuracy", "family_accuracy"),
    *("tasks", "correct", "failed_calls", "cost_usd", "extractor_cost_usd", "latency_p50_s", "notes"),
    *("overall_precision", "overall_recall", "false_alarms_per_hour", "mean_average_precision"),
)
_OF_SPECIES = ("species", "common_name", "sample_count", "precision", "recall", "f1")
# Dagster stores each value three times for every run, so none may grow with the suite or the workspace.
MOST_ROWS = 50
_REPORT_BYTES = 6_000


def code_version() -> str:
    return code_sha256()[:12]


def present(metadata: Row) -> Row:
    """Drops the empty values, and rounds the figures, of which the UI would show every digit."""
    return {name: _rounded(value) for name, value in metadata.items() if value is not None}


def _rounded(value: object) -> object:
    if not isinstance(value, float):
        return value
    return round(value, 3) if abs(value) >= 0.1 else float(f"{value:.3g}")


def as_table(rows: Iterable[Row], columns: Sequence[str]) -> dg.MetadataValue[Any]:
    """Makes a Markdown table, which the UI shows in place. Figures get three decimals."""

    def cell(value: object) -> str:
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else escape(value)

    return dg.MetadataValue.md(table(columns, ([cell(row[name]) for name in columns] for row in rows)))


def of_verdict(store: VerdictStore, judged: Row) -> Shown:
    """Describes a stored verdict."""
    facts = {name: judged[name] for name in ("verdict", "reason", "run_id")}
    opening = dg.MetadataValue.md(fitted(judged["report"], _REPORT_BYTES))
    paths = {"report_page": report_page(store), "report_path": dg.MetadataValue.path(store.report_path)}
    return sha256_json(judged["report"]), {**facts, **paths, "report": opening}


def report_page(store: VerdictStore) -> dg.MetadataValue[Any]:
    """Returns the path of the verdict's HTML page. It is no link, since browsers follow none from a site to a file."""
    return dg.MetadataValue.path(store.report_path.with_name(f"verdict-{store.model_id}.html"))


def of_stage(store: VerdictStore, stage: str) -> Shown:
    """Describes a stage's stored rows in the current run."""
    folder = store.folder / str(current_run(store.folder))
    source = folder / "predictions.jsonl" if stage == "predictions" else table_path(folder, stage)
    return sha256_file(source), present(_DESCRIBERS[stage](folder))


def _predictions(folder: Path) -> Row:
    statuses = Counter(row["status"] for row in stored_rows(folder, "predictions"))
    return {"statuses": dict(statuses), "run_folder": dg.MetadataValue.path(folder)}


def _resolutions(folder: Path) -> Row:
    rows = stored_rows(folder, "resolutions")
    statuses = Counter(ANSWERED if row.get("extractor_assisted") else row["parse_status"] for row in rows)
    calls = [row["extraction"] for row in rows if row.get("extraction")]
    return {
        "answered": statuses[ANSWERED],
        "invalid": statuses["invalid"] + statuses["ambiguous"],
        "extractor_calls": len(calls),
        "extractor_cost_usd": sum(call["estimated_cost_usd"] or 0.0 for call in calls),
    }


def _scores(folder: Path) -> Row:
    (summary,), species = stored_rows(folder, "run_summaries"), stored_rows(folder, "species_metrics")
    worst = sorted(species, key=lambda row: row["f1"])[:MOST_ROWS]
    cut = f"The table has the {len(worst)} with the lowest F1, of {len(species):,}." if species[len(worst) :] else None
    return {**{name: summary.get(name) for name in _HEADLINE}, "per_species": as_table(worst, _OF_SPECIES), "cut": cut}


def _confusion_matrices(folder: Path) -> Row:
    cells = stored_rows(folder, "confusion_matrices")
    mistakes = sorted((cell for cell in cells if cell["actual"] != cell["predicted"]), key=lambda cell: -cell["count"])
    return {"cells": len(cells), "commonest_mistakes": as_table(mistakes[:15], ("actual", "predicted", "count"))}


_DESCRIBERS = dict(zip(STAGES, (_predictions, _resolutions, _scores, _confusion_matrices)))
