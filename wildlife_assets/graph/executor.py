"""Chooses where a run's steps execute: in its own process, or on Celery workers if a broker is named."""

import math
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

import dagster as dg

from wildlife_assets.config.environment import env
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.graph.events import Events
from wildlife_assets.graph.liveness import alive
from wildlife_assets.graph.metadata import STEPS
from wildlife_assets.graph.outcome import attempt
from wildlife_assets.stages.partition import Partition
from wildlife_assets.warehouse import store

BROKER = "WILDLIFE_CELERY_BROKER"
_TIMEOUT = "WILDLIFE_CELERY_TIMEOUT_S"
_DEFAULT_TIMEOUT_S = 60.0


def broker_url() -> str:
    """Reads Redis' URL from the environment. It may hold a password, and the UI would show it in run config."""
    if not env(BROKER).startswith(("redis://", "rediss://")):
        raise WildlifeError(f"{BROKER} must be the URL of a Redis server, as in redis://queue:6379/0.")
    return env(BROKER)


def _timeout_s() -> float:
    try:
        seconds = float(env(_TIMEOUT) or _DEFAULT_TIMEOUT_S)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise WildlifeError(f"{_TIMEOUT} is {env(_TIMEOUT)}. Give a number of seconds above 0.")
    return seconds


@dataclass(frozen=True)
class _Watcher:
    """Keeps the stored verdict true where a step never finds a worker, or loses it."""

    workspace: Workspace

    def running(self, run_id: str) -> AbstractContextManager[None]:
        return alive(self.workspace, run_id)

    def sending(self, instance: dg.DagsterInstance, step: str, key: str) -> None:
        partition = Partition(self.workspace, key, Events(instance))
        if step in STEPS and not partition.is_current() and partition.withdraw_verdict():
            store.sync(self.workspace)

    def lost(self, instance: dg.DagsterInstance, step: str, key: str, reason: str) -> None:
        if step in STEPS:
            with suppress(WildlifeError, OSError), attempt(Partition(self.workspace, key, Events(instance))):
                raise WildlifeError(reason)


def choose_executor(workspace: Workspace) -> dg.ExecutorDefinition:
    if not env(BROKER):
        # Starting a process for each step costs more than most steps do.
        return dg.in_process_executor

    @dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
    def on_workers(_: dg.InitExecutorContext) -> dg.Executor:
        try:
            from wildlife_assets.graph.compat.celery import WatchfulExecutor

            return WatchfulExecutor(_Watcher(workspace), broker_url(), _timeout_s())
        except ImportError:
            fault = f"{BROKER} is set, but Celery is missing. Install the `celery` extra, or unset it."
        except WildlifeError as error:
            fault = str(error)
        raise dg.Failure(fault)

    return on_workers
