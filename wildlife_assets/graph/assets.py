"""The seven assets that are partitioned by `<suite>/<model>`. Each calls its step of `stages.partition`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import dagster as dg
from pydantic import Field

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.graph import checks
from wildlife_assets.graph.resources import WorkspaceResource
from wildlife_assets.reports.text import escape, table
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stats.gate import EXIT_CODES
from wildlife_assets.warehouse.expectations import shape_problems

GROUP = "evaluation"
Context = dg.AssetExecutionContext
Result = dg.MaterializeResult[None]
Events = Iterator[Result | dg.AssetCheckResult]


class PredictionsConfig(dg.Config):
    """The options of `wildlife run`."""

    fresh: bool = Field(default=False, description="Start a new run, which asks every task again. The old one is kept.")
    retry_failed: bool = Field(default=False, description="Ask failed calls again.")
    max_cost: float | None = Field(
        default=None, description="Spending cap for the model's whole run, in USD. By default the suite's."
    )
    max_workers: int | None = Field(
        default=None, description="Calls in flight to a hosted model. By default the suite's."
    )

    def options(self) -> RunOptions:
        """Checked here and not by the fields, so that a fault is the verdict's reason and not a stack trace."""
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise WildlifeError(f"max_cost is {self.max_cost}. Give an amount in USD of 0 or more.")
        if self.max_workers is not None and self.max_workers < 1:
            raise WildlifeError(f"max_workers is {self.max_workers}. Give 1 or more.")
        return RunOptions(**self.model_dump())


def _result(version: str, **metadata: Any) -> Result:
    return dg.MaterializeResult(
        data_version=dg.DataVersion(version),
        metadata={key: value for key, value in metadata.items() if value is not None},
    )


def _task_manifest(context: Context, workspace: WorkspaceResource) -> Events:
    """The suite's frozen tasks: which media, which prompt, which truth. Its data version is the tasks hash."""
    with workspace.step(context) as partition:
        try:
            rows, tasks = partition.task_manifest(), partition.trial.tasks
        except WildlifeError as error:
            yield checks.failed(checks.TASKS_HASH, error)
            raise
        if problems := shape_problems(rows, partition.workspace.cache / "shapes"):
            message = listing("The task table is malformed. Mend the dataset:", problems)
            yield checks.failed(checks.TASKS_SHAPE, message)
            raise WildlifeError(message)
    facts = {"classes": len(tasks.labels), "chance": tasks.chance, "labels_from": tasks.label_source}
    yield _result(
        tasks.tasks_hash, tasks=len(rows), tasks_hash=tasks.tasks_hash, left_out=dict(tasks.left_out) or None, **facts
    )
    yield checks.passed(checks.TASKS_HASH, tasks.tasks_hash)
    yield checks.passed(checks.TASKS_SHAPE, f"{len(rows):,} well-formed tasks")


def _cached_media(context: Context, workspace: WorkspaceResource) -> Events:
    """Every recording or photo, fetched if it is remote and verified by SHA-256 before any call is paid for."""
    with workspace.step(context) as partition:
        try:
            files = partition.cached_media() or []
        except WildlifeError as error:
            yield checks.failed(checks.MEDIA_HASHES, error)
            raise
    megabytes = round(sum(file["bytes"] for file in files) / 1e6, 1)
    yield _result(sha256_json(sorted(file["sha256"] for file in files)), files=len(files), megabytes=megabytes)
    yield checks.passed(
        checks.MEDIA_HASHES, f"{len(files):,} files verified" if files else "A recorded run needs no media."
    )


def _predictions(context: Context, workspace: WorkspaceResource, config: PredictionsConfig) -> Result:
    """The model's reply to each task, journalled as it arrives. A rerun asks only what is still missing."""
    with workspace.step(context) as partition:
        progress, run = partition.predictions(config.options())
        replies = run.replies(partition.trial.tasks)
    statuses = dict(Counter(prediction.status for prediction in replies.by_task.values()))
    return _result(replies.sha256, **asdict(progress), statuses=statuses, run_folder=dg.MetadataValue.path(run.folder))


def _resolutions(context: Context, workspace: WorkspaceResource) -> Result:
    """What each reply names: an option, or a taxon by the suite's labels, eBird or iNaturalist."""
    with workspace.step(context) as partition:
        scores = partition.resolutions()
    counts = {key: scores.summary[key] for key in ("answered", "invalid", "extractor_cost_usd")}
    return _result(partition.version(scores.run, "resolutions"), **counts, extractor_calls=len(scores.extractions))


def _scores(context: Context, workspace: WorkspaceResource) -> Result:
    """Each answer graded against the truth, with precision, recall and F1 per species. Failed calls count as misses."""
    with workspace.step(context) as partition:
        scores = partition.scores()
    shown = ("accuracy", "accuracy_low", "accuracy_high", "chance", "macro_f1", "genus_accuracy", "family_accuracy")
    more = ("tasks", "correct", "failed_calls", "cost_usd", "extractor_cost_usd", "latency_p50_s", "notes")
    return _result(partition.version(scores.run, "scores"), **{key: scores.summary[key] for key in shown + more})


def _confusion_matrices(context: Context, workspace: WorkspaceResource) -> Result:
    """How often each true species was given each answer."""
    with workspace.step(context) as partition:
        cells, scores = partition.confusion_matrices()
    mistakes = sorted((cell for cell in cells if cell["actual"] != cell["predicted"]), key=lambda cell: -cell["count"])
    commonest = table(
        ["Truth", "Answer", "Count"], ([escape(value) for value in cell.values()] for cell in mistakes[:15])
    )
    version = partition.version(scores.run, "confusion_matrices")
    return _result(version, cells=len(cells), commonest_mistakes=dg.MetadataValue.md(commonest))


def _regression_verdicts(context: Context, workspace: WorkspaceResource) -> Events:
    """passed, regressed, incomplete or ungated, against the suite's baseline. The report is written in every case."""
    with workspace.step(context) as partition:
        verdict = partition.regression_verdicts()
    report = partition.judged["report"]
    where = dg.MetadataValue.path(partition.report_path)
    yield _result(
        sha256_json(report),
        verdict=verdict.outcome,
        reason=verdict.reason,
        run_id=partition.judged["run_id"],
        report=dg.MetadataValue.md(report),
        report_path=where,
    )
    if EXIT_CODES[verdict.outcome]:
        context.log.error(f"{partition.key}: {verdict.outcome}. {verdict.reason} Report: {partition.report_path}")
    yield (checks.failed if EXIT_CODES[verdict.outcome] else checks.passed)(
        checks.F1_GATE, f"{verdict.outcome}: {verdict.reason}"
    )


_CHAIN: tuple[Callable[..., Any], ...] = (
    _task_manifest,
    _cached_media,
    _predictions,
    _resolutions,
    _scores,
    _confusion_matrices,
    _regression_verdicts,
)
STEPS = tuple(compute.__name__.lstrip("_") for compute in _CHAIN)


def evaluation_assets(partitions: dg.StaticPartitionsDefinition) -> list[dg.AssetsDefinition]:
    """The partitions come from the workspace's configs, so the assets are made when it is known."""
    assets: list[dg.AssetsDefinition] = []
    for name, compute in zip(STEPS, _CHAIN):
        declare = dg.asset(
            name=name,
            deps=assets[-1:],
            partitions_def=partitions,
            check_specs=checks.specs(name, partitions),
            group_name=GROUP,
            kinds={"duckdb"},
        )
        assets.append(declare(compute))
    return assets
