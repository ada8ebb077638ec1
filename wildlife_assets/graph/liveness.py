"""Finds runs whose process has died.

Dagster would show them as started for ever. They would fill its queue's slots and hold back their schedule.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import locked
from wildlife_assets.graph import webhook
from wildlife_assets.graph.compat.shell import open_workspace
from wildlife_assets.graph.compat.tags import PARTITION_TAG
from wildlife_assets.runs.tables import stored_rows

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_DIED = "The run's process was killed. What had arrived is saved, and the next run resumes it."


def _folder(workspace: Workspace) -> Path:
    return workspace.history / "alive"


@contextmanager
def alive(workspace: Workspace, run_id: str) -> Iterator[None]:
    """Leaves a mark that outlasts a killed process, under a lock that does not."""
    mark = _folder(workspace) / run_id / f"{uuid.uuid4().hex}.mark"
    with ExitStack() as held:
        # A workspace that cannot be written is for the first step to report.
        with suppress(OSError):
            held.callback(_tidy, mark)
            held.enter_context(locked(mark.with_suffix(".lock")))
            mark.touch()
            held.callback(mark.unlink, missing_ok=True)
        yield


def _tidy(mark: Path) -> None:
    with suppress(OSError):
        mark.with_suffix(".lock").unlink(missing_ok=True)
        mark.parent.rmdir()


def _abandoned(mark: Path) -> bool:
    try:
        with FileLock(mark.with_suffix(".lock"), blocking=False):
            return mark.exists()
    except (Timeout, FileNotFoundError):
        return False


def dead_run_sensor(workspace: Workspace) -> dg.SensorDefinition:
    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=30)
    def fail_dead_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Marks a run as failed once its process is gone, so that it holds no place in the queue."""
        failed = 0
        open_workspace(workspace.root)  # for the webhook's URL
        for folder in _folder(workspace).glob("*"):
            marks, run = list(folder.glob("*.mark")), context.instance.get_run_by_id(folder.name)
            if run and marks and all(map(_abandoned, marks)):
                if not run.is_finished:
                    context.instance.report_run_failed(run, _DIED)
                    if key := run.tags.get(PARTITION_TAG):
                        _notify(workspace, key)
                    failed += 1
                shutil.rmtree(folder, ignore_errors=True)
        return dg.SkipReason(f"Dead runs marked as failed: {failed}.")

    return fail_dead_runs


def _notify(workspace: Workspace, key: str) -> None:
    """Tells the webhook of a killed run, unless a later attempt has reached a verdict."""
    for stored in stored_rows(workspace.runs / key, "regression_verdicts"):
        if stored["verdict"] == "incomplete":
            webhook.notify(key, {**stored, "reason": _DIED})


def busy_keys(instance: dg.DagsterInstance) -> set[str | None]:
    """Returns the partitions that have a run in the queue or under way."""
    return {run.tags.get(PARTITION_TAG) for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))}
