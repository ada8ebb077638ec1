"""The marts and the report. They are a job of their own too, because a failed gate skips what is downstream."""

from collections.abc import Iterator

import dagster as dg

from wildlife_assets.core.errors import listing, plural
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.model_config import env
from wildlife_assets.core.run_tables import table_path
from wildlife_assets.graph import checks
from wildlife_assets.graph.resources import WorkspaceResource, readable
from wildlife_assets.reports.site import MEDIA_VARIABLE
from wildlife_assets.warehouse.dbt import TESTS_SCHEMA
from wildlife_assets.warehouse.marts import build_and_test, write_report

# It does not block: a report that was skipped would go on showing the old verdicts.
_DBT_TESTS = dg.AssetCheckSpec(
    "dbt_tests",
    asset="marts",
    description="The dbt tests: each mart has its grain, and its counts add up to the runs'.",
)


@dg.asset(deps=["regression_verdicts"], check_specs=[_DBT_TESTS], group_name="reporting", kinds={"dbt", "duckdb"})
def marts(
    context: dg.AssetExecutionContext, workspace: WorkspaceResource
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    """The leaderboard, slices, costs, shared mistakes and suspect labels, over every suite and model."""
    with readable(context):
        rows, tests = build_and_test(workspace.open())
    yield dg.MaterializeResult(metadata={"leaderboard_rows": rows})
    if failed := [f"{TESTS_SCHEMA}.{test}: {plural(count, 'row')}" for test, count in tests.items() if count]:
        message = listing("dbt tests fail. These views hold the rows; run their suites again:", failed)
        context.log.warning(message)
        yield checks.failed(_DBT_TESTS.name, message)
    else:
        yield checks.passed(_DBT_TESTS.name, f"{plural(len(tests), 'test')} passed")


@dg.asset(deps=[marts], group_name="reporting", kinds={"plotly"})
def report(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult[None]:
    """data/reports/index.html: a static site with each suite's leaderboard, charts, mistakes and explorer."""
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
    cursor = sha256_json([stamps, env(MEDIA_VARIABLE)])
    if not stamps or cursor == context.cursor:
        return dg.SensorResult(skip_reason="No verdict has changed, nor the switch for media.")
    return dg.SensorResult([dg.RunRequest()], cursor=cursor)
