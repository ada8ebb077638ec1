"""Does the work of `wildlife status` and `wildlife compare`."""

from __future__ import annotations

import json
from dataclasses import asdict

from wildlife_assets.commands.compare import compare_runs
from wildlife_assets.commands.status import standings
from wildlife_assets.config.defaults import DEFAULT_THRESHOLD
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.core.text import columns
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.verdicts.report import report_of

_HEADER = ["Suite", "Model", "Verdict", "Score", "Cost", "State"]


def status_text(workspace: Workspace, suite: str | None, *, as_json: bool) -> str:
    if suite:
        workspace.suites.path(suite)
    rows = list(standings(workspace, [suite] if suite else workspace.suites.ids))
    if as_json:
        return json.dumps(rows, indent=2)

    def cells(row: Row) -> list[str]:
        score = {"accuracy": "accuracy {:.1%}", "macro_f1": "macro F1 {:.3f}"}.get(row["metric"], "").format(
            row["score"]
        )
        state = "never run" if not row["verdict"] else "out of date" if row["out_of_date"] else "up to date"
        cost = f"${row['cost_usd']:.4f}" if row["cost_usd"] else ""
        return [row["suite"], row["model"], row["verdict"] or "", score, cost, state]

    return columns([_HEADER, *map(cells, rows)])


def comparison_text(workspace: Workspace, old: str, new: str, *, as_json: bool) -> tuple[str, int]:
    """Returns the gate's report, and its exit code."""
    verdict, results = compare_runs(workspace, old, new)
    report = report_of(verdict, results, DEFAULT_THRESHOLD if verdict.threshold is None else verdict.threshold)
    return json.dumps(asdict(report), indent=2) if as_json else report.markdown, EXIT_CODES[verdict.outcome]
