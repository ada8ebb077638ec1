"""The marts and the report. They are also a job, because a failed gate skips what follows."""

from collections.abc import Iterator
from textwrap import shorten

import dagster as dg

from wildlife_assets.core.errors import listing, plural
from wildlife_assets.graph import checks
from wildlife_assets.graph.metadata import MOST_ROWS, as_table, code_version, present
from wildlife_assets.graph.resources import WorkspaceResource, readable
from wildlife_assets.warehouse.dbt import TESTS_SCHEMA
from wildlife_assets.warehouse.marts import build_and_test, write_report

_REASON_CHARACTERS = 120
# It does not block: a report that was skipped would go on showing the old verdicts.
_DBT_TESTS = dg.AssetCheckSpec(
    "dbt_tests",
    asset="marts",
    description="The dbt tests: each mart has its grain, and its counts add up to the runs'.",
)


@dg.asset(
    deps=["regression_verdicts"],
    check_specs=[_DBT_TESTS],
    group_name="reporting",
    kinds={"dbt", "duckdb"},
    code_version=code_version(),
)
def marts(
    context: dg.AssetExecutionContext, workspace: WorkspaceResource
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    """Every model's verdict, and the leaderboard, slices, costs, shared mistakes and suspect labels."""
    with readable(context):
        workspace.withdraw_outdated_passes()
        standings, tests = build_and_test(workspace.open())
    shown = [{**row, "reason": shorten(row["reason"] or "", _REASON_CHARACTERS)} for row in standings[:MOST_ROWS]]
    verdicts = as_table(shown, ("model", "accuracy", "verdict", "reason"))
    cut = f"The table has the first {MOST_ROWS}, blocked ones first." if standings[MOST_ROWS:] else None
    yield dg.MaterializeResult(metadata=present({"verdicts": verdicts, "leaderboard_rows": len(standings), "cut": cut}))
    if failed := [f"{TESTS_SCHEMA}.{test}: {plural(count, 'row')}" for test, count in tests.items() if count]:
        message = listing("dbt tests fail. These views hold the rows; run their suites again:", failed)
        context.log.warning(message)
        yield checks.failed(_DBT_TESTS.name, message, tests=len(tests), failed=len(failed))
    else:
        yield checks.passed(_DBT_TESTS.name, f"{plural(len(tests), 'test')} passed", tests=len(tests))


@dg.asset(deps=[marts], group_name="reporting", kinds={"plotly"}, code_version=code_version())
def report(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult[None]:
    """data/reports/index.html: a static site with each suite's leaderboard, charts, mistakes and explorer."""
    with readable(context):
        return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(write_report(workspace.open()))})


report_job = dg.define_asset_job(
    "publish_report", [marts, report], description="Refreshes the marts and the HTML report."
)
