"""Runs partitions through the graph for `wildlife run` and `wildlife demo`, and prints their verdicts."""

from __future__ import annotations

import sys
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from wildlife_assets.cli.console import say
from wildlife_assets.cli.start import load_graph
from wildlife_assets.cli.targets import open_workspace
from wildlife_assets.core.errors import WildlifeError

if TYPE_CHECKING:
    from wildlife_assets.config.workspace import Workspace
    from wildlife_assets.core.files import Row
    from wildlife_assets.stages.partition import Partition
    from wildlife_assets.stages.predict import RunOptions


def evaluate(workspace: Workspace, keys: list[str], options: RunOptions) -> list[str]:
    """Runs the partitions of one or more suites in turn, writes the report, and returns each verdict."""
    load_graph()
    from wildlife_assets.graph.launch import Launcher
    from wildlife_assets.runs.cap import keep_cap
    from wildlife_assets.stages.fresh import Round

    launcher, verdicts = Launcher(workspace), []
    partitions = [launcher.partition(key) for key in keys]
    for partition in partitions:
        keep_cap(partition.folder, options.max_cost)
    fresh_round = Round(partitions[0].folder.parent, [partition.model_id for partition in partitions])
    if options.fresh:
        fresh_round.begin()
    _withdraw_outdated(workspace, partitions)
    for partition in partitions:
        verdict = launcher.evaluate(partition.key, asdict(partition.within(fresh_round, options)))
        verdicts.append(verdict["verdict"])
        _print(partition, verdict)
    launcher.report()
    fresh_round.end(fresh=options.fresh)
    say(f"All results: {workspace.reports / 'index.html'}")
    return verdicts


def _withdraw_outdated(workspace: Workspace, partitions: list[Partition]) -> None:
    """Withdraws them all at once, or a kill would leave the later models' outdated verdicts standing."""
    from wildlife_assets.warehouse.marts import refresh

    outdated = [partition for partition in partitions if partition.was_judged and not partition.is_current()]
    if [partition for partition in outdated if partition.withdraw_verdict()]:
        refresh(workspace)


def verify_then_judge(workspace: Workspace, key: str) -> str:
    """Asks a person about a field set, and then runs the graph on their answers. The model is run first if need be."""
    from wildlife_assets.commands.verify.start import verify_in_browser
    from wildlife_assets.stages.partition import Partition
    from wildlife_assets.stages.predict import RunOptions
    from wildlife_assets.suites.field import answer_paths

    partition = Partition(workspace, key)
    paths = answer_paths(partition.evaluation.suite, workspace)
    if not paths:
        raise WildlifeError(f"Only a field set has questions, and the suite {partition.suite_id} has no `kind: field`.")
    partition.evaluate(RunOptions())
    results = partition.results()
    verify_in_browser(results, partial(partition.verdict_on, results), paths, workspace)
    return evaluate(workspace, [key], RunOptions())[0]


def _print(partition: Partition, verdict: Row) -> None:
    """Prints a verdict: its summary on a terminal, and its reason into a pipe."""
    from wildlife_assets.cli.experiments import figures
    from wildlife_assets.cli.terminal import show_summary
    from wildlife_assets.runs.tables import stored_rows
    from wildlife_assets.verdicts.sections import Wording

    stored = partition.verdict()
    # Another process may have stored a verdict since.
    if sys.stdout.isatty() and stored.get("reason") == verdict["reason"]:
        show_summary(Wording.stored(partition.key, stored))
    else:
        say(f"{partition.key}: {verdict['verdict']}. {verdict['reason']}", error=verdict["verdict"] == "incomplete")
    for summary in stored_rows(partition.folder / verdict["run_id"], "run_summaries") if verdict["run_id"] else []:
        say(f"  {figures(summary)}")
    if stored.get("run_id") and not verdict["run_id"]:
        say(f"  The stored verdict, {stored['verdict']}, still holds.")
    say(f"  Report: {partition.report_path}")


def run_demo() -> None:
    """Writes the synthetic suites, runs them, and checks that each verdict is the intended one."""
    workspace = open_workspace()
    from concurrent.futures import ThreadPoolExecutor

    from wildlife_assets.warehouse.marts import build_marts

    # dbt has a process of its own, so it builds the marts on another core while this one makes the data.
    with ThreadPoolExecutor(1) as beside:
        marts = beside.submit(build_marts, workspace)
        expected = _write_demo(workspace)
    marts.result()
    from wildlife_assets.demo import field
    from wildlife_assets.stages.predict import RunOptions

    verdicts = dict(zip(expected, evaluate(open_workspace(), list(expected), RunOptions())))
    # That verdict is whatever a person's answers have made it.
    if {**verdicts, field.KEY: ""} != {**expected, field.KEY: ""}:
        raise WildlifeError(
            "The demo's verdicts are not the expected ones. Check that no config of yours is named like the demo's."
        )
    say("One update passed, one was blocked, and one passed naming but was blocked on detection, as intended.")
    say("To judge that one by ear, with no labels, run `wildlife demo --verify`.")


def verify_demo() -> None:
    """Opens the page of questions on the demo's field set."""
    from wildlife_assets.demo import field, write_demo

    write_demo(open_workspace())
    say(f"All of the demo's data is synthetic. {field.GUIDE}.")
    verify_then_judge(open_workspace(), field.KEY)


def _write_demo(workspace: Workspace) -> dict[str, str]:
    """Tells the demo's story, writes its data, and does the slow imports that its runs will need."""
    from wildlife_assets.demo import STORY, gate, write_demo

    say("All of the demo's data is synthetic, and so are its costs.")
    for name, story in {**STORY, **{model: story for model, (_, story) in gate.MODELS.items()}}.items():
        say(f"  {name}: {story}")
    load_graph()
    return write_demo(workspace)
