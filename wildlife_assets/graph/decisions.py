"""The jobs `accept` and `promote`, which do for one partition what the commands of those names do."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from pydantic import Field

from wildlife_assets.graph.failures import plain_failure
from wildlife_assets.graph.resources import WorkspaceResource, readable
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stages.verdicts import lets_through


class AcceptConfig(dg.Config):
    reason: str = Field(description="Why these falls are acceptable. It is recorded with them.")


@dg.op
def accept(context: dg.OpExecutionContext, workspace: WorkspaceResource, config: AcceptConfig) -> None:
    """Accepts the falls that block a model, for these weights, settings and baseline only."""
    if not config.reason.strip():
        raise plain_failure("Nothing was accepted. Open this run in the launchpad, and fill in `reason`.")
    with _chosen(context, workspace) as partition:
        path = partition.accept(config.reason)
    context.log.info(f"Recorded the falls in {path}. Commit that file.")
    if not lets_through(partition.judged):
        raise plain_failure(f"{partition.key} is still {partition.judged['verdict']}. {partition.judged['cause']}")
    context.add_output_metadata({"file_to_commit": dg.MetadataValue.path(path)})


@dg.op
def promote(context: dg.OpExecutionContext, workspace: WorkspaceResource) -> None:
    """Saves a model's complete run as the suite's baseline."""
    with _chosen(context, workspace) as partition:
        path = partition.promote()
    if path is None:
        config = partition.workspace.suites.path(partition.suite_id)
        raise plain_failure(
            f"Nothing was saved, because the baseline is a model id. In {config}, set `baseline: {partition.model_id}`."
        )
    context.log.info(f"Saved {partition.key} as the baseline in {path}. Commit that file.")
    context.add_output_metadata({"file_to_commit": dg.MetadataValue.path(path)})


@contextmanager
def _chosen(context: dg.OpExecutionContext, workspace: WorkspaceResource) -> Iterator[Partition]:
    if not context.has_partition_key:
        raise plain_failure("No model was chosen. Open this run in the launchpad, and select a partition.")
    with readable(context):
        yield workspace.partition(context.partition_key)


def decision_jobs(partitions: dg.StaticPartitionsDefinition) -> list[dg.JobDefinition]:
    """Makes a job of each op. They run no paid model, so they need no Celery worker."""
    return [
        dg.GraphDefinition(f"{op.name}_one_model", node_defs=[op]).to_job(
            op.name, op.description, partitions_def=partitions, executor_def=dg.in_process_executor
        )
        for op in (accept, promote)
    ]
