"""Running the graph from the `wildlife` commands, in their own process."""

import os

import dagster as dg

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.graph.build import EVALUATE_JOB, build_definitions
from wildlife_assets.graph.reporting import report_job
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stats.gate import EXIT_CODES

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Launcher:
    """With DAGSTER_HOME set, the runs are recorded there and show in the UI."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._definitions = build_definitions(workspace)
        try:
            self._instance = dg.DagsterInstance.get() if os.environ.get("DAGSTER_HOME") else None
        except dg.DagsterInvariantViolationError as error:
            raise WildlifeError(str(error)) from None

    def evaluate(self, key: str, options: Row) -> Row:
        """Returns the stored verdict."""
        partition = Partition(self._workspace, key)
        partition.withdraw_verdict()
        error = self._execute(EVALUATE_JOB, {"ops": {"predictions": {"config": options}}}, key)
        verdict = partition.verdict()
        if error and (
            not EXIT_CODES[verdict["verdict"]] or not error.startswith(("Failure", "DagsterAssetCheckFailedError"))
        ):
            raise WildlifeError(f"{key} failed unexpectedly:\n{error}")
        return verdict

    def report(self) -> None:
        if error := self._execute(report_job.name, {}, None):
            raise WildlifeError(f"The report could not be written: {error}")

    def _execute(self, job: str, config: Row, key: str | None) -> str | None:
        result = self._definitions.resolve_job_def(job).execute_in_process(
            {**_QUIET, **config}, instance=self._instance, partition_key=key, raise_on_error=False
        )
        errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
        if any(
            error and error.cls_name in ("KeyboardInterrupt", "DagsterExecutionInterruptedError") for error in errors
        ):
            raise KeyboardInterrupt
        if result.success:
            return None
        error = errors[0] if errors else None
        if error and error.cls_name in ("Failure", "DagsterAssetCheckFailedError"):
            return f"{error.cls_name}: {error.message.partition(': ')[2]}"
        return (error.cause or error).to_string() if error else "the run ended before its steps began."
