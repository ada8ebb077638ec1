"""Declares `orpheus-model-eval`, the F1 gate on its own."""

from pathlib import Path
from typing import Annotated, Any, Optional

import typer
from typer.core import TyperCommand

from wildlife_assets.cli.console import BAD_INPUT, command, new_app
from wildlife_assets.config.defaults import DEFAULT_THRESHOLD
from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.hashing import hash_ahead

app = new_app("")


def _text(metavar: str, help: str) -> object:
    # As text, since a Path mangles s3://, and the gate has better words for a wrong number.
    return typer.Option(metavar=metavar, help=help)


class _Command(TyperCommand):
    """A command that takes back its earlier reports even if its arguments cannot be parsed."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = ctx.meta["arguments"] = list(args)
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", None) == BAD_INPUT:
                from wildlife_assets.cli.gate_outputs import withdraw_named

                withdraw_named(given, f"The command could not be read: {error}")
            raise


@app.command(cls=_Command)
def main(
    context: typer.Context,
    model: Annotated[str, _text("PATH", "A .tflite or .onnx file, a file or folder of results, or a model's YAML.")],
    dataset: Annotated[str, _text("PATH", "A manifest or the golden set's folder, here or at s3://.")],
    threshold: Annotated[str, _text("FLOAT", "How far a species' F1 may fall: 0.05 or 5%.")] = str(DEFAULT_THRESHOLD),
    output: Annotated[
        Optional[Path], typer.Option(help="Where to write the report, as Markdown or .html; else it is printed.")
    ] = None,
    baseline: Annotated[
        Optional[str], _text("PATH", "A model or a saved baseline; by default baseline.json beside the manifest.")
    ] = None,
    save_baseline: Annotated[Optional[str], _text("PATH", "Save this run as a baseline.")] = None,
    verifications: Annotated[
        Optional[list[str]],
        _text("PATH", "The dataset has no labels, and this table holds the answers about it. It need not exist yet."),
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Answer a field set's questions in the browser, then give the verdict.")
    ] = False,
    json: Annotated[Optional[Path], typer.Option(help="Where to write the report's fields as JSON.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask a hosted model anew, and keep its earlier run.")] = False,
    max_cost: Annotated[
        Optional[float], typer.Option(min=0, help="Spending cap for each hosted model's whole run, in USD.")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Match names in replies to photos without iNaturalist.")
    ] = False,
    github_comment: Annotated[
        bool, typer.Option("--github-comment", help="Post the report on the pull request, or update it there.")
    ] = False,
    comment_key: Annotated[
        Optional[str], _text("TEXT", "Gates with one key share a comment; by default the key is --dataset.")
    ] = None,
    species_threshold: Annotated[
        Optional[list[str]], _text("NAME=FLOAT", "One species' own threshold. May be repeated.")
    ] = None,
    relative: Annotated[
        bool, typer.Option("--relative", help="Thresholds are shares of the baseline's F1, not points.")
    ] = False,
    require_significance: Annotated[
        bool, typer.Option("--require-significance", help="Only a fall that is more than noise blocks.")
    ] = False,
    min_samples: Annotated[
        Optional[str], _text("INTEGER", "A species with fewer recordings does not block: 1, or 10 on a field set.")
    ] = None,
    min_accuracy: Annotated[Optional[str], _text("FLOAT", "A floor for overall accuracy.")] = None,
    max_size_mb: Annotated[Optional[float], typer.Option(help="Block weights that are larger.")] = None,
    max_slowdown: Annotated[
        Optional[float], typer.Option(help="Block a model that takes more times as long as the baseline for a window.")
    ] = None,
    synonyms: Annotated[
        Optional[str], _text("PATH", "Renames, splits and lumps; by default synonyms.csv beside the manifest.")
    ] = None,
    taxonomy: Annotated[Optional[str], _text("PATH", "The eBird taxonomy, or any table of codes and names.")] = None,
    task: Annotated[
        Optional[str], _text("TEXT", "naming, detection or animals; by default what the set and options ask for.")
    ] = None,
    per: Annotated[
        Optional[str], _text("TEXT", "Camera traps: judge each photo or each sequence; by default what was labelled.")
    ] = None,
    min_confidence: Annotated[
        Optional[str], _text("FLOAT|PATH", "Detection: the cut-off (0.25), or a table of one for each species.")
    ] = None,
    fit_cut_offs: Annotated[
        Optional[str], _text("PATH", "Detection: fit a cut-off for each species, and write that table.")
    ] = None,
    baseline_min_confidence: Annotated[
        Optional[str], _text("FLOAT|PATH", "The cut-off of a baseline that is weights or results; by default the same.")
    ] = None,
    species_list: Annotated[Optional[str], _text("PATH", "Detection: the classes that may be reported.")] = None,
    absent_is_silent: Annotated[
        bool, typer.Option("--absent-is-silent", help="A recording that result files leave out had no detections.")
    ] = False,
    slices: Annotated[
        Optional[list[str]],
        typer.Option("--slice", metavar="COLUMN", help="Break the results down by a manifest column. May be repeated."),
    ] = None,
    accept: Annotated[
        Optional[str], _text("REASON", "Accept this verdict's falls, for these weights and baseline.")
    ] = None,
    accepted: Annotated[
        Optional[str], _text("PATH", "The file of accepted falls; by default accepted.json beside the manifest.")
    ] = None,
) -> None:
    """Fails if any species' F1 is worse than the baseline's. Exits 0 if passed, 1 if regressed, 2 if it cannot tell."""
    with command():
        hash_ahead(Path(model))  # while the imports below keep one core busy
        from wildlife_assets.cli.gate_outputs import Outputs
        from wildlife_assets.evaluator import ModelEvaluator
        from wildlife_assets.gate.findings import EXIT_CODES

        outputs = Outputs(Path(model).name, threshold, output, json, comment_key or _key_of(dataset), github_comment)
        outputs.withdraw_earlier("The evaluation has not begun. Mend the command and run it again.")
        inputs = [model, baseline, save_baseline, synonyms, taxonomy, min_confidence, species_list, accepted]
        outputs.refuse_overwriting(dataset, [*inputs, baseline_min_confidence, fit_cut_offs, *(verifications or [])])
        # First of all, so that no earlier `passed` outlives an attempt that is killed.
        outputs.withdraw()
        try:
            _check(save_baseline, verifications or [], verify)
            rules = {"threshold": threshold, "min_samples": min_samples, "min_accuracy": min_accuracy}
            evaluator = ModelEvaluator(
                baseline=baseline,
                relative=relative,
                require_significance=require_significance,
                synonyms=synonyms,
                taxonomy=taxonomy,
                task=task or ("detection" if fit_cut_offs else None),
                per=per,
                min_confidence=min_confidence,
                species_list=species_list,
                absent_is_silent=absent_is_silent,
                slices=[name.strip() for given in slices or [] for name in given.split(",")],
                accepted=accepted,
                max_cost=max_cost,
                offline=offline,
                verifications=verifications,
                baseline_min_confidence=baseline_min_confidence,
                max_size_mb=max_size_mb,
                max_slowdown=max_slowdown,
                **{**rules, "thresholds": _by_species(species_threshold or [])},  # type: ignore[arg-type]
            )
            save_to = Path(save_baseline).expanduser() if save_baseline else None
            asked = outputs.occasion(context.meta["arguments"])
            with evaluator._evaluating(
                model, dataset, save_to, fresh=fresh, reason=accept, asked=asked, verify=verify, fit_to=fit_cut_offs
            ) as evaluated:
                outputs.write(evaluated.report, evaluated)
        except (Exception, KeyboardInterrupt) as error:
            outputs.fail(explain(error) if isinstance(error, Exception) else "It was interrupted.")
            raise
        outputs.announce(evaluated)
        raise typer.Exit(EXIT_CODES[evaluated.report.verdict])


def _check(save_baseline: Optional[str], verifications: list[str], verify: bool) -> None:
    from wildlife_assets.media import s3

    if s3.is_uri(save_baseline):
        raise WildlifeError("--save-baseline takes a local file. Save one, then copy it with `aws s3 cp`.")
    if any(map(s3.is_uri, verifications)):
        raise WildlifeError("--verifications takes a local file. Copy it here with `aws s3 cp`.")
    if verify and not verifications:
        raise WildlifeError("--verify needs a table for the answers. Add `--verifications verified.csv`.")


def _key_of(dataset: str) -> str:
    """Names a dataset for its comment. `golden`, `./golden/` and `golden/manifest.csv` are one set."""
    path = Path(dataset)
    return (path.parent if path.name.lower().startswith("manifest.") else path).as_posix()


def _by_species(options: list[str]) -> dict[str, str]:
    thresholds: dict[str, str] = {}
    for option in options:
        name, _, value = option.rpartition("=")
        if not name.strip() or thresholds.setdefault(name.strip(), value) != value:
            raise WildlifeError(f"--species-threshold is {option!r}. Give each species once, like 'Blue Jay=0.1'.")
    return thresholds
