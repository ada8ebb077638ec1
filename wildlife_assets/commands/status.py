"""Tells how each suite's models stand, from what is stored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.verdicts import VerdictStore


def standings(workspace: Workspace, suite_ids: Iterable[str]) -> Iterator[Row]:
    """Yields a row for each model of the suites. A suite whose config is broken shows what is stored of it."""
    for suite_id in suite_ids:
        inputs, baseline, problem = SuiteInputs(workspace, suite_id), None, None
        try:
            suite = workspace.suite(suite_id)
            models, baseline = suite.model_ids, suite.gate.baseline if suite.gate else None
        except WildlifeError as error:
            models = [path.name for path in sorted((workspace.runs / suite_id).glob("[!_.]*"))] or [""]
            problem = str(error)
        for model_id in models:
            yield _standing(VerdictStore(workspace, f"{suite_id}/{model_id}"), inputs, baseline, problem)


def is_out_of_date(verdict: Row, inputs: SuiteInputs, model_id: str) -> bool:
    """Tells whether a stored verdict was never reached, or rests on inputs that have changed since."""
    return not verdict.get("inputs") or verdict["inputs"] != inputs.version(model_id)


def _standing(store: VerdictStore, inputs: SuiteInputs, baseline: str | None, problem: str | None) -> Row:
    verdict, run_id = store.verdict(), current_run(store.folder)
    return {
        "suite": store.suite_id,
        "model": store.model_id,
        "verdict": verdict.get("verdict"),
        "reason": problem or verdict.get("reason"),
        "baseline": baseline and baseline.replace("{model}", store.model_id),
        **_score_and_cost(store.folder, run_id),
        "out_of_date": bool(problem) or is_out_of_date(verdict, inputs, store.model_id),
        "run_id": run_id,
        "judged_at": verdict.get("judged_at"),
    }


def _score_and_cost(folder: Path, run_id: str | None) -> Row:
    """Describes a run. One that has no scores yet still has a cost, with the estimate for calls that reported none."""
    found: Row = dict.fromkeys(("metric", "score", "cost_usd"))
    if not run_id:
        return found
    with suppress(WildlifeError):
        for summary in stored_rows(folder / run_id, "run_summaries"):
            metric = "macro_f1" if "overall_precision" in summary else "accuracy"
            cost = summary["cost_usd"] + summary["extractor_cost_usd"]
            return {"metric": None if summary[metric] is None else metric, "score": summary[metric], "cost_usd": cost}
    with suppress(WildlifeError):
        found["cost_usd"] = Run(folder / run_id / "predictions.jsonl").bill_so_far().total_usd
    return found
