"""`orpheus-model-eval`: the F1 gate on its own."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Optional

import typer

from wildlife_assets.cli.console import command, new_app, say
from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.files import write_atomic, write_json
from wildlife_assets.core.gate_config import DEFAULT_THRESHOLD
from wildlife_assets.evaluator import EvaluationReport, ModelEvaluator, evaluate_and_save
from wildlife_assets.reports.markdown import render
from wildlife_assets.stats.gate import EXIT_CODES, Verdict

app = new_app("")


@app.command()
def main(
    model: Annotated[Path, typer.Option(help="A .tflite or .onnx file, or a model's YAML.")],
    dataset: Annotated[Path, typer.Option(help="A manifest, or the folder that holds manifest.csv.")],
    threshold: Annotated[str, typer.Option(metavar="FLOAT", help="How far a species' F1 may fall.")] = str(
        DEFAULT_THRESHOLD
    ),
    output: Annotated[
        Optional[Path], typer.Option(help="Where to write the Markdown report; else it is printed.")
    ] = None,
    baseline: Annotated[
        Optional[Path], typer.Option(help="A model or a saved baseline; by default baseline.json beside the manifest.")
    ] = None,
    save_baseline: Annotated[Optional[Path], typer.Option(help="Save this run as a baseline.")] = None,
    json: Annotated[Optional[Path], typer.Option(help="Where to write the report's fields as JSON.")] = None,
) -> None:
    """Fails if any species' F1 is worse than the baseline's. Exits 0 if passed, 1 if regressed, 2 if it cannot tell."""

    def write(report: EvaluationReport) -> None:
        if output:
            write_atomic(output, report.markdown)
        if json:
            write_json(json, asdict(report))

    def incomplete(reason: str) -> EvaluationReport:
        markdown = render(model.name, Verdict("incomplete", reason), None)
        return EvaluationReport(0.0, {}, False, _number(threshold) or 0.0, reason=reason, markdown=markdown)

    with command():
        folder = dataset if dataset.is_dir() else dataset.parent
        implied = [folder / name for name in ("manifest.csv", "manifest.tsv", "baseline.json")]
        _refuse_overwriting([output, json], [model, dataset, baseline, save_baseline, *implied])
        # First of all, so that no earlier `passed` outlives an attempt that is killed.
        write(incomplete("The evaluation has not finished. Run the same command again."))
        try:
            # Not left to the option's type: a usage error would leave the old report in place.
            if (allowed := _number(threshold)) is None:
                raise WildlifeError(f"--threshold is {threshold!r}. Give a number between 0 and 1, such as 0.05.")
            report = evaluate_and_save(ModelEvaluator(allowed, baseline), model, dataset, save_baseline)
        except Exception as error:
            write(incomplete(explain(error)))
            raise
        write(report)
        say(
            f"{report.verdict}: {report.reason}\nAccuracy {report.overall_accuracy:.1%}. Report: {output}"
            if output
            else report.markdown
        )
        raise typer.Exit(EXIT_CODES[report.verdict])


def _number(text: str) -> Optional[float]:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _refuse_overwriting(reports: list[Optional[Path]], others: list[Optional[Path]]) -> None:
    taken = {path.resolve() for path in others if path}
    for path in filter(None, reports):
        if path.resolve() in taken:
            raise WildlifeError(f"{path} has another use, and a report would overwrite it. Choose another path.")
        taken.add(path.resolve())
