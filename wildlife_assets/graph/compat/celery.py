"""Gives Dagster's Celery executor a time limit. On its own it waits for ever for a killed worker."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, Protocol

import dagster as dg
from billiard.exceptions import WorkerLostError
from celery.exceptions import TaskRevokedError
from dagster._core.execution.plan.objects import StepFailureData, UserFailureData
from dagster._core.execution.retries import RetryMode
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from dagster_shared.error import SerializableErrorInfo
from kombu.exceptions import ChannelError, OperationalError
from redis import RedisError

from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.graph.compat.tags import PARTITION_TAG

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


class Watcher(Protocol):
    """A watcher does the graph's own work around the steps, in the process that started the run."""

    def running(self, run_id: str) -> AbstractContextManager[None]: ...

    def sending(self, instance: dg.DagsterInstance, step: str, key: str) -> None: ...

    def lost(self, instance: dg.DagsterInstance, step: str, key: str, reason: str) -> None: ...


def worker_app(broker: str) -> Any:
    """Makes the Celery application that a worker runs."""
    app = make_app(CeleryExecutor.for_cli(broker=broker, backend=broker, config_source=SETTINGS).app_args())
    create_task(app)
    return app


class WatchfulExecutor(CeleryExecutor):
    """An executor that sends each step to a worker, and fails a step that no worker has in hand for `timeout_s`."""

    def __init__(self, watcher: Watcher, broker: str, timeout_s: float) -> None:
        super().__init__(RetryMode.DISABLED, broker=broker, backend=broker, config_source=SETTINGS)
        self._watcher, self._timeout_s = watcher, timeout_s

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        with self._watcher.running(plan_context.run_id):
            for event in core_celery_execution_loop(plan_context, execution_plan, self._submit):
                # The worker has logged why, but whoever started the run does not see that log.
                if (
                    isinstance(check := event.event_specific_data, dg.AssetCheckEvaluation)
                    and not check.passed
                    and check.severity == dg.AssetCheckSeverity.ERROR
                ):
                    plan_context.log.error(f"{check.check_name}: {check.description}")
                yield event

    def _submit(self, app: Any, plan_context: Any, step: Any, queue: str, *more: Any) -> "_Step":
        place = plan_context.instance, step.key, plan_context.dagster_run.tags.get(PARTITION_TAG)
        watched = _Step(plan_context.for_step(step), partial(self._watcher.lost, *place), queue, self._timeout_s)
        try:
            self._watcher.sending(*place)
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=2, interval_start=1, interval_step=0)
            watched.task = _submit_task(app, plan_context, step, queue, *more)
        except _UNREACHABLE as error:
            watched.fault = f"Redis cannot be reached ({error}). Start it, or check WILDLIFE_CELERY_BROKER."
        except (WildlifeError, OSError) as error:
            watched.fault = explain(error)
        return watched


def _unless_stuck(ask: Callable[[], bool]) -> bool:
    """Asks the workers, and gives False if Redis is gone, since Celery's broadcasts then retry without end."""
    answers = []

    def call() -> None:
        with suppress(*_UNREACHABLE):
            answers.append(ask())

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(_BROADCAST_S)
    return any(answers)


class _Step:
    """A step acts as a Celery result, as far as Dagster uses one, and is also ready once nobody works on it."""

    def __init__(self, context: Any, lost: Callable[[str], None], queue: str, timeout_s: float) -> None:
        self._context, self._lost, self._queue, self._timeout_s = context, lost, queue, timeout_s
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
        """Tells whether a worker has the step, or it waits in the queue of workers that are busy."""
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
        """Interrupts the step as Ctrl-C does. Otherwise that of a cancelled run would go on paying for calls."""
        if self.task is not None:
            _unless_stuck(lambda: self.task.revoke(terminate=True, signal="SIGINT"))

    def get(self) -> list[str]:
        """Returns the step's events, serialized."""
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
        self._lost(reason)
        failure = StepFailureData(SerializableErrorInfo(reason, [], "Failure"), UserFailureData("failure", reason))
        return [dg.serialize_value(dg.DagsterEvent.step_failure_event(self._context, failure))]
