"""This module looks at stored runs without asking any model: how each stands, and how any two compare."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from wildlife_assets.config.gate import Policy
from wildlife_assets.config.model import RecordedConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row
from wildlife_assets.gate.acceptance import accepted_path
from wildlife_assets.gate.judge import Gate, Results, Verdict, judge
from wildlife_assets.gate.set_changes import OtherTasks, carry
from wildlife_assets.grading.protocol import Grading, Scores
from wildlife_assets.grading.run_facts import counted_facts, species_row
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import saved_baseline
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.stages.catalog import grading_of, load_tasks
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.sheets import stored_sheet
from wildlife_assets.stages.verdicts import VerdictStore
from wildlife_assets.stats.metrics import overall, totals


def standings(workspace: Workspace, suite_ids: Iterable[str]) -> Iterator[Row]:
    """Yields a row for each model of the suites. A suite whose config is broken shows what is stored of it."""
    for suite_id in suite_ids:
        inputs, baseline, problem = SuiteInputs(workspace, suite_id), None, None
        try:
            suite = workspace.suite(suite_id)
            models, baseline = suite.model_ids, suite.gate and suite.gate.baseline
        except WildlifeError as error:
            models, problem = (
                [path.name for path in sorted((workspace.runs / suite_id).glob("[!_.]*"))] or [""],
                str(error),
            )
        for model_id in models:
            store = VerdictStore(workspace, f"{suite_id}/{model_id}")
            verdict, run_id, summary = store.verdict(), current_run(store.folder), dict[str, Any]()
            with suppress(WildlifeError):
                summary = next(iter(stored_rows(store.folder / run_id, "run_summaries")), {}) if run_id else {}
            metric = "macro_f1" if "overall_precision" in summary else "accuracy"
            cost = summary["cost_usd"] + summary["extractor_cost_usd"] if summary else _spent(store.folder, run_id)
            yield {
                "suite": suite_id,
                "model": model_id,
                "verdict": verdict.get("verdict"),
                "reason": problem or verdict.get("reason"),
                "baseline": baseline and baseline.replace("{model}", model_id),
                "metric": metric if summary else None,
                "score": summary.get(metric),
                "cost_usd": cost,
                "out_of_date": bool(problem)
                or not verdict.get("inputs")
                or verdict["inputs"] != inputs.version(model_id),
                "run_id": run_id,
                "judged_at": verdict.get("judged_at"),
            }


def _spent(folder: Path, run_id: str | None) -> float | None:
    """Returns what a run that has no scores yet has cost, with the estimate for calls that reported no usage."""
    with suppress(WildlifeError):
        if run_id:
            run = Run(folder / run_id / "predictions.jsonl")
            return run.bill_so_far().total_usd
    return None


def compare_runs(workspace: Workspace, old: str, new: str) -> tuple[Verdict, Results]:
    """Judges one stored run against another, on the present tasks and under the policy of the second one's suite."""
    names = [name.partition("/")[0] for name in (new, old) if not workspace.path(name).exists()]
    names += [part for name in (new, old) for part in workspace.path(name).parts[-3:-2] if part in workspace.suites.ids]
    if not names:
        raise WildlifeError("Give one of the two as SUITE/MODEL, so that the suite's tasks are known.")
    suite = workspace.suite(names[0])
    tasks = load_tasks(suite, workspace)

    def grading(name: str) -> Grading:
        run = _find_run(workspace, name)
        if (task := stored_rows(run.folder, "run_summaries")[0]["task"]) != tasks.kind:
            raise WildlifeError(
                f"{name} is a run of {task}, but the task of {suite.id} is {tasks.kind}. Give runs of one task."
            )
        as_recorded = RecordedConfig(id="stored", adapter="recorded", path=str(run.folder))
        return grading_of(tasks.kind, tasks.modality).configured(tasks, run, suite, as_recorded, workspace)

    baseline = saved_baseline(path) if (path := workspace.path(old)).is_file() else stored_sheet(grading(old))
    own = grading(new)
    try:
        sheet = carry(stored_sheet(own), own, across_prompts=True).sheet
    except OtherTasks as error:
        raise WildlifeError(f"{new} {error}. Run it again on today's tasks.") from None
    sheet = replace(sheet, answers=own.in_todays_names(sheet))
    results = Results(own, _on_todays_set(own, sheet), sheet)
    mend = f"Run it again with `wildlife run {suite.id}/MODEL --retry-failed`."
    accepted = accepted_path(workspace, suite.id, tasks)
    return judge(
        results, Gate(suite.gate or Policy(), lambda: baseline, old, mend, mend, accepted, across_prompts=True)
    ), results


def _on_todays_set(grading: Grading, sheet: AnswerSheet) -> Scores:
    """Returns a run's scores. If the set has changed, they are counted anew, less the figures that need every score."""
    scores, tasks = Chain(grading).scores(), grading.tasks
    if (sheet.tasks_hash, sheet.settings["synonyms"]) == (tasks.tasks_hash, tasks.synonyms_hash) or not sheet.answers:
        return scores
    tally, (right, total) = grading.tally(sheet.answers), grading.exactly_right(sheet.answers)
    counts, everything = totals(tally), overall(tally)
    lost = dict.fromkeys(
        ("top3_accuracy", "mean_average_precision", "mean_auroc", "genus_accuracy", "false_alarms_per_hour", "hours")
    )
    ratios = {"overall_precision": float(everything.precision), "overall_recall": float(everything.recall)}
    summary = {
        **scores.summary,
        **{key: value for key, value in {**lost, **ratios}.items() if key in scores.summary},
        **counted_facts(tasks, counts, right, total),
        "class_balance": {name: each.sample_count for name, each in counts.items()},
    }
    return Scores(scores.rows, [species_row(tasks, name, each) for name, each in counts.items()], summary)


def _find_run(workspace: Workspace, name: str) -> Run:
    """Finds a scored run by SUITE/MODEL, by SUITE/MODEL/RUN or the start of that, or by its folder."""
    folder = workspace.path(name) if workspace.path(name).is_dir() else workspace.runs / name
    if run_id := current_run(folder):
        folder /= run_id
    elif (
        not folder.exists()
        and len(alike := list(folder.parent.glob(f"{glob.escape(folder.name)}*/run_manifest.json"))) == 1
    ):
        folder = alike[0].parent
    if not stored_rows(folder, "run_summaries"):
        suite = workspace.runs / name.partition("/")[0]
        scored = ["/".join(path.parts[-5:-2]) for path in sorted(suite.glob("*/*/_tables/run_summaries.jsonl"))]
        raise WildlifeError(
            f"{name} is no scored run. Give SUITE/MODEL or SUITE/MODEL/RUN. Stored: {some(scored, 20) or 'none'}."
        )
    return Run(folder / "predictions.jsonl")
