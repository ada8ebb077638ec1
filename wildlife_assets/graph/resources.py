"""The workspace as a Dagster resource, and what surrounds every step's work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Self

import dagster as dg
from dagster_aws.s3 import S3Resource
from pydantic import PrivateAttr

from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.progress import log
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.graph.liveness import alive
from wildlife_assets.graph.outcome import attempt, conclude
from wildlife_assets.stages.partition import Partition
from wildlife_assets.warehouse import store
from wildlife_assets.warehouse.marts import refresh


class WorkspaceResource(dg.ConfigurableResource["WorkspaceResource"]):
    """The folder that holds .env, configs/ and data/."""

    root: str
    s3: dg.ResourceDependency[S3Resource]
    _partitions: dict[str, Partition] = PrivateAttr(default_factory=dict)
    """The steps before the verdict share their configs and tasks, if they are in one process."""

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        self._partitions = {}
        with alive(self.open(), context.run.run_id) if context.run else nullcontext():
            yield self

    def open(self) -> Workspace:
        return Workspace.open(Path(self.root))

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Partition]:
        """The warehouse and the report show `incomplete` while a run works, and its rows once it ends or fails."""
        if context.run.is_finished:
            raise dg.Failure("The run had ended before a worker took this step.", allow_retries=False)
        key, judges = context.partition_key, context.op_def.name == "regression_verdicts"
        first = key not in self._partitions
        # The verdict is on the files as they are now, so that weights that were replaced meanwhile do not pass.
        if first or judges:
            self._partitions[key] = Partition(self.open(), key, self.s3.get_client)
        partition = self._partitions[key]
        with readable(context), attempt(partition):
            if first:
                refresh(partition.workspace)
            yield partition
            if judges:
                conclude(partition)
            elif not _next_step_follows(context):
                store.sync(partition.workspace)


def _next_step_follows(context: dg.AssetExecutionContext) -> bool:
    following = context.job_def.asset_layer.get(context.asset_key).child_keys
    steps = context.run.step_keys_to_execute or context.job_def.graph.node_names()
    return any(key.to_python_identifier() in steps for key in following)


class _ToEventLog(logging.Handler):
    def __init__(self, context: dg.AssetExecutionContext) -> None:
        super().__init__()
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        self._context.log.log(record.levelno, record.getMessage())


@contextmanager
def readable(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Sends the stages' messages to the run's log, and turns a user's error into a plain failure."""
    handler = _ToEventLog(context)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    except (WildlifeError, OSError) as error:
        raise dg.Failure(explain(error), allow_retries=False) from None
    finally:
        log.removeHandler(handler)
