"""Where a run's steps execute: in its own process, or on Celery workers if a broker is named."""

import math

import dagster as dg

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.model_config import env
from wildlife_assets.core.workspace import Workspace

BROKER = "WILDLIFE_CELERY_BROKER"
_TIMEOUT = "WILDLIFE_CELERY_TIMEOUT_S"
_DEFAULT_TIMEOUT_S = 60.0


def broker_url() -> str:
    """From the environment and not from run config, which the UI shows, because it may hold a password."""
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


def choose_executor(workspace: Workspace) -> dg.ExecutorDefinition:
    if not env(BROKER):
        # Starting a process for each step costs more than most steps do.
        return dg.in_process_executor

    @dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
    def on_workers(_: dg.InitExecutorContext) -> dg.Executor:
        try:
            from wildlife_assets.graph.dispatch import WatchfulExecutor

            return WatchfulExecutor(workspace, broker_url(), _timeout_s())
        except ImportError:
            fault = f"{BROKER} is set, but Celery is missing. Install the `celery` extra, or unset it."
        except WildlifeError as error:
            fault = str(error)
        raise dg.Failure(fault)

    return on_workers
