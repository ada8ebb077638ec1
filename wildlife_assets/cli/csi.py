"""Declares `csi`, Wildlife CSI's command, and its options. JSON goes to standard output."""

import gc
import json
from pathlib import Path
from types import ModuleType
from typing import Annotated, Optional

import typer

from wildlife_assets.cli.console import command, new_app, say
from wildlife_assets.config.defaults import DEFAULT_WORKERS
from wildlife_assets.csi.paths import EXTRACTOR, IMAGE_CACHE, REGISTRY, RUNS, TASKS

app = new_app("The Wildlife CSI benchmark: can a vision model tell which animal left a trace?")

RegistryOption = Annotated[
    Path, typer.Option(help="The folder of model YAMLs; the bundled ones if the default is absent.")
]
ExtractorOption = Annotated[Optional[Path], typer.Option(help=f"The extractor's YAML; by default {EXTRACTOR}.")]
TasksOption = Annotated[Path, typer.Option(help="The suite's tasks file; the official one is downloaded.")]
ImagesOption = Annotated[Optional[Path], typer.Option(help="A folder of <sha256>.jpg files, in place of S3.")]
WorkersOption = Annotated[int, typer.Option(min=1, help="Calls in flight.")]
CapOption = Annotated[Optional[float], typer.Option(min=0, help="Spending cap for a model's whole run, in USD.")]
RetryOption = Annotated[bool, typer.Option("--retry-failed", help="Ask failed calls again.")]
GradingOption = Annotated[str, typer.Option(help="published, or improved, which is not comparable.")]


def _work() -> ModuleType:
    """Imports the commands' work only when one runs, so that --help is quick."""
    from wildlife_assets.cli import csi_commands
    from wildlife_assets.config.environment import load_env

    gc.freeze()  # so that collections do not walk the imported modules
    load_env(Path.cwd())
    return csi_commands


def _print(value: object) -> None:
    say(json.dumps(value, sort_keys=True, indent=2))


@app.command()
def models(registry: RegistryOption = REGISTRY) -> None:
    """List the hosted models that take images, and whether each has its key. Prints no key and no URL."""
    with command():
        _print(_work().models(registry))


@app.command()
def validate(
    tasks: TasksOption = TASKS,
    images: ImagesOption = None,
    cache_dir: Annotated[Path, typer.Option(help="Where downloaded photos are kept.")] = IMAGE_CACHE,
) -> None:
    """Check the suite's hashes, and fetch and verify every photo."""
    with command():
        _print(_work().validate(tasks, images, cache_dir))


@app.command()
def run(
    tasks: Path,
    out: Annotated[Path, typer.Argument(help="The predictions.jsonl to write or resume.")],
    model: str = "gpt-6-sol",
    images: ImagesOption = None,
    max_cost: CapOption = None,
    max_workers: WorkersOption = DEFAULT_WORKERS,
    registry: RegistryOption = REGISTRY,
    retry_failed: RetryOption = False,
) -> None:
    """Ask one model every task that it has not answered yet."""
    with command():
        options = {"max_cost": max_cost, "max_workers": max_workers, "retry_failed": retry_failed}
        _print(_work().run(tasks, out, model, images, registry, options))


@app.command()
def score(
    tasks: Path,
    predictions: Path,
    offline: Annotated[bool, typer.Option("--offline", help="Use only the run's caches: no keys, no network.")] = False,
    extractor_config: ExtractorOption = None,
    grading: GradingOption = "published",
) -> None:
    """Grade a run, and write score/ beside its predictions."""
    with command():
        _print(_work().score(tasks, predictions, offline, extractor_config, grading))


@app.command()
def benchmark(
    models: Annotated[str, typer.Option(help="Ids with commas between, or all: every hosted model that takes images.")],
    tasks: TasksOption = TASKS,
    out: Annotated[Path, typer.Option(help="Each model gets a folder in it.")] = RUNS,
    max_cost_per_model: CapOption = None,
    max_workers: WorkersOption = DEFAULT_WORKERS,
    registry: RegistryOption = REGISTRY,
    extractor_config: ExtractorOption = None,
    retry_failed: RetryOption = False,
    grading: GradingOption = "published",
) -> None:
    """Check every credential, then run the models in turn and score those that finish."""
    with command():
        options = {"max_cost": max_cost_per_model, "max_workers": max_workers, "retry_failed": retry_failed}
        _print(_work().benchmark(models, tasks, out, registry, extractor_config, grading, options))


@app.command()
def confusion(
    dirs: Annotated[list[Path], typer.Argument(help="Score folders, or the run folders that hold them.")],
) -> None:
    """Rewrite confusion_matrix.json from each folder's scores and summary."""
    with command():
        _print(_work().confusion(dirs))
