"""The workspace as a Dagster resource, and what surrounds every step's work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Self

import dagster as dg
from pydantic import PrivateAttr

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, explain, way_out_of
from wildlife_assets.core.progress import log
from wildlife_assets.graph.checks import in_ui_words
from wildlife_assets.graph.compat.shell import open_workspace
from wildlife_assets.graph.compat.tags import reread_parents
from wildlife_assets.graph.configs import partition_keys
from wildlife_assets.graph.events import Events, observe
from wildlife_assets.graph.failures import failure, plain_failure, restore_tracebacks
from wildlife_assets.graph.liveness import alive
from wildlife_assets.graph.metadata import APPROVED, PARENTS, report_page
from wildlife_assets.graph.outcome import attempt, catch_up, conclude
from wildlife_assets.stages.inputs import SuiteInputs, inputs_version
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stages.verdicts import VERDICT, VerdictStore, lets_through
from wildlife_assets.warehouse import store
from wildlife_assets.warehouse.marts import refresh

Context = dg.AssetExecutionContext | dg.OpExecutionContext


class WorkspaceResource(dg.ConfigurableResource["WorkspaceResource"]):
    """The workspace is the folder that holds .env, configs/ and data/."""

    root: str
    _events: Events = PrivateAttr()
    _partition: Partition | None = PrivateAttr(default=None)
    """The steps before the verdict share their configs and tasks, if they are in one process."""
    _has_failed: bool = PrivateAttr(default=False)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Lasts as long as a process works on a run. At its end the warehouse and the approvals catch up."""
        self._events, self._partition, self._has_failed, run = Events(context.instance), None, False, context.run
        self.open().keep_out_of_git()
        with alive(self.open(), run.run_id) if run else nullcontext():
            try:
                yield self
            finally:
                restore_tracebacks()
                if run and (self._partition or self._events.changed):
                    self._catch_up(run)
                if run and self._partition and context.log and (words := _last_words(self._partition, run)):
                    context.log.error(words)

    def _catch_up(self, run: dg.DagsterRun) -> None:
        own = self._partition
        shows_itself = {own.key} if own and _approves(run) else set()
        if own and self._has_failed and own.verdict().get("run_id"):
            self._events.give_back(own)
            shows_itself = set()
        self._events.settle_approvals(leave=shows_itself)
        # The run's own verdict is in the report already.
        others = self._events.changed.keys() - {own and own.key}
        catch_up(self.open(), refresh if others else store.sync)

    def open(self) -> Workspace:
        return open_workspace(Path(self.root))

    def partition(self, key: str) -> Partition:
        """Opens a partition whose changes the UI is told of."""
        partition = Partition(self.open(), key, self._events)
        partition.s3_client = _public_s3_client
        return partition

    def withdraw_outdated_passes(self) -> None:
        """Withdraws each `passed` whose inputs have changed, which no sensor has done where no daemon runs."""
        workspace, suites = self.open(), cache(SuiteInputs)
        for key in partition_keys(workspace):
            each = VerdictStore(workspace, key, self._events)
            # An earlier release stored no identity, and hashed the inputs in another way.
            if (stored := each.verdict()).get("verdict") == "passed" and "identity" in stored:
                each.withdraw_if_outdated(suites(workspace, each.suite_id).version(each.model_id))

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Partition]:
        """Surrounds a step's work. Unless the old verdict holds, all show `incomplete` until the new one is in."""
        if context.run.is_finished:
            raise failure("The run had ended before a worker took this step.")
        key, asset, first = context.partition_key, context.op_def.name, self._partition is None
        # The verdict is on the files as they are now, so that weights that were replaced meanwhile do not pass.
        if self._partition is None or asset == VERDICT:
            self._partition = self.partition(key)
        partition, self._events.step, self._has_failed = self._partition, (key, asset), True
        with readable(context), attempt(partition):
            if first:
                refresh(partition.workspace)
            yield partition
            if asset == VERDICT:
                conclude(partition)
        self._has_failed = False
        if first or asset == VERDICT:
            observe(context.instance, key, partition.judged.get("inputs") or inputs_version(partition.workspace, key))
        reread_parents(context, PARENTS[asset])


def _last_words(partition: Partition, run: dg.DagsterRun) -> str | None:
    """Words a verdict that blocks, for the end of the run's log, where both a terminal and View logs open."""
    judged = partition.judged
    if not judged.get("run_id") or lets_through(judged):
        return None
    if run.remote_job_origin is None:  # it was started from a terminal
        return f"{partition.key}: {judged['verdict']}. {judged['reason']} Report: {partition.report_path}"
    return f"{partition.key}: {in_ui_words(judged)}\nReport: {report_page(partition).value}"


def _public_s3_client() -> Any:
    """Makes the client for a benchmark's photos. Few runs fetch any, and boto3 is slow to import."""
    from dagster_aws.s3 import S3Resource

    return S3Resource(use_unsigned_session=True, region_name="us-east-1").get_client()


def _approves(run: dg.DagsterRun) -> bool:
    """Tells whether `approved_models` is among the run's steps. A re-execution names steps, and not assets."""
    selected = not run.asset_selection or dg.AssetKey(APPROVED) in run.asset_selection
    return selected and APPROVED in (run.step_keys_to_execute or [APPROVED])


class _ToEventLog(logging.Handler):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        self._context.log.log(record.levelno, record.getMessage())


@contextmanager
def readable(context: Context) -> Iterator[None]:
    """Sends the stages' messages to the run's log, and turns a user's error into a plain failure."""
    handler = _ToEventLog(context)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    except (WildlifeError, OSError) as error:
        way_out = way_out_of(error)
        if way_out and way_out.action == "run":  # such a message words the UI's way too
            raise plain_failure(explain(error)) from None
        raise failure(explain(error), [way_out] if way_out else []) from None
    finally:
        log.removeHandler(handler)
