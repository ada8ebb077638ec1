"""The sensors that keep the UI true to the workspace's files. None of them can spend money."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import dagster as dg

from wildlife_assets.config.environment import env
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.graph.compat.shell import open_workspace
from wildlife_assets.graph.compat.tags import colours
from wildlife_assets.graph.configs import CONFIGS, configs_result
from wildlife_assets.graph.events import Events, observe
from wildlife_assets.graph.liveness import busy_keys
from wildlife_assets.graph.metadata import APPROVED, INPUTS
from wildlife_assets.graph.outcome import catch_up
from wildlife_assets.graph.reporting import report_job
from wildlife_assets.reports.site import MEDIA_VARIABLE
from wildlife_assets.runs.tables import table_path
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stages.verdicts import OUTDATED, VerdictStore, has_finding, lets_through
from wildlife_assets.warehouse.marts import refresh

_sensor = partial(dg.sensor, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=30)


def file_sensors(root: Path, keys: Sequence[str], judge: Any) -> list[dg.SensorDefinition]:
    """Makes the sensors for the partitions `keys`. `judge` is the job of the verdict and the approval alone."""

    @_sensor(job=judge)
    def watch_model_inputs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Withdraws an approval when its inputs change, and judges the model again if no model need be asked."""
        watch = _Watch(context.instance, open_workspace(root), keys, json.loads(context.cursor or "{}"))
        watch.check_configs()
        changed = watch.follow_inputs()
        due = watch.to_judge_again()
        watch.follow_verdicts(leave=due)
        return dg.SensorResult(
            [dg.RunRequest(partition_key=key) for key in due],
            skip_reason=None if due else f"The inputs have changed for: {some(changed, 10) or 'no model'}.",
            cursor=json.dumps(watch.seen),
        )

    @_sensor(job=report_job)
    def report_after_runs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refreshes the report when a run has ended, whatever its verdict and wherever it was started."""
        logs = [table_path(folder, "verdict_log") for folder in sorted(open_workspace(root).runs.glob("*/*"))]
        stamps = [path.stat().st_mtime_ns for path in logs if path.exists()]
        cursor = sha256_json([stamps, env(MEDIA_VARIABLE)])
        if not stamps or cursor == context.cursor:
            return dg.SensorResult(skip_reason="No run has ended, and the switch for media is as it was.")
        return dg.SensorResult([dg.RunRequest()], cursor=cursor)

    return [watch_model_inputs, report_after_runs]


class _Watch:
    """One tick's look at the models that have been judged. `seen` is its cursor: the states that it has dealt with."""

    def __init__(
        self, instance: dg.DagsterInstance, workspace: Workspace, keys: Sequence[str], seen: dict[str, str]
    ) -> None:
        self._instance, self._workspace, self._keys, self.seen = instance, workspace, keys, seen
        self._events = Events(instance)
        self._judged = [each for key in keys if (each := VerdictStore(workspace, key, self._events)).was_judged]
        self._inputs: dict[str, str] = {}

    def _is_new(self, name: str, state: object) -> bool:
        before, self.seen[name] = self.seen.get(name), sha256_json(state)[:12]
        return before != self.seen[name]

    def _idle(self) -> list[VerdictStore]:
        busy = busy_keys(self._instance)
        return [store for store in self._judged if store.key not in busy]

    def check_configs(self) -> None:
        result = configs_result(self._workspace)
        if self._is_new(CONFIGS, result):
            self._instance.report_runless_asset_event(dg.AssetCheckEvaluation(dg.AssetKey(INPUTS), **result))

    def follow_inputs(self) -> list[str]:
        """Observes each model's inputs, withdraws what they have outdated, and returns the keys that changed."""
        suites, changed = cache(SuiteInputs), []
        for store in self._judged:
            version = self._inputs[store.key] = suites(self._workspace, store.suite_id).version(store.model_id)
            if observe(self._instance, store.key, version):
                changed.append(store.key)
            store.withdraw_if_outdated(version)
        if self._events.changed:
            catch_up(self._workspace, refresh)
        return changed

    def to_judge_again(self) -> list[str]:
        """Lists the models whose verdict was withdrawn or waits for a baseline, and that can be judged now.

        Finding that out reads the dataset, so it is done once for each state of the inputs and the baseline.
        """
        due = []
        for store in self._idle():
            stored, baseline_at = store.verdict(), _baseline_judged_at(store)
            if stored.get("run_id"):  # it was reached, so judging it again takes a change since
                is_new_baseline = baseline_at > stored["judged_at"] or not store.is_current(self._inputs[store.key])
                waits = bool(stored.get("awaits_baseline")) and is_new_baseline
            else:
                waits = bool(stored.get("awaits_baseline")) or has_finding(stored, OUTDATED)
            state = [self._inputs[store.key], baseline_at, stored.get("judged_at")]
            if waits and self._is_new(store.key, state) and Partition(self._workspace, store.key).can_be_judged_again():
                due.append(store.key)
        return due

    def follow_verdicts(self, leave: Sequence[str]) -> None:
        """Corrects each approval that differs from its verdict, as after a run that was cancelled or killed."""
        shown = colours(self._instance, APPROVED, self._keys)
        for store in self._idle():
            is_approved = lets_through(store.verdict())
            if is_approved and shown[store.key] == "red":
                self._events.give_back(store)
            elif not is_approved and shown[store.key] == "green":
                self._events.changed[store.key] = store
        self._events.settle_approvals(leave)


def _baseline_judged_at(store: VerdictStore) -> str:
    """Returns when this model's baseline model was last judged. It is empty if there is none."""
    with suppress(WildlifeError):
        gate = store.workspace.suite(store.suite_id).gate
        if gate and gate.baseline_model:
            baseline = VerdictStore(store.workspace, f"{store.suite_id}/{gate.baseline_model}")
            return str(baseline.verdict().get("judged_at", ""))
    return ""
