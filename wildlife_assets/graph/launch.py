"""Running the graph from the `wildlife` commands, in their own process."""

import dagster as dg

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.graph.build import EVALUATE_JOB, build_definitions
from wildlife_assets.graph.history import open_history, recording
from wildlife_assets.graph.outcome import attempt
from wildlife_assets.graph.reporting import report_job
from wildlife_assets.stages.partition import Partition

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# A job's page in the UI lists only the runs of its code location, which workspace.yaml names.
_LOCATION = {".dagster/repository": "__repository__@wildlife"}
_INTERRUPTS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


class Launcher:
    """The runs are recorded where the UI looks for them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._definitions = build_definitions(workspace)
        self._instance = open_history(workspace)

    def evaluate(self, key: str, options: Row) -> Row:
        """The verdict, reason and run_id of this very attempt: the stored ones may be another process's by now."""
        # Withdraws the old verdict even if Dagster then fails before the first step.
        with attempt(Partition(self._workspace, key)):
            pass
        result = self._execute(EVALUATE_JOB, {"ops": {"predictions": {"config": options}}}, key)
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
                {**_QUIET, **config}, instance=self._instance, partition_key=key, tags=_LOCATION, raise_on_error=False
            )
        errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
        if any(error and error.cls_name in _INTERRUPTS for error in errors):
            raise KeyboardInterrupt
        return result


def _cause(result: dg.ExecuteInProcessResult) -> str:
    for failure in (event.step_failure_data for event in result.get_step_failure_events()):
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        if failure.error:
            return f"It failed unexpectedly: {(failure.error.cause or failure.error).to_string()}"
    return "The run ended before its steps began. Check DAGSTER_HOME."
