"""This module holds the workspace as a Dagster resource, and what surrounds every step's work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

import dagster as dg
from pydantic import PrivateAttr

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, explain, way_out_of
from wildlife_assets.core.progress import log
from wildlife_assets.graph.compat.tags import reread_parents
from wildlife_assets.graph.events import Events, observe
from wildlife_assets.graph.failures import failure, restore_tracebacks
from wildlife_assets.graph.liveness import alive
from wildlife_assets.graph.metadata import APPROVED, PARENTS
from wildlife_assets.graph.outcome import attempt, catch_up, conclude
from wildlife_assets.stages.inputs import inputs_version
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stages.verdicts import VERDICT
from wildlife_assets.warehouse import store
from wildlife_assets.warehouse.marts import refresh


class WorkspaceResource(dg.ConfigurableResource["WorkspaceResource"]):
    """The workspace is the folder that holds .env, configs/ and data/."""

    root: str
    _events: Events = PrivateAttr()
    _partition: Partition | None = PrivateAttr(default=None)
    """The steps before the verdict share their configs and tasks, if they are in one process."""

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Lasts as long as a process works on a run. At its end the warehouse and the approvals catch up."""
        self._events, self._partition, run = Events(context.instance), None, context.run
        self.open().keep_out_of_git()
        with alive(self.open(), run.run_id) if run else nullcontext():
            try:
                yield self
            finally:
                restore_tracebacks()
                if run and self._partition:
                    key = self._partition.key
                    self._events.settle_approvals(but=key if _approves(run) else None)
                    catch_up(self.open(), refresh if self._events.changed.keys() - {key} else store.sync)

    def open(self) -> Workspace:
        return Workspace.open(Path(self.root))

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Partition]:
        """Surrounds a step's work. The warehouse and the report show `incomplete` until the verdict is in."""
        if context.run.is_finished:
            raise failure("The run had ended before a worker took this step.")
        key, asset, first = context.partition_key, context.op_def.name, self._partition is None
        # The verdict is on the files as they are now, so that weights that were replaced meanwhile do not pass.
        if self._partition is None or asset == VERDICT:
            self._partition = Partition(self.open(), key, self._events)
            self._partition.s3_client = _public_s3_client
        partition, self._events.step = self._partition, (key, asset)
        with readable(context), attempt(partition):
            if first:
                refresh(partition.workspace)
            yield partition
            if asset == VERDICT:
                conclude(partition)
        if first or asset == VERDICT:
            observe(context.instance, key, partition.judged.get("inputs") or inputs_version(partition.workspace, key))
        reread_parents(context, PARENTS[asset])


def _public_s3_client() -> Any:
    """Makes the client for a benchmark's photos. Few runs fetch any, and boto3 is slow to import."""
    from dagster_aws.s3 import S3Resource

    return S3Resource(use_unsigned_session=True, region_name="us-east-1").get_client()


def _approves(run: dg.DagsterRun) -> bool:
    """Tells whether `approved_models` is among the run's steps. A re-execution names steps, and not assets."""
    selected = not run.asset_selection or dg.AssetKey(APPROVED) in run.asset_selection
    return selected and APPROVED in (run.step_keys_to_execute or [APPROVED])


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
        way_out = way_out_of(error)
        raise failure(explain(error), [way_out] if way_out else []) from None
    finally:
        log.removeHandler(handler)
