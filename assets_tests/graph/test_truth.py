"""Dagster's history says what the files say."""

import shutil
import sys
from pathlib import Path

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, query, suite, write, write_csv
from assets_tests.support.steps import evaluate, partition, run_folder
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.events import Events
from wildlife_assets.graph.history import open_history
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.graph.metadata import PARENTS, STEPS
from wildlife_assets.graph.resources import _approves
from wildlife_assets.stages.verdicts import VERDICT, VerdictStore
from wildlife_assets.verdicts.verdict import Verdict, unreached
from wildlife_assets.warehouse import marts, store

GOLDEN = {"kind": "golden", "path": "golden"}


class Ui:
    """Runs jobs and sensors on the workspace's history, and reads it as the UI does."""

    def __init__(self, instance):
        self.instance = instance

    @property
    def defs(self):
        return build_definitions(Workspace.open())

    def run(self, key, *assets, job="evaluate"):
        return self.defs.resolve_job_def(job).execute_in_process(
            partition_key=key,
            instance=self.instance,
            raise_on_error=False,
            asset_selection=list(map(dg.AssetKey, assets)) or None,
        )

    def tick(self, name, cursor=None):
        defs = self.defs
        with dg.build_sensor_context(self.instance, cursor=cursor, definitions=defs) as context:
            return defs.resolve_sensor_def(name).evaluate_tick(context)

    def colour(self, key):
        partitions = self.defs.resolve_job_def("evaluate").partitions_def
        status = self.instance.get_status_by_partition(dg.AssetKey("approved_models"), [key], partitions)[key]
        return status and {"MATERIALIZED": "green", "FAILED": "red"}[status.value]

    def stale(self, key):
        graph = self.defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(self.instance, graph, LoadingContextForTest(self.instance))
        return {name for name in PARENTS if resolver.get_status(dg.AssetKey(name), key).value == "STALE"}

    def shown(self, key, asset="regression_verdicts"):
        """The metadata of the partition's latest event."""
        where = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[key])
        fetches = (self.instance.fetch_materializations, self.instance.fetch_observations)
        latest = max((each for fetch in fetches for each in fetch(where, limit=1).records), key=lambda r: r.storage_id)
        return {name: value.value for name, value in latest.asset_event.metadata.items()}


@pytest.fixture
def ui():
    with open_history(Workspace.open()) as instance:
        yield Ui(instance)


def test_a_blocked_model_is_red_and_a_baseline_run_on_its_behalf_is_shown(ui):
    sounds.gated("base")
    assert [ui.run(key).success for key in ("s/better", "s/worse")] == [True, False]
    assert [ui.colour(f"s/{name}") for name in ("base", "better", "worse")] == ["green", "green", "red"]
    assert (ui.shown("s/base")["verdict"], ui.shown("s/base", "scores")["accuracy"]) == ("passed", 0.88)
    assert "| American Crow | 20 | 0.850 | 0.850 | 0.850 |" in ui.shown("s/base", "scores")["per_species"]
    assert not hasattr(sys, "tracebacklimit")


def test_new_weights_make_a_verdict_stale_and_then_red(ui):
    sounds.gated("base")
    ui.run("s/better")
    ui.tick("watch_model_inputs")
    assert ui.stale("s/better") == ui.stale("s/base") == set()
    sounds.classifier("better", sounds.crow_answers(16, 5))
    ui.tick("watch_model_inputs")
    assert ui.stale("s/better") >= {"regression_verdicts", "approved_models"} and not ui.stale("s/base")
    assert not ui.run("s/better", "approved_models").success
    ui.run("s/better")
    assert ui.colour("s/better") == "red" and ui.stale("s/better") <= {"approved_models"}
    sounds.golden(sounds.TRUTHS[:-1])
    ui.tick("watch_model_inputs")
    assert "regression_verdicts" in ui.stale("s/base")


def test_the_verdict_alone_shows_the_scores_that_it_had_to_update_and_takes_the_approval_away(ui, providers):
    traces = Traces(8).configure(providers, {"gate": {"baseline": "b.json"}})
    providers.answer = traces.right
    ui.run("csi/m")
    Launcher(Workspace.open()).promote("csi/m")
    assert (ui.colour("csi/m"), ui.shown("csi/m")["verdict"]) == ("green", "passed")
    write_csv(run_folder("csi/m") / "reviews.csv", [{"task_id": traces.tasks[0]["task_id"], "decision": "wrong"}])
    assert not ui.run("csi/m", "regression_verdicts").success
    assert (ui.colour("csi/m"), ui.shown("csi/m", "scores")["correct"]) == ("red", 7)
    assert "regression_verdicts" not in ui.stale("csi/m")


def test_a_withdrawn_verdict_is_an_event_and_is_judged_again(ui):
    sounds.gated("base")
    ui.run("s/better")
    sounds.classifier("base", sounds.TRUTHS)
    ui.run("s/base")
    latest = ui.instance.fetch_materializations(dg.AssetRecordsFilter(dg.AssetKey(VERDICT), ["s/better"]), limit=1)
    assert latest.records[0].asset_materialization.metadata["verdict"].value == "incomplete"
    assert "The baseline has changed" in ui.shown("s/better")["reason"] and ui.colour("s/better") == "red"
    assert [request.partition_key for request in ui.tick("judge_after_baseline").run_requests] == ["s/better"]


def test_a_candidate_that_ends_before_its_hosted_baseline_is_judged_again_for_free(ui, providers):
    providers.answer = Traces(4).configure(providers, {"gate": {"baseline": "old"}}).right
    model("old", **providers.config(model="old"))
    (check,) = (each for each in ui.run("csi/m").get_asset_check_evaluations() if each.check_name == "f1_gate")
    assert "In the UI: materialize csi/old with `retry_failed: true`" in check.description
    assert not ui.tick("judge_after_baseline").run_requests
    ui.run("csi/old")
    (request,) = ui.tick("judge_after_baseline").run_requests
    assert ui.run(request.partition_key, job="judge").success
    assert (partition("csi/m").verdict()["verdict"], ui.colour("csi/m"), len(providers.calls)) == ("passed", "green", 8)
    assert not ui.tick("judge_after_baseline").run_requests


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("models: [", "s.yaml, line 1: not valid YAML"),
        ("dataset: {kind: golden, path: g}\nschedule: nightly", "'nightly' is no cron line"),
        ("dataset: {kind: golden, path: g}\ntask: namin", "Did you mean naming"),
        ("dataset: {kind: golden, path: g}\nmodels: [nobody]", "There is no model nobody"),
    ],
    ids=["yaml", "cron", "task", "model"],
)
def test_a_broken_config_fails_a_sensor_with_its_cause(ui, text, cause):
    suite("s", dataset=GOLDEN)
    assert ui.tick("check_configs").skip_message
    write("configs/suites/s.yaml", text)
    with pytest.raises(dg.Failure, match=cause):
        ui.tick("check_configs")


def test_a_gate_that_did_not_run_warns_and_blocks_nothing(ui):
    sounds.gated("base")
    suite("s", dataset=GOLDEN, models=["worse"])
    result = ui.run("s/worse")
    checks = {check.check_name: check for check in result.get_asset_check_evaluations()}
    gate = checks["f1_gate"]
    assert (
        result.success and (gate.passed, gate.severity.value) == (False, "WARN") and "No gate ran" in gate.description
    )
    assert all(check.metadata for check in checks.values())


def test_assets_declare_the_columns_that_the_warehouse_has_and_a_code_version(ui):
    sounds.gated("base")
    ui.run("s/base")
    for node in map(ui.defs.resolve_asset_graph().get, map(dg.AssetKey, STEPS)):
        stored = query("select column_name from duckdb_columns() where table_name = ?", node.key.path[0])
        assert [(column.name,) for column in node.metadata["dagster/column_schema"].columns] == stored
        assert node.code_version


def test_the_reports_sensor_ignores_a_provisional_verdict(ui):
    sounds.gated("base")
    ui.run("s/base")
    cursor = ui.tick("report_after_runs").cursor
    partition("s/base").withdraw_verdict()
    assert not ui.tick("report_after_runs", cursor).run_requests
    ui.run("s/base")
    assert len(ui.tick("report_after_runs", cursor).run_requests) == 1


def test_the_marts_list_every_verdict_and_copy_no_warehouse_that_is_up_to_date(own_demo, ui, monkeypatch):
    store.sync(own_demo)
    monkeypatch.setattr(shutil, "copyfile", None)
    (shown,) = ui.run(None, job="publish_report").asset_materializations_for_node("marts")
    rows = shown.metadata["verdicts"].value.split("\n")[2:]
    assert rows[0].startswith("| demo/demo-v3 | 0.") and "| regressed | F1 fell" in rows[0]
    assert len(rows) == marts.build_marts(own_demo)


def test_a_verdict_left_withdrawn_by_a_cancelled_run_loses_its_approval(ui):
    sounds.gated("base")
    ui.run("s/better")
    partition("s/better").withdraw_verdict()
    ui.tick("revoke_approvals")
    assert (ui.colour("s/better"), ui.colour("s/base")) == ("red", "green")


def test_a_re_executed_verdict_does_not_count_on_the_approval_to_follow():
    runs = [dg.DagsterRun("evaluate", step_keys_to_execute=keys) for keys in (None, ["regression_verdicts"])]
    assert list(map(_approves, runs)) == [True, False]


def test_the_report_drops_a_verdict_that_another_models_run_withdraws(own_demo, ui):
    write("data/demo/models/demo-v1.onnx", Path("data/demo/models/demo-v2.onnx").read_bytes())
    ui.run("demo/demo-v1", "predictions")
    assert 'class="verdict passed"' not in Path("data/reports/demo/index.html").read_text(encoding="utf-8")


def test_a_broken_baselines_own_error_is_the_reason(ui):
    sounds.gated("base")
    write("models/base.onnx", "junk")
    assert not ui.run("s/better").success and "base.onnx cannot be loaded" in ui.shown("s/better")["reason"]


def test_a_baseline_whose_earlier_weights_are_put_back_shows_that_run(ui):
    sounds.gated("base")
    ui.run("s/base")
    sounds.classifier("base", sounds.TRUTHS)
    ui.run("s/base")
    sounds.crow_models()
    ui.run("s/better")
    assert partition("s/base").verdict()["accuracy"] == ui.shown("s/base", "scores")["accuracy"] == 0.88


def test_each_verdict_outside_a_run_reaches_the_check(caplog):
    sounds.gated("base")
    evaluate("s/better")
    instance = open_history(Workspace.open())
    store = VerdictStore(Workspace.open(), "s/better", Events(instance))
    check = dg.AssetCheckKey(dg.AssetKey("regression_verdicts"), "f1_gate")
    for verdict in (Verdict([], reason="Ungated."), unreached("A reason."), unreached("A reason.")):
        store.store(verdict)
        (latest,) = instance.event_log_storage.get_asset_check_execution_history(check, limit=1)
        assert latest.evaluation.passed == (verdict.outcome == "ungated")
    assert "UI will not show" not in caplog.text


def test_a_long_list_of_verdicts_is_cut_after_those_that_block(own_demo, ui, monkeypatch):
    monkeypatch.setattr("wildlife_assets.graph.reporting.MOST_ROWS", 1)
    (shown,) = ui.run(None, job="publish_report").asset_materializations_for_node("marts")
    (row,) = shown.metadata["verdicts"].value.split("\n")[2:]
    assert "| regressed |" in row and "the first 1" in shown.metadata["cut"].value
