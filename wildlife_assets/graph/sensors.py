"""This module defines the sensors that keep the UI true to the workspace's files. None of them can spend money."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import dagster as dg

from wildlife_assets.config.environment import env
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing, some
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.graph.approval import follow_verdict, lets_through
from wildlife_assets.graph.compat.tags import green_keys
from wildlife_assets.graph.events import observe
from wildlife_assets.graph.liveness import busy_keys
from wildlife_assets.graph.metadata import APPROVED
from wildlife_assets.graph.reporting import report_job
from wildlife_assets.graph.schedules import check_timing
from wildlife_assets.reports.site import MEDIA_VARIABLE
from wildlife_assets.runs.tables import table_path
from wildlife_assets.stages.catalog import check_task
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.verdicts import VerdictStore

_sensor = partial(dg.sensor, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=30)


def file_sensors(root: Path, keys: Sequence[str], judge: Any) -> list[dg.SensorDefinition]:
    """Makes the sensors for the partitions `keys`. `judge` is the job of the verdict and the approval alone."""

    def judged() -> list[VerdictStore]:
        workspace = Workspace.open(root)
        return [store for key in keys if (store := VerdictStore(workspace, key)).was_judged]

    @_sensor()
    def watch_model_inputs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Marks a verdict as out of date when its weights, dataset, configs or baseline change."""
        suites, changed = cache(SuiteInputs), []
        for store in judged():
            if observe(context.instance, store.key, suites(store.workspace, store.suite_id).version(store.model_id)):
                changed.append(store.key)
        return dg.SkipReason(f"The inputs have changed for: {some(changed, 10) or 'no model'}.")

    @_sensor()
    def revoke_approvals(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Turns a model red if its verdict blocks it and it is still green, as after a run that was cancelled."""
        green = green_keys(context.instance, APPROVED, keys) - busy_keys(context.instance)
        blocked = [store for store in judged() if store.key in green and not lets_through(store.verdict())]
        for store in blocked:
            follow_verdict(context.instance, store, may_grant=False)
        return dg.SkipReason(f"Approvals revoked: {len(blocked)}.")

    @_sensor(job=judge)
    def judge_after_baseline(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Judges a model again once the baseline model that it was waiting for has been scored. It asks nothing."""
        requests, busy = [], busy_keys(context.instance)
        for store in judged():
            if store.key not in busy and store.verdict().get("awaits_baseline") and (done := _baseline_done(store)):
                requests.append(dg.RunRequest(run_key=f"{store.key} {done}", partition_key=store.key))
        return dg.SensorResult(
            requests, skip_reason=None if requests else "No model waits for a baseline that is done."
        )

    @_sensor(job=report_job)
    def report_after_runs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refreshes the report when a run has ended, whatever its verdict and wherever it was started."""
        logs = [table_path(folder, "verdict_log") for folder in sorted(Workspace.open(root).runs.glob("*/*"))]
        stamps = [path.stat().st_mtime_ns for path in logs if path.exists()]
        cursor = sha256_json([stamps, env(MEDIA_VARIABLE)])
        if not stamps or cursor == context.cursor:
            return dg.SensorResult(skip_reason="No run has ended, and the switch for media is as it was.")
        return dg.SensorResult([dg.RunRequest()], cursor=cursor)

    @_sensor()
    def check_configs() -> dg.SkipReason:
        """Fails while a config is broken, and says why. A broken suite has no schedule until it is mended."""
        if problems := config_problems(Workspace.open(root)):
            raise dg.Failure(listing("Mend these configs, then press Reload definitions:", problems))
        return dg.SkipReason("Every config can be read.")

    return [watch_model_inputs, revoke_approvals, judge_after_baseline, report_after_runs, check_configs]


def config_problems(workspace: Workspace) -> list[str]:
    """Lists what is wrong with each suite's config, and with those of its models."""
    problems = []
    for suite_id in workspace.suites.ids:
        try:
            check_task(suite := workspace.suite(suite_id))
            check_timing(suite)
            for model_id in suite.model_ids:
                workspace.model(model_id)
        except WildlifeError as error:
            problems.append(f"Suite {suite_id}: {error}")
    return problems


def _baseline_done(store: VerdictStore) -> str | None:
    """Returns when the baseline model of this one was last judged, if its latest attempt got that far."""
    with suppress(WildlifeError):
        if (gate := store.workspace.suite(store.suite_id).gate) and gate.baseline_model:
            verdict = VerdictStore(store.workspace, f"{store.suite_id}/{gate.baseline_model}").verdict()
            return verdict["judged_at"] if verdict.get("run_id") else None
    return None
