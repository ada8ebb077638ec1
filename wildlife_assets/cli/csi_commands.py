"""Does the work of each `csi` command, with the assets' own stages. Each returns the JSON to print."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from wildlife_assets.config.defaults import DEFAULT_WORKERS
from wildlife_assets.config.environment import env
from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.model import load_hosted_config, load_model_config
from wildlife_assets.config.suite import Rules
from wildlife_assets.config.workspace import BUNDLED, Registry
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row, read_json
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.csi import suite as wildlife_csi
from wildlife_assets.csi import upstream
from wildlife_assets.csi.extractor import Extractor
from wildlife_assets.csi.paths import EXTRACTOR, IMAGE_CACHE, REGISTRY, RUNS, TASKS
from wildlife_assets.csi.resolver import Scoring, score_folder
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.external.recorded import find_predictions
from wildlife_assets.models.hosted.bedrock import SHARED_TOKEN
from wildlife_assets.models.hosted.calls import Hosted
from wildlife_assets.models.hosted.chat import ChatModel
from wildlife_assets.runs.bill import in_words
from wildlife_assets.runs.run import Run
from wildlife_assets.stages.predict import Progress, RunOptions, predict, stopped_at_cap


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


def _tasks(path: Path, images: Path | None = None) -> TaskSet:
    if path != TASKS or path.exists():
        return wildlife_csi.read(path, images)
    return wildlife_csi.read_official(Path(), images, upstream.OFFICIAL_TASKS_HASH)


def _extractor(path: Path | None) -> Extractor:
    return Extractor(load_hosted_config(_or_bundled(path or EXTRACTOR, EXTRACTOR)))


def _scoring(tasks: Path, extractor: Extractor, grading: str, workers: int = DEFAULT_WORKERS) -> Scoring:
    if grading not in ("published", "improved"):
        raise WildlifeError(f"There is no grading {grading}. Use published or improved.")
    cache = (tasks if tasks.is_dir() else tasks.parent) / "runs/taxon-cache.sqlite3"
    return Scoring(cache, cast(Rules, grading), extractor, workers)


def _predict(run: Run, tasks: TaskSet, config: HostedConfig, options: RunOptions) -> Progress:
    make_untracked(IMAGE_CACHE)
    media = MediaStore(IMAGE_CACHE)
    progress = predict(run, tasks, ChatModel(config, tasks, media), options, lambda: media.prepare(tasks))
    if progress.stopped_at_max_cost:
        log.warning("%s", stopped_at_cap(run, tasks, config.id))
    elif caveats := in_words(run.bill(run.replies(tasks)).caveats()):
        log.warning("%s: %s", config.id, caveats)
    return progress


def _score(run: Run, tasks: TaskSet, scoring: Scoring, online: bool) -> Row:
    from wildlife_assets.csi.grading import CsiNaming  # with NumPy, which asking a model does not need

    with run.locked():
        if not (replies := run.replies(tasks)).by_task:
            raise WildlifeError(f"{run.path} holds no predictions. Run the model first.")
        if online and scoring.extractor:
            scoring = replace(scoring, extractor=scoring.extractor.continue_as(Extractor.stored_in(run.folder)))
        grading = CsiNaming(tasks, run, scoring)
        grading.score(replies, grading.resolve(replies, online))
        return read_json(score_folder(run, scoring.grading) / "summary.json")


def models(registry: Path) -> list[Row]:
    found = _registry(registry)
    paths = {id: found.path(id) for id in found.ids}
    listed = []
    for id, path in paths.items():
        try:
            listed += [_described(load_hosted_config(path).resolved())] if _takes_images(found, id) else []
        except WildlifeError as error:
            listed.append({"id": id, "error": str(error), "has_key": False, "base_host": None})
    return listed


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


def validate(tasks: Path, images: Path | None, cache_dir: Path) -> Row:
    suite = _tasks(tasks, images)
    make_untracked(cache_dir)
    MediaStore(cache_dir).prepare(suite)
    return {**suite.description, "validated": len(suite.tasks)}


def run(tasks: Path, out: Path, model: str, images: Path | None, registry: Path, options: Row) -> Row:
    if out.suffix == ".gz":
        raise WildlifeError(f"Replies cannot be added to {out}. Unpack it, and give the .jsonl file.")
    config = load_hosted_config(_registry(registry).path(model))
    target = Run(out / "predictions.jsonl" if out.is_dir() or not (out.suffix or out.exists()) else out)
    return asdict(_predict(target, _tasks(tasks, images), config, RunOptions(**options)))


def score(tasks: Path, predictions: Path, offline: bool, extractor_config: Path | None, grading: str) -> Row:
    target = Run(find_predictions(predictions))
    own = Extractor.stored_in(target.folder) if offline and not extractor_config else None
    return _score(target, _tasks(tasks), _scoring(tasks, own or _extractor(extractor_config), grading), not offline)


def benchmark(
    models: str, tasks: Path, out: Path, registry: Path, extractor_config: Path | None, grading: str, options: Row
) -> Row:
    found, extractor = _registry(registry), _extractor(extractor_config)
    configs = [load_hosted_config(found.path(id)) for id in _chosen(models, found)]
    scoring = _scoring(tasks, extractor, grading, options["max_workers"])
    _check_credentials([*map(Hosted, configs), extractor.hosted])
    suite, results = _tasks(tasks), {}
    if out == RUNS:
        make_untracked(out)
    for config in configs:
        target = Run(out / config.id / "predictions.jsonl")
        progress = _predict(target, suite, config, RunOptions(**options))
        whole = len(target.replies(suite).by_task) == progress.total
        outcome: Row = {"score": _score(target, suite, scoring, True)} if whole else {"score": None, "incomplete": True}
        results[config.id] = {"run": asdict(progress), "predictions": str(target.path), **outcome}
    return {"suite": wildlife_csi.SUITE, "tasks_hash": suite.tasks_hash, "models": results}


def _chosen(models: str, found: Registry) -> list[str]:
    named = [id.strip() for id in models.split(",") if id.strip()]
    ids = [id for id in found.ids if _takes_images(found, id)] if named == ["all"] else list(dict.fromkeys(named))
    if not ids:
        raise WildlifeError("--models names no model. `csi models` lists them.")
    return ids


def _check_credentials(providers: list[Hosted]) -> None:
    problems = []
    for provider in providers:
        try:
            provider.check()
        except WildlifeError as error:
            problems.append(str(error))
    if problems:
        raise WildlifeError(listing("No call was made, because settings are missing:", problems))


def confusion(dirs: list[Path]) -> list[str]:
    from wildlife_assets.csi.confusion_file import write_confusion

    return [str(write_confusion(folder / "score" if (folder / "score").is_dir() else folder)) for folder in dirs]
