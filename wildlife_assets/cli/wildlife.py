"""Declares `wildlife`, which runs the graph with progress bars, saves baselines and does upkeep."""

import os
import re
from pathlib import Path
from typing import Annotated, Optional

import typer

# Everything else is imported by the command that needs it, so that --help answers at once.
from wildlife_assets.cli.console import BAD_INPUT, command, new_app, say, with_python_advice
from wildlife_assets.cli.graph_runs import evaluate, run_demo, verify_demo, verify_then_judge
from wildlife_assets.cli.targets import keys_of, one_key, open_workspace
from wildlife_assets.core.errors import WildlifeError

app = new_app("Benchmarks and gates models that name animals. The workspace is WILDLIFE_HOME, or the current folder.")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Target = Annotated[str, typer.Argument(metavar="SUITE[/MODEL]")]


def main() -> None:
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
    app()


@app.command()
def run(
    target: Target,
    max_cost: Annotated[
        Optional[float], typer.Option(min=0, help="Spending cap for each model's whole run, in USD.")
    ] = None,
    max_workers: Annotated[Optional[int], typer.Option(min=1, help="Calls in flight to a hosted model.")] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Ask failed calls again.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new run and keep the old one.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be asked and what it would cost, and call no model.")
    ] = False,
    limit: Annotated[
        Optional[int], typer.Option(min=1, help="Try so many tasks and show their replies, with no verdict.")
    ] = None,
) -> None:
    """Run a suite's models, or one. Exits 0 if passed or ungated, 1 if regressed, 2 if incomplete."""
    from wildlife_assets.cli.experiments import preview
    from wildlife_assets.gate.findings import EXIT_CODES
    from wildlife_assets.stages.predict import RunOptions

    with command():
        options = RunOptions(max_cost, max_workers, retry_failed, fresh)
        if dry_run or limit:
            workspace = open_workspace(graph=False)
            workspace.suite(target.partition("/")[0])  # a broken suite has no verdicts to replace here
            raise typer.Exit(preview(workspace, keys_of(workspace, target), options.checked(), limit, dry=dry_run))
        workspace = open_workspace()
        verdicts = evaluate(workspace, keys_of(workspace, target), options)
        raise typer.Exit(max(EXIT_CODES[verdict] for verdict in verdicts))


@app.command()
def demo(
    verify: Annotated[
        bool, typer.Option("--verify", help="Only judge one update by ear, in the page of questions.")
    ] = False,
) -> None:
    """Gate three model updates and fill the report, on synthetic data. Needs no keys and no network."""
    with command():
        (verify_demo if verify else run_demo)()


@app.command()
def init(
    suites: Annotated[Optional[list[str]], typer.Argument(help="Bundled suites to copy; by default all.")] = None,
    dataset: Annotated[Optional[Path], typer.Option(help="Point the named suites at this dataset.")] = None,
) -> None:
    """Copy bundled suites, .env.example and Dagster's files into the workspace. Overwrites nothing."""
    from wildlife_assets.cli.scaffold import scaffold

    with command():
        for path, written in scaffold(open_workspace(graph=False), suites or [], dataset):
            say(f"{'Wrote' if written else 'Kept '} {path}")


@app.command()
def promote(target: Annotated[str, typer.Argument(metavar="SUITE/MODEL")]) -> None:
    """Save a model's complete run as the suite's baseline."""
    from wildlife_assets.core.files import read_text

    with command():
        workspace = open_workspace()
        from wildlife_assets.graph.launch import Launcher

        key = one_key(workspace, target, "promote")
        suite_id, _, model = key.partition("/")
        if path := Launcher(workspace).promote(key):
            say(f"Saved {target} as the baseline in {path}. Commit that file.")
            return
        config = workspace.suites.path(suite_id)
        lines = enumerate(read_text(config).split("\n"), start=1)
        number = next((number for number, line in lines if re.match(r"[^#]*\bbaseline\b", line)), 1)
        say(
            f"Nothing was saved, because the baseline is a model id. "
            f"In {config}, line {number}, set `baseline: {model}`."
        )


@app.command()
def accept(
    target: Annotated[str, typer.Argument(metavar="SUITE/MODEL")],
    reason: Annotated[str, typer.Argument(help="Why these falls are acceptable, in quotes.")],
) -> None:
    """Accept the falls that block a model, for these weights, settings and baseline only."""
    from wildlife_assets.gate.findings import EXIT_CODES

    with command():
        workspace = open_workspace()
        from wildlife_assets.graph.launch import Launcher

        key = one_key(workspace, target, "accept", " REASON")
        path, verdict = Launcher(workspace).accept(key, reason)
        say(f"{key}: {verdict['verdict']}. {verdict['reason']}\nRecorded the falls in {path}. Commit that file.")
        raise typer.Exit(EXIT_CODES[verdict["verdict"]])


@app.command()
def verify(target: Annotated[str, typer.Argument(metavar="SUITE/MODEL")]) -> None:
    """Answer a field set's questions in the browser, then give the verdict. Exits as `run` does."""
    from wildlife_assets.gate.findings import EXIT_CODES

    with command():
        workspace = open_workspace()
        raise typer.Exit(EXIT_CODES[verify_then_judge(workspace, one_key(workspace, target, "verify"))])


@app.command()
def status(
    suite: Annotated[Optional[str], typer.Argument(help="By default, every suite.")] = None, as_json: AsJson = False
) -> None:
    """List each suite's models with their verdict, score and cost, and whether that is out of date."""
    from wildlife_assets.cli.stored_runs import status_text

    with command():
        say(status_text(open_workspace(graph=False), suite, as_json=as_json))


@app.command()
def compare(
    old: Annotated[
        str, typer.Argument(metavar="BASELINE", help="SUITE/MODEL[/RUN], a run's folder or a saved baseline.")
    ],
    new: Annotated[str, typer.Argument(metavar="CANDIDATE", help="SUITE/MODEL[/RUN] or a run's folder.")],
    as_json: AsJson = False,
) -> None:
    """Print the gate's report on any two stored runs, at no cost. Exits as `run` does, and stores no verdict."""
    from wildlife_assets.cli.stored_runs import comparison_text

    with command(with_python_advice):
        text, code = comparison_text(open_workspace(graph=False), old, new, as_json=as_json)
        say(with_python_advice(text) if code == BAD_INPUT and not as_json else text)
        raise typer.Exit(code)


@app.command()
def thresholds(
    target: Annotated[str, typer.Argument(metavar="SUITE/MODEL")],
    precision: Annotated[
        Optional[str],
        typer.Option(
            metavar="FLOAT|baseline", help="The precision to reach: 0.9, or the baseline's. By default, the best F1."
        ),
    ] = None,
    out: Annotated[
        Optional[Path], typer.Option(help="The file to write; by default thresholds/SUITE/MODEL.csv or .yaml.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="csv|birdnet-go", help="The table, or BirdNET-Go's YAML.")] = "csv",
) -> None:
    """Fit a cut-off for each species from a detection run, and write the table that `min_confidence` takes."""
    from wildlife_assets.commands.thresholds import write_thresholds

    with command(with_python_advice):
        workspace = open_workspace(graph=False)
        say(write_thresholds(workspace, one_key(workspace, target, "thresholds"), precision, out, format))


@app.command()
def report(
    media: Annotated[
        Optional[bool],
        typer.Option(help="Embed photos and recordings in this build. By default, as WILDLIFE_REPORT_MEDIA says: on."),
    ] = None,
) -> None:
    """Refresh the marts and the site at data/reports/index.html."""
    with command():
        workspace = open_workspace()
        from wildlife_assets.graph.launch import Launcher
        from wildlife_assets.reports.site import MEDIA_VARIABLE

        if media is False and not os.environ.get(MEDIA_VARIABLE):
            say(f"The next run embeds media again, unless .env has {MEDIA_VARIABLE}=off.", error=True)
        if media is not None:
            os.environ[MEDIA_VARIABLE] = "on" if media else "off"
        Launcher(workspace).report()
        say(str(workspace.reports / "index.html"))


@app.command()
def relabel(
    suite: Annotated[str, typer.Argument(help="The suite whose labels were checked.")],
    decisions: Annotated[Path, typer.Argument(help="The file that the Mistakes page saved.")],
    in_place: Annotated[bool, typer.Option("--in-place", help="Rewrite the manifest itself, not a copy.")] = False,
) -> None:
    """Apply decisions on suspect labels to a copy of the manifest, and stop raising the labels marked right."""
    from wildlife_assets.commands.relabel import relabel as apply

    with command(with_python_advice):
        done = apply(open_workspace(graph=False), suite.rstrip("/"), decisions.expanduser(), in_place=in_place)
        say(with_python_advice(done))


@app.command()
def review(
    target: Annotated[str, typer.Argument(metavar="SUITE/MODEL")],
    reviews: Annotated[Path, typer.Argument(help="The reviews.csv that the Mistakes page saved.")],
) -> None:
    """Add decisions on answers in the review queue to the run's own reviews.csv."""
    from wildlife_assets.commands.review import review as apply
    from wildlife_assets.stages.verdicts import VerdictStore

    with command(with_python_advice):
        workspace = open_workspace(graph=False)
        store = VerdictStore(workspace, one_key(workspace, target, "review", " REVIEWS"))
        say(with_python_advice(apply(store, reviews.expanduser())))


@app.command()
def heatmap(
    source: Annotated[str, typer.Argument(help="SUITE/MODEL, or a confusion_matrix.json or the folder that holds it.")],
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path(),
) -> None:
    """Draw the confusions of the 15 most frequent species, as a light and a dark SVG."""
    from wildlife_assets.core.files import write_atomic
    from wildlife_assets.reports.heatmap import load

    with command(with_python_advice):
        for name, drawing in load(source, open_workspace(graph=False)).files("confusion").items():
            write_atomic(out / name, drawing)
            say(str(out / name))


@app.command()
def rebuild() -> None:
    """Make the warehouse anew from the run folders. The old file is kept as warehouse.previous.duckdb."""
    with command():
        workspace = open_workspace()
        from wildlife_assets.warehouse.marts import build_marts, write_report

        results = build_marts(workspace, from_scratch=True)
        write_report(workspace)
        say(f"Rebuilt {workspace.warehouse}: {results} on the leaderboard.")


@app.command()
def export(
    target: Target,
    destination: Annotated[str, typer.Argument(help="A folder or s3://bucket/prefix; each model gets a folder in it.")],
) -> None:
    """Write scored runs as raw JSONL, scored CSV and metrics JSON; photo runs in Wildlife CSI's published layout."""
    from wildlife_assets.commands.export import export as export_run
    from wildlife_assets.runs.tables import current_run

    with command(with_python_advice):
        workspace = open_workspace(graph=False)
        suite_id, _, model = target.partition("/")
        folders = [folder for folder in sorted((workspace.runs / suite_id).glob("*/")) if current_run(folder)]
        if not (chosen := [folder for folder in folders if model in ("", folder.name)]):
            keys_of(workspace, target)  # a misspelt name cannot be run either
            raise WildlifeError(f"{target} has no run in {workspace.runs}. Make one with `wildlife run {target}`.")
        for folder in chosen:
            label = workspace.model(folder.name).display_name if folder.name in workspace.models.ids else None
            say(f"Exported {suite_id}/{folder.name} to {export_run(folder, destination, label or folder.name)}")
