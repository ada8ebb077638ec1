"""The marts and the report. They are a job of their own too, because a failed gate skips what is downstream."""

import dagster as dg

from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.run_tables import table_path
from wildlife_assets.graph.resources import WorkspaceResource, readable
from wildlife_assets.warehouse.marts import build_marts, write_report


@dg.asset(deps=["regression_verdicts"], group_name="reporting", kinds={"dbt", "duckdb"})
def marts(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult[None]:
    """The leaderboard, the species scorecard and accuracy by trace, over every suite and model."""
    with readable(context):
        return dg.MaterializeResult(metadata={"leaderboard_rows": build_marts(workspace.open())})


@dg.asset(deps=[marts], group_name="reporting", kinds={"plotly"})
def report(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult[None]:
    """data/reports/index.html: each suite's leaderboard and charts on one page."""
    with readable(context):
        return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(write_report(workspace.open()))})


report_job = dg.define_asset_job(
    "publish_report", [marts, report], description="Refreshes the marts and the HTML report."
)


@dg.sensor(job=report_job, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=30)
def report_after_runs(context: dg.SensorEvaluationContext, workspace: WorkspaceResource) -> dg.SensorResult:
    """Refreshes the report when a verdict has changed, whatever it is and wherever the run was started."""
    verdicts = [table_path(folder, "regression_verdicts") for folder in sorted(workspace.open().runs.glob("*/*"))]
    stamps = [path.stat().st_mtime_ns for path in verdicts if path.exists()]
    if not stamps or sha256_json(stamps) == context.cursor:
        return dg.SensorResult(skip_reason="No verdict has changed.")
    return dg.SensorResult([dg.RunRequest()], cursor=sha256_json(stamps))
