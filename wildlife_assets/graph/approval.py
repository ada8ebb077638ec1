"""This module defines `approved_models`, the asset whose colour is the verdict."""

from pathlib import Path

import dagster as dg

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.graph.compat.tags import latest_version
from wildlife_assets.graph.failures import failure, tracebacks
from wildlife_assets.graph.metadata import APPROVED, PARENTS, code_version
from wildlife_assets.stages.inputs import inputs_version
from wildlife_assets.stages.verdicts import VerdictStore, ways_out_in

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def approved_models(root: Path, partitions: dg.StaticPartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        name=APPROVED,
        deps=PARENTS[APPROVED],
        partitions_def=partitions,
        group_name="evaluation",
        code_version=code_version(),
        required_resource_keys={"tracebacks"},
    )
    def approve(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """Green is a model that nothing blocks: it passed its gate, or its suite has none. Red is a blocked one."""
        store = VerdictStore(Workspace.open(root), context.partition_key)
        judged = store.verdict()
        if not lets_through(judged):
            reason = judged.get("reason") or f"Judge it: {store.command}."
            raise failure(
                f"{store.key} is not approved. {reason}", ways_out_in(judged) if judged else [store.way_out()]
            )
        if judged.get("inputs") != inputs_version(store.workspace, store.key):
            reason = f"The inputs of {store.key} have changed since its verdict. Judge it again: {store.command}."
            raise failure(reason, [store.way_out()])
        metadata = {name: judged[name] for name in ("verdict", "reason", "run_id", "accuracy")}
        return dg.MaterializeResult(data_version=dg.DataVersion(judged["inputs"]), metadata=metadata)

    return approve


def follow_verdict(instance: dg.DagsterInstance, store: VerdictStore, *, may_grant: bool) -> None:
    """Runs `approved_models` for a verdict that changed with no such step to follow.

    It takes a run, because only a failed run can turn a green partition red.
    """
    if may_grant if lets_through(store.verdict()) else latest_version(instance, APPROVED, store.key):
        partitions = dg.StaticPartitionsDefinition([store.key])
        asset = approved_models(store.workspace.root, partitions)
        alone = dg.Definitions([asset], jobs=[dg.define_asset_job("approve")], resources={"tracebacks": tracebacks})
        alone.resolve_job_def("approve").execute_in_process(QUIET, instance, store.key, raise_on_error=False)


def lets_through(judged: Row) -> bool:
    return EXIT_CODES.get(judged.get("verdict", "")) == 0
