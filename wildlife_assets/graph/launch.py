"""Runs the graph for the `wildlife` commands, in their own process."""

from pathlib import Path

import dagster as dg

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.graph.approval import QUIET
from wildlife_assets.graph.build import EVALUATE_JOB, build_definitions
from wildlife_assets.graph.compat.storage import recording
from wildlife_assets.graph.compat.tags import LOCATION_TAGS
from wildlife_assets.graph.events import Events
from wildlife_assets.graph.history import open_history
from wildlife_assets.graph.outcome import attempt
from wildlife_assets.graph.reporting import report_job
from wildlife_assets.stages.partition import Partition
from wildlife_assets.warehouse.marts import refresh

_INTERRUPTS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


class Launcher:
    """A launcher runs jobs, and records them where the UI looks for them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._definitions = build_definitions(workspace)
        self._instance = open_history(workspace)
        self._events = Events(self._instance)

    def partition(self, key: str) -> Partition:
        """Opens a partition whose changes the UI is told of."""
        return Partition(self._workspace, key, self._events)

    def promote(self, key: str) -> Path | None:
        """Saves a run as the baseline, and shows the verdicts that this changed."""
        if path := self.partition(key).promote():
            refresh(self._workspace)
            self._events.settle_approvals()
        return path

    def accept(self, key: str, reason: str) -> tuple[Path, Row]:
        """Accepts a verdict's falls, shows the new verdict, and returns it with the file that records them."""
        partition = self.partition(key)
        try:
            return partition.accept(reason), partition.judged
        finally:
            refresh(self._workspace)
            self._events.settle_approvals()

    def evaluate(self, key: str, options: Row) -> Row:
        """Runs a partition, and returns this attempt's verdict, reason and run_id. The stored ones may be another's."""
        # Withdraws an outdated verdict even if Dagster then fails before the first step.
        if not (partition := self.partition(key)).is_current():
            with attempt(partition):
                pass
        given = {name: value for name, value in options.items() if value is not None}
        result = self._execute(EVALUATE_JOB, {"ops": {"predictions": {"config": given}}}, key)
        for judged in result.asset_materializations_for_node("regression_verdicts"):
            return {name: judged.metadata[name].value for name in ("verdict", "reason", "run_id")}
        return {"verdict": "incomplete", "reason": _cause(result), "run_id": None}

    def report(self) -> None:
        result = self._execute(report_job.name, {}, None)
        if not result.success:
            raise WildlifeError(f"The report could not be written. {_cause(result)}")

    def _execute(self, job: str, config: Row, key: str | None) -> dg.ExecuteInProcessResult:
        with recording():
            result = self._definitions.resolve_job_def(job).execute_in_process(
                {**QUIET, **config},
                instance=self._instance,
                partition_key=key,
                tags=LOCATION_TAGS,
                raise_on_error=False,
            )
        errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
        if any(error and error.cls_name in _INTERRUPTS for error in errors):
            raise KeyboardInterrupt
        return result


def _cause(result: dg.ExecuteInProcessResult) -> str:
    for failure in (event.step_failure_data for event in result.get_step_failure_events()):
        if given := failure.user_failure_data:
            return str(given.metadata["reason"].value if "reason" in given.metadata else given.description)
        if failure.error:
            return f"It failed unexpectedly: {(failure.error.cause or failure.error).to_string()}"
    return "The run ended before its steps began. Check DAGSTER_HOME."
