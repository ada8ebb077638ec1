"""Judges any two stored runs against each other, without asking a model."""

from __future__ import annotations

import glob
from dataclasses import replace

from wildlife_assets.commands.status import is_out_of_date
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.model import RecordedConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.findings import CannotJudge
from wildlife_assets.gate.matchup import Results
from wildlife_assets.gate.set_changes import carry
from wildlife_assets.grading.protocol import Grading, Scores, Unlabelled
from wildlife_assets.grading.run_facts import counted_facts, species_row
from wildlife_assets.runs.accepted import accepted_path
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import saved_baseline
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.stages.catalog import grading_of, load_tasks
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.gating import GateSetup, verdict_on
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.sheets import stored_sheet
from wildlife_assets.stages.verdicts import VerdictStore
from wildlife_assets.stats.metrics import overall, totals
from wildlife_assets.suites.field import answer_paths
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.sentences import why_not_carried
from wildlife_assets.verdicts.verdict import Verdict


def compare_runs(workspace: Workspace, old: str, new: str) -> tuple[Verdict, Results]:
    """Judges one stored run against another, on the present tasks and under the policy of the second one's suite."""
    suite = _suite_of(workspace, [new, old])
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
    except CannotJudge as error:
        raise WildlifeError(f"{new} {why_not_carried(error.finding)}. Run it again on today's tasks.") from None
    sheet = replace(sheet, answers=own.saved.in_todays_names(sheet))
    doubts = [*sheet.facts.get("warnings", ()), *filter(None, (_if_out_of_date(workspace, n) for n in (old, new)))]
    sheet = replace(sheet, facts={**sheet.facts, "warnings": doubts})
    results = Results(own, _on_todays_set(own, sheet), sheet)
    mend, accepted = WayOut("retry", f"{suite.id}/MODEL"), accepted_path(workspace, suite.id, tasks)
    setup = GateSetup(suite.gate or Policy(), old, lambda: baseline, mend, mend, accepted, across_prompts=True)
    setup = replace(setup, verifications=answer_paths(suite, workspace))
    return verdict_on(results, setup, Occasion(suite.id)), results


def _suite_of(workspace: Workspace, runs: list[str]) -> SuiteConfig:
    """Returns the suite of the first run that names one, by its key or else by its folder."""
    ids = [name.partition("/")[0] for name in runs if not workspace.path(name).exists()]
    ids += [part for name in runs for part in workspace.path(name).parts[-3:-2] if part in workspace.suites.ids]
    if not ids:
        raise WildlifeError("Give one of the two as SUITE/MODEL, so that the suite's tasks are known.")
    return workspace.suite(ids[0])


def _if_out_of_date(workspace: Workspace, name: str) -> str | None:
    """Warns of a model's current run if `status` lists it as out of date. An earlier run is old by choice."""
    if workspace.path(name).is_file():
        return None
    folder = _find_run(workspace, name).folder.resolve()
    suite_id, model_id, run_id = folder.parts[-3:]
    store = VerdictStore(workspace, f"{suite_id}/{model_id}")
    if store.folder.resolve() != folder.parent or current_run(store.folder) != run_id:
        return None
    if not is_out_of_date(store.verdict(), SuiteInputs(workspace, suite_id), model_id):
        return None
    return (
        f"{store.key} is out of date: its weights, configs, set or baseline have changed since it was judged, or its "
        f"last attempt did not finish. These are its stored answers. For today's, use {store.command} first."
    )


def _on_todays_set(grading: Grading, sheet: AnswerSheet) -> Scores:
    """Returns a run's scores. If the set has changed, they are counted anew, less the figures that need every score."""
    scores, tasks = Chain(grading).scores(), grading.tasks
    is_same = (sheet.tasks_hash, sheet.settings["synonyms"]) == (tasks.tasks_hash, tasks.synonyms_hash)
    if is_same or not sheet.answers or isinstance(grading, Unlabelled):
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
