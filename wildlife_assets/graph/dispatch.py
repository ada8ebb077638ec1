"""Dagster's Celery executor, with a time limit. On its own it waits for ever for a worker that was killed."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import dagster as dg
from billiard.exceptions import WorkerLostError
from celery.exceptions import TaskRevokedError
from dagster._core.execution.plan.objects import StepFailureData, UserFailureData
from dagster._core.execution.retries import RetryMode
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from dagster_shared.error import SerializableErrorInfo
from kombu.exceptions import ChannelError, OperationalError
from redis import RedisError

from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.graph.assets import STEPS
from wildlife_assets.graph.executor import BROKER
from wildlife_assets.graph.liveness import PARTITION_TAG, alive
from wildlife_assets.graph.outcome import attempt
from wildlife_assets.stages.partition import Partition
from wildlife_assets.warehouse import store

SETTINGS = {
    "task_track_started": True,
    # A busy worker takes no step that a free one could start.
    "worker_disable_prefetch": True,
    # Each step gets a new process, which loads the definitions anew and so knows new partitions.
    "worker_max_tasks_per_child": 1,
    "redis_socket_timeout": 10,
    "redis_socket_connect_timeout": 10,
    "broker_transport_options": {"max_retries": 2, "socket_timeout": 10, "socket_connect_timeout": 10},
}
_UNREACHABLE = (OperationalError, RedisError)
_PROBES_IN_A_TIMEOUT = 6
_BROADCAST_S = 4
_RESUMES = "What had arrived is saved, and is not paid for again."


class WatchfulExecutor(CeleryExecutor):
    def __init__(self, workspace: Workspace, broker: str, timeout_s: float) -> None:
        super().__init__(RetryMode.DISABLED, broker=broker, backend=broker, config_source=SETTINGS)
        self._workspace, self._timeout_s = workspace, timeout_s

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        with alive(self._workspace, plan_context.run_id):
            for event in core_celery_execution_loop(plan_context, execution_plan, self._submit):
                # The worker has logged why, but whoever started the run does not see that log.
                if isinstance(check := event.event_specific_data, dg.AssetCheckEvaluation) and not check.passed:
                    plan_context.log.error(f"{check.check_name}: {check.description}")
                yield event

    def _submit(self, app: Any, plan_context: Any, step: Any, queue: str, *more: Any) -> "_Step":
        key = plan_context.dagster_run.tags.get(PARTITION_TAG)
        partition = Partition(self._workspace, key) if step.key in STEPS else None
        watched = _Step(plan_context.for_step(step), partition, queue, self._timeout_s)
        try:
            # Here as well as in the step, which may never find a worker.
            if partition and partition.withdraw_verdict():
                store.sync(self._workspace)
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=2, interval_start=1, interval_step=0)
            watched.task = _submit_task(app, plan_context, step, queue, *more)
        except _UNREACHABLE as error:
            watched.fault = f"Redis cannot be reached ({error}). Start it, or check {BROKER}."
        except (WildlifeError, OSError) as error:
            watched.fault = explain(error)
        return watched


def _unless_stuck(ask: Callable[[], bool]) -> bool:
    """False if Redis is gone, in which case Celery's broadcasts to workers retry without end."""
    answers = []

    def call() -> None:
        with suppress(*_UNREACHABLE):
            answers.append(ask())

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(_BROADCAST_S)
    return any(answers)


class _Step:
    """A Celery result, as far as Dagster uses one, that is also ready once nobody works on it."""

    def __init__(self, context: Any, partition: Partition | None, queue: str, timeout_s: float) -> None:
        self._context, self._partition, self._queue, self._timeout_s = context, partition, queue, timeout_s
        self._probed = self._heard = time.monotonic()
        self.task: Any = None
        self.fault: str | None = None

    def ready(self) -> bool:
        if self.fault:
            return True
        with suppress(*_UNREACHABLE):
            if self.task.ready():
                return True
            if time.monotonic() - self._probed < self._timeout_s / _PROBES_IN_A_TIMEOUT:
                return False
            if _unless_stuck(self._in_hand):
                self._heard = time.monotonic()
            self._probed = time.monotonic()
        if time.monotonic() - self._heard > self._timeout_s:
            self.fault = (
                f"No worker has answered for {self._context.step.key} in {self._timeout_s:g} s. "
                f"Check that Redis and a worker are running. {_RESUMES}"
            )
            self.revoke()
        return bool(self.fault)

    def _in_hand(self) -> bool:
        """Whether a worker has the step, or it waits in the queue of workers that are busy."""
        workers = self.task.app.control.inspect(timeout=1).query_task(self.task.id) or {}
        if any(workers.values()):
            return True
        if not workers or self.task.state != "PENDING":
            return False
        # Redis has no empty queues, so asking for one is an error.
        with self.task.app.connection_for_read() as connection, suppress(ChannelError):
            return bool(connection.default_channel.queue_declare(self._queue, passive=True).message_count)
        return False

    def revoke(self) -> None:
        """As Ctrl-C does. Otherwise the step of a cancelled run would go on paying for calls."""
        if self.task is not None:
            _unless_stuck(lambda: self.task.revoke(terminate=True, signal="SIGINT"))

    def get(self) -> list[str]:
        """The step's events, serialized."""
        if self.fault:
            return self._fail(self.fault)
        try:
            return list(self.task.get())
        except TaskRevokedError:  # Dagster's own case
            raise
        except WorkerLostError:
            return self._fail(f"The worker's process for {self._context.step.key} was killed. {_RESUMES}")
        except Exception as error:
            return self._fail(
                f"A worker could not run {self._context.step.key} ({error}). "
                "Check that it was started in this workspace, with this release."
            )

    def _fail(self, reason: str) -> list[str]:
        if self._partition:
            with suppress(WildlifeError, OSError), attempt(self._partition):
                raise WildlifeError(reason)
        failure = StepFailureData(SerializableErrorInfo(reason, [], "Failure"), UserFailureData("failure", reason))
        return [dg.serialize_value(dg.DagsterEvent.step_failure_event(self._context, failure))]
