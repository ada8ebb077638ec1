"""`csi`: Wildlife CSI's commands, over the stages that the assets use. JSON goes to standard output."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Optional, cast
from urllib.parse import urlsplit

import typer

from wildlife_assets.answers.extractor import Extractor
from wildlife_assets.cli.console import command, new_app
from wildlife_assets.core import upstream
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row, json_text
from wildlife_assets.core.model_config import HostedConfig, env, load_hosted_config, load_model_config
from wildlife_assets.core.records import TaskSet
from wildlife_assets.core.suite_config import DEFAULT_WORKERS, Grading
from wildlife_assets.core.workspace import BUNDLED, Registry, load_env
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.bedrock import SHARED_TOKEN
from wildlife_assets.models.chat import ChatModel
from wildlife_assets.models.hosted import Hosted
from wildlife_assets.models.recorded import find_predictions
from wildlife_assets.stages.confusion_file import write_confusion
from wildlife_assets.stages.predict import Progress, RunOptions, predict
from wildlife_assets.stages.resolve import Scoring
from wildlife_assets.stages.run import Run
from wildlife_assets.stages.score import score as score_run
from wildlife_assets.stages.score_files import write_score_files
from wildlife_assets.suites import wildlife_csi

app = new_app("The Wildlife CSI benchmark: can a vision model tell which animal left a trace?")

SUITE = Path(upstream.SUITE_FOLDER)
TASKS = SUITE / "tasks.jsonl"
REGISTRY = Path("configs/models")
EXTRACTOR = Path("configs/extractors/answer.yaml")
IMAGE_CACHE = Path("data/work/csi-s3-cache")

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


@app.callback()
def _load_dot_env() -> None:
    with command():
        load_env(Path.cwd())


def _print(value: object) -> None:
    print(json_text(value), end="")


def _or_bundled(path: Path, default: Path) -> Path:
    return BUNDLED / path if path == default and not path.exists() else path


def _registry(folder: Path) -> Registry:
    registry = Registry("model", [_or_bundled(folder, REGISTRY)])
    if not registry.ids:
        raise WildlifeError(f"{folder} holds no model YAMLs. Give the right folder with --registry.")
    return registry


def _takes_images(registry: Registry, id: str) -> bool:
    config = load_model_config(registry.path(id))
    return isinstance(config, HostedConfig) and "image" in config.inputs


def _tasks(path: Path, images: Optional[Path] = None) -> TaskSet:
    if path != TASKS or path.exists():
        return wildlife_csi.read(path, images)
    tasks = wildlife_csi.read(wildlife_csi.official_tasks(Path()), images)
    if tasks.tasks_hash != upstream.OFFICIAL_TASKS_HASH:
        for name in wildlife_csi.FILES:
            (SUITE / name).unlink()
        raise WildlifeError("The download is not the official suite, and was dropped. Check WILDLIFE_CSI_REPO.")
    return tasks


def _extractor(path: Optional[Path]) -> Extractor:
    return Extractor(load_hosted_config(_or_bundled(path or EXTRACTOR, EXTRACTOR)))


def _scoring(tasks: Path, extractor: Extractor, grading: str, online: bool, workers: int = DEFAULT_WORKERS) -> Scoring:
    if grading not in ("published", "improved"):
        raise WildlifeError(f"There is no grading {grading}. Use published or improved.")
    cache = (tasks if tasks.is_dir() else tasks.parent) / "runs/taxon-cache.sqlite3"
    return Scoring(cache, cast(Grading, grading), extractor, look_up=online, extract=online, workers=workers)


def _predict(run: Run, tasks: TaskSet, config: HostedConfig, options: RunOptions) -> Progress:
    media = MediaStore(IMAGE_CACHE)
    return predict(run, tasks, ChatModel(config, tasks, media), options, lambda: media.prepare(tasks))


def _score(run: Run, tasks: TaskSet, scoring: Scoring) -> Row:
    with run.locked():
        if scoring.extract and scoring.extractor:
            scoring = replace(scoring, extractor=scoring.extractor.continue_as(Extractor.stored_in(run.folder)))
        return write_score_files(score_run(run, tasks, scoring))


@app.command()
def models(registry: RegistryOption = REGISTRY) -> None:
    """List the hosted models that take images, and whether each has its key. Prints no key and no URL."""
    with command():
        found = _registry(registry)
        paths = {id: found.path(id) for id in found.ids}
        listed = []
        for id, path in paths.items():
            try:
                listed += [_described(load_hosted_config(path).resolved())] if _takes_images(found, id) else []
            except WildlifeError as error:
                listed.append({"id": id, "error": str(error), "has_key": False, "base_host": None})
        _print(listed)


def _described(config: HostedConfig) -> Row:
    hosted, is_bedrock = Hosted(config), config.adapter == "bedrock-converse"
    keys = [config.api_key_env, *([SHARED_TOKEN, "AWS_ACCESS_KEY_ID", "AWS_PROFILE"] if is_bedrock else [])]
    host = None if is_bedrock else urlsplit(hosted.wire.endpoint).hostname
    known = {"id": config.id, "has_key": any(map(env, keys)), "base_host": host}
    if not config.model or not (is_bedrock or host):
        lacking = (config.base_url_env or "base_url") if config.model else (config.model_env or "model")
        return {**known, "error": f"{lacking} is not set"}
    defaults = {"display_name": config.display_name or config.id, "price_cached_1k_tokens": config.cached_price}
    return {**config.model_dump(exclude={"base_url"}), **defaults, **known}


@app.command()
def validate(
    tasks: TasksOption = TASKS,
    images: ImagesOption = None,
    cache_dir: Annotated[Path, typer.Option(help="Where downloaded photos are kept.")] = IMAGE_CACHE,
) -> None:
    """Check the suite's hashes, and fetch and verify every photo."""
    with command():
        suite = _tasks(tasks, images)
        MediaStore(cache_dir).prepare(suite)
        _print({**(suite.manifest or {}), "validated": len(suite.tasks)})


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
        if out.suffix == ".gz":
            raise WildlifeError(f"Replies cannot be added to {out}. Unpack it, and give the .jsonl file.")
        config = load_hosted_config(_registry(registry).path(model))
        target = Run(out / "predictions.jsonl" if out.is_dir() or not (out.suffix or out.exists()) else out)
        _print(asdict(_predict(target, _tasks(tasks, images), config, RunOptions(max_cost, max_workers, retry_failed))))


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
        target = Run(find_predictions(predictions))
        own = Extractor.stored_in(target.folder) if offline and not extractor_config else None
        extractor = own or _extractor(extractor_config)
        _print(_score(target, _tasks(tasks), _scoring(tasks, extractor, grading, not offline)))


@app.command()
def benchmark(
    models: Annotated[str, typer.Option(help="Ids with commas between, or all: every hosted model that takes images.")],
    tasks: TasksOption = TASKS,
    out: Annotated[Path, typer.Option(help="Each model gets a folder in it.")] = SUITE / "runs",
    max_cost_per_model: CapOption = None,
    max_workers: WorkersOption = DEFAULT_WORKERS,
    registry: RegistryOption = REGISTRY,
    extractor_config: ExtractorOption = None,
    retry_failed: RetryOption = False,
    grading: GradingOption = "published",
) -> None:
    """Check every credential, then run the models in turn and score those that finish."""
    with command():
        found, extractor = _registry(registry), _extractor(extractor_config)
        named = [id.strip() for id in models.split(",") if id.strip()]
        ids = [id for id in found.ids if _takes_images(found, id)] if named == ["all"] else list(dict.fromkeys(named))
        if not ids:
            raise WildlifeError("--models names no model. `csi models` lists them.")
        configs = [load_hosted_config(found.path(id)) for id in ids]
        scoring = _scoring(tasks, extractor, grading, True, max_workers)
        _check_credentials([*map(Hosted, configs), extractor.hosted])
        suite, results = _tasks(tasks), {}
        for config in configs:
            target = Run(out / config.id / "predictions.jsonl")
            progress = _predict(target, suite, config, RunOptions(max_cost_per_model, max_workers, retry_failed))
            whole = len(target.replies(suite).by_task) == progress.total
            outcome: Row = {"score": _score(target, suite, scoring)} if whole else {"score": None, "incomplete": True}
            results[config.id] = {"run": asdict(progress), "predictions": str(target.path), **outcome}
        _print({"suite": wildlife_csi.SUITE, "tasks_hash": suite.tasks_hash, "models": results})


def _check_credentials(providers: list[Hosted]) -> None:
    problems = []
    for provider in providers:
        try:
            provider.check()
        except WildlifeError as error:
            problems.append(str(error))
    if problems:
        raise WildlifeError(listing("No call was made, because settings are missing:", problems))


@app.command()
def confusion(
    dirs: Annotated[list[Path], typer.Argument(help="Score folders, or the run folders that hold them.")],
) -> None:
    """Rewrite confusion_matrix.json from each folder's scores and summary."""
    with command():
        _print([str(write_confusion(folder / "score" if (folder / "score").is_dir() else folder)) for folder in dirs])
