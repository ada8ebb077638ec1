"""Builds the definitions for a workspace."""

import warnings

import dagster as dg

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.progress import log
from wildlife_assets.graph.approval import approved_models
from wildlife_assets.graph.assets import evaluation_assets, model_inputs
from wildlife_assets.graph.configs import configs_check, partition_keys
from wildlife_assets.graph.decisions import decision_jobs
from wildlife_assets.graph.executor import choose_executor
from wildlife_assets.graph.failures import tracebacks
from wildlife_assets.graph.liveness import dead_run_sensor
from wildlife_assets.graph.reporting import marts, report, report_job
from wildlife_assets.graph.resources import WorkspaceResource
from wildlife_assets.graph.schedules import suite_schedules
from wildlife_assets.graph.sensors import file_sensors

EVALUATE_JOB = "evaluate"


def build_definitions(workspace: Workspace) -> dg.Definitions:
    warnings.filterwarnings("ignore", message=".*partitions_def on an AssetCheckSpec.*")
    suites, keys = [], partition_keys(workspace)
    for suite_id in workspace.suites.ids:
        try:
            suites.append(workspace.suite(suite_id))
        except WildlifeError as error:
            log.warning("%s", error)
    partitions = dg.StaticPartitionsDefinition(keys)
    assets = [*evaluation_assets(partitions), approved_models(workspace.root, partitions)]
    judge = dg.define_asset_job("judge", assets[-2:], description="Judges a model's stored scores again, at no cost.")
    evaluate = dg.define_asset_job(
        EVALUATE_JOB, assets, description="One model on one suite, from its tasks to its verdict."
    )
    return dg.Definitions(
        assets=[model_inputs(partitions), *assets, marts, report],
        asset_checks=[configs_check(workspace.root)],
        jobs=[evaluate, judge, *decision_jobs(partitions), report_job],
        schedules=suite_schedules(workspace, suites, EVALUATE_JOB),
        sensors=[*file_sensors(workspace.root, keys, judge), dead_run_sensor(workspace)],
        resources={
            "workspace": WorkspaceResource(root=str(workspace.root)),
            "tracebacks": tracebacks,
        },
        executor=choose_executor(workspace),
    )
