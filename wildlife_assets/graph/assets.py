"""The assets that are partitioned by `<suite>/<model>`. Each calls one step of `Partition`."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any, Callable

import dagster as dg
from pydantic import Field

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.graph import checks
from wildlife_assets.graph.compat.storage import forget_result_outside_a_run
from wildlife_assets.graph.failures import expect_failure
from wildlife_assets.graph.metadata import INPUTS, PARENTS, STEPS, code_version, of_stage, of_verdict, present
from wildlife_assets.graph.resources import WorkspaceResource
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.verdicts import VERDICT
from wildlife_assets.warehouse.expectations import shape_problems
from wildlife_assets.warehouse.marts import refresh
from wildlife_assets.warehouse.store import columns_of

Context = dg.AssetExecutionContext
Result = dg.MaterializeResult[None]
Checked = Iterator[Result | dg.AssetCheckResult | dg.Output[None]]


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
        """Checks the options. The fields do not, so that a fault is a plain message and not a stack trace."""
        return RunOptions(**self.model_dump()).checked()


def _result(version: str, metadata: Row, **more: Any) -> Result:
    return dg.MaterializeResult(data_version=dg.DataVersion(version), metadata=present({**metadata, **more}))


def _task_manifest(context: Context, workspace: WorkspaceResource) -> Checked:
    """The suite's frozen tasks: which media, which prompt, which truth. Its data version is the tasks hash."""
    with workspace.step(context) as partition:
        try:
            rows, tasks = partition.task_manifest(), partition.evaluation.tasks
        except WildlifeError as error:
            yield checks.failed(checks.TASKS_HASH, error)
            raise
        if problems := shape_problems(rows, partition.workspace.cache / "shapes"):
            message = listing("The task table is malformed. Mend the dataset:", problems)
            yield checks.failed(checks.TASKS_SHAPE, message, failed_expectations=len(problems))
            raise WildlifeError(message)
    facts = {"classes": len(tasks.labels), "chance": tasks.chance, "labels_from": tasks.label_source}
    yield _result(
        tasks.tasks_hash, facts, tasks=len(rows), tasks_hash=tasks.tasks_hash, left_out=dict(tasks.left_out) or None
    )
    pinned = partition.evaluation.suite.dataset.tasks_hash is not None
    yield checks.passed(checks.TASKS_HASH, tasks.tasks_hash, tasks_hash=tasks.tasks_hash, pinned=pinned)
    yield checks.passed(checks.TASKS_SHAPE, f"{len(rows):,} well-formed tasks", tasks=len(rows))


def _cached_media(context: Context, workspace: WorkspaceResource) -> Checked:
    """Every recording or photo, fetched if it is remote and verified by SHA-256 before any call is paid for."""
    with workspace.step(context) as partition:
        try:
            files = partition.cached_media() or []
        except WildlifeError as error:
            yield checks.failed(checks.MEDIA_HASHES, error)
            raise
    facts = {"files": len(files), "megabytes": round(sum(file["bytes"] for file in files) / 1e6, 1)}
    yield _result(sha256_json(sorted(file["sha256"] for file in files)), facts)
    verified = f"{len(files):,} files verified" if files else "A recorded run needs no media."
    yield checks.passed(checks.MEDIA_HASHES, verified, **facts)


def _predictions(context: Context, workspace: WorkspaceResource, config: PredictionsConfig) -> Result:
    """The model's reply to each task, journalled as it arrives. A rerun asks only what is still missing."""
    with workspace.step(context) as partition:
        progress, _ = partition.predictions(config.options(), on_withdrawal=partial(refresh, partition.workspace))
    return _result(*of_stage(partition, "predictions"), **asdict(progress))


def _resolutions(context: Context, workspace: WorkspaceResource) -> Result:
    """What each stored reply names: an option, or a taxon by the suite's labels, eBird or iNaturalist."""
    with workspace.step(context) as partition:
        partition.resolutions()
    return _result(*of_stage(partition, "resolutions"))


def _scores(context: Context, workspace: WorkspaceResource) -> Result:
    """Each answer graded against the truth, with precision, recall and F1 per species. Failed calls count as misses."""
    with workspace.step(context) as partition:
        partition.scores()
    return _result(*of_stage(partition, "scores"))


def _confusion_matrices(context: Context, workspace: WorkspaceResource) -> Result:
    """How often each true species was given each answer."""
    with workspace.step(context) as partition:
        partition.confusion_matrices()
    return _result(*of_stage(partition, "confusion_matrices"))


def _regression_verdicts(context: Context, workspace: WorkspaceResource) -> Checked:
    """passed, regressed, incomplete or ungated, against the suite's baseline. The report is written in every case."""
    with workspace.step(context) as partition:
        verdict = partition.regression_verdicts()
    yield _result(*of_verdict(partition, partition.judged))
    if EXIT_CODES[verdict.outcome]:
        expect_failure()
    forget_result_outside_a_run(context.instance, VERDICT, checks.F1_GATE, partition.key)
    if result := checks.f1_gate(partition.judged):
        yield dg.AssetCheckResult(**result)
    else:  # An output with no result shows the check as skipped. A warning would be red, and a pass untrue.
        yield dg.Output(None, output_name=f"{VERDICT}_{checks.F1_GATE}")


_COMPUTE: tuple[Callable[..., Any], ...] = (
    _task_manifest,
    _cached_media,
    _predictions,
    _resolutions,
    _scores,
    _confusion_matrices,
    _regression_verdicts,
)


def model_inputs(partitions: dg.StaticPartitionsDefinition) -> dg.AssetSpec:
    description = "The weights, dataset, configs, reviews and baseline. When one changes, the verdict is out of date."
    return dg.AssetSpec(INPUTS, description=description, partitions_def=partitions, group_name="evaluation")


def evaluation_assets(partitions: dg.StaticPartitionsDefinition) -> list[dg.AssetsDefinition]:
    """Makes the seven assets. Their partitions come from the workspace's configs, so that must be known first."""
    return [
        dg.asset(
            name=name,
            deps=PARENTS[name],
            partitions_def=partitions,
            check_specs=checks.specs(name, partitions),
            group_name="evaluation",
            kinds={"duckdb"},
            code_version=code_version(),
            metadata=schema_of(name),
        )(compute)
        for name, compute in zip(STEPS, _COMPUTE)
    ]


def schema_of(table: str) -> Row:
    columns = [dg.TableColumn(name, kind) for name, kind in columns_of(table)]
    return {"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": table}
