"""Dagster's history says what the files say."""

import os
import shutil
import sys
from pathlib import Path

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, query, suite, write, write_csv
from assets_tests.support.providers import error
from assets_tests.support.steps import evaluate, partition, run_folder
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.approval import of_approval
from wildlife_assets.graph.checks import in_ui_words
from wildlife_assets.graph.events import Events
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.graph.metadata import APPROVED, STEPS
from wildlife_assets.graph.resources import _approves
from wildlife_assets.stages.verdicts import VERDICT, VerdictStore
from wildlife_assets.verdicts.verdict import unreached
from wildlife_assets.warehouse import marts, store

GOLDEN = {"kind": "golden", "path": "golden"}


def board():
    return dict(query("select model, verdict from regression_verdicts"))


def test_a_blocked_model_is_red_until_its_falls_are_accepted(ui):
    sounds.gated("base")
    keys = ["s/base", "s/better", "s/worse"]
    assert [ui.run(key).success for key in keys[1:]] == [True, False]
    assert list(map(ui.colour, keys)) == ["green", "green", "red"] and ui.failed_runs() == ["evaluate"]
    assert (ui.shown("s/base")["verdict"], ui.shown("s/base", "scores")["accuracy"]) == ("passed", 0.88)
    scores = ui.shown("s/worse", "scores")
    assert "| American Crow | 20 | 0.762 | 0.800 | 0.780 |" in scores["per_species"]
    assert all(value == round(value, 3) for value in scores.values() if isinstance(value, float) and value >= 0.1)
    assert not hasattr(sys, "tracebacklimit")

    red = ui.shown("s/worse", APPROVED)
    assert red["verdict"] == "regressed" and "American Crow" in red["summary"] and "American Crow" in red["reason"]
    assert "/accept/" in red["next"] and red["report_page"].endswith("data/reports/s/verdict-worse.html")
    assert "s/worse" not in ui.instance.get_materialized_partitions(dg.AssetKey(APPROVED))

    assert not ui.run("s/worse", job="accept", accept={"reason": " "}).success
    assert not ui.run("s/better", job="accept", accept={"reason": "No fall."}).success
    assert not ui.run("s/better", job="promote").success
    assert ui.run("s/worse", job="accept", accept={"reason": "Crows are rare here."}).success
    assert not ui.tick()
    assert list(map(ui.colour, keys)) == ["green"] * 3
    assert [ui.stale(key) - {"task_manifest", "predictions"} for key in keys] == [set()] * 3 and not ui.stale(
        "s/better"
    )
    assert ui.gate() == dict.fromkeys(keys, "SUCCEEDED") and set(board().values()) == {"passed"}
    assert "Crows are rare here." in ui.shown("s/worse", APPROVED)["reason"]

    Path("golden/accepted.json").unlink()
    assert ui.tick() == ["s/worse"] and board() == {"base": "passed", "better": "passed", "worse": "incomplete"}


def test_the_job_promote_saves_a_baseline_and_the_other_models_are_judged_against_it(ui):
    sounds.gated("b.json")
    evaluate("s/better")
    assert not ui.run("s/base").success and not ui.tick()
    red = ui.shown("s/base", APPROVED)
    assert "/promote/" in red["next"] and "wildlife promote" not in red["reason"]
    assert ui.run("s/base", job="promote").success and Path("b.json").exists() and ui.colour("s/base") == "green"
    assert ui.tick() == ["s/better"] and not ui.tick()
    assert ui.run("s/better", job="judge").success and "/promote/" in ui.shown("s/better", APPROVED)["next"]


def test_a_model_below_the_floor_is_not_advised_to_accept():
    sounds.gated("base")
    suite("s", dataset=GOLDEN, models=["base"], gate={"baseline": "base", "min_accuracy": 0.99})
    assert evaluate("s/base").found("below_the_floor")
    judged = partition("s/base").verdict()
    assert "/accept/" not in of_approval(partition("s/base"), judged)["next"].value
    assert "job `accept`" not in in_ui_words(judged)


def test_new_weights_take_the_approval_away_and_the_old_ones_bring_it_back(ui):
    sounds.gated("base")
    ui.run("s/better")
    assert not ui.tick() and ui.stale("s/better") == ui.stale("s/base") == set()
    sounds.classifier("better", sounds.crow_answers(16, 5))
    assert not ui.tick() and board() == {"base": "passed", "better": "incomplete"}
    assert (ui.colour("s/better"), ui.shown("s/better", APPROVED)["verdict"]) == ("red", "incomplete")
    assert ui.stale("s/better") >= {VERDICT, APPROVED} and not ui.stale("s/base")
    sounds.crow_models()
    assert ui.tick() == ["s/better"] and ui.run("s/better", job="judge").success
    sounds.classifier("better", sounds.crow_answers(16, 5))
    assert not ui.run("s/better", APPROVED).success and ui.shown("s/better", APPROVED)["verdict"] == "incomplete"


def test_an_edited_manifest_costs_one_failed_run_and_starts_none_that_cannot_succeed(ui):
    sounds.gated("base")
    ui.run("s/better")
    sounds.golden(sounds.TRUTHS[:-1])
    assert not ui.tick() and (ui.colour("s/base"), ui.colour("s/better")) == ("red", "red")
    assert ui.run("s/base").success and not ui.tick()
    assert ui.failed_runs() == ["revoke_approvals"] and board() == {"base": "passed", "better": "incomplete"}


def test_the_marts_show_no_outdated_pass_where_no_sensor_runs(ui, with_marts):
    sounds.gated("base")
    evaluate("s/better")
    sounds.classifier("better", sounds.TRUTHS)
    assert ui.run(None, "marts", job="publish_report").success
    assert dict(query("select model, verdict from leaderboard")) == {"base": "passed", "better": "incomplete"}


def test_an_attempt_that_changes_nothing_leaves_the_verdict_standing(ui):
    sounds.gated("base")
    ui.run("s/base")
    judged = partition("s/base").verdict()
    assert ui.run("s/base", "scores").success and ui.colour("s/base") == "green"
    assert not ui.run("s/base", predictions={"max_cost": -1}).success
    assert (ui.colour("s/base"), ui.colour("s/base", VERDICT)) == ("green", "green")
    assert ui.gate() == {"s/base": "SUCCEEDED"} and partition("s/base").verdict() == judged

    # A run that dies before its first step gives nothing back, so the sensor does.
    job = ui.defs.resolve_job_def("evaluate")
    ui.instance.report_run_failed(ui.instance.create_run_for_job(job, tags={"dagster/partition": "s/base"}))
    assert ui.colour("s/base") == "red" and not ui.tick() and ui.colour("s/base") == "green"

    assert ui.run("s/base", "predictions", predictions={"fresh": True}).success
    assert (ui.colour("s/base"), board()) == ("red", {"base": "incomplete"})


def test_the_verdict_is_withdrawn_before_a_failed_call_is_asked_again(providers):
    traces = Traces(4).configure(providers)
    providers.answer = lambda call: traces.right(call) if traces.number(call) else error(400)
    assert evaluate("csi/m").outcome == "ungated"
    during = []
    providers.answer = lambda call: during.append(partition("csi/m").is_pending) or traces.right(call)
    assert evaluate("csi/m", retry_failed=True).outcome == "ungated" and during == [True]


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
    assert ui.gate() == {"s/base": "SUCCEEDED", "s/better": "FAILED"} and ui.tick() == ["s/better"]


def test_a_candidate_that_ends_before_its_hosted_baseline_is_judged_again_for_free(ui, providers):
    providers.answer = Traces(4).configure(providers, {"gate": {"baseline": "old"}}).right
    model("old", **providers.config(model="old"))
    (check,) = (each for each in ui.run("csi/m").get_asset_check_evaluations() if each.check_name == "f1_gate")
    assert "In the UI: materialize csi/old with `retry_failed: true`" in check.description
    assert "wildlife run" not in check.description and not ui.tick()
    ui.run("csi/old")
    assert ui.tick() == ["csi/m"] and ui.run("csi/m", job="judge").success
    assert (partition("csi/m").verdict()["verdict"], ui.colour("csi/m"), len(providers.calls)) == ("passed", "green", 8)
    assert not ui.tick()


def test_a_check_lists_every_fault_of_the_configs(ui):
    def latest():
        ui.tick()
        check = dg.AssetCheckKey(dg.AssetKey("model_inputs"), "configs")
        return ui.instance.event_log_storage.get_asset_check_execution_history(check, limit=1)[0].evaluation

    suite("s", dataset=GOLDEN)
    assert latest().passed
    write("configs/suites/garbled.yaml", "models: [")
    write("configs/suites/typo.yaml", "datset: {}\nmodels: [stranger]")
    suite("s", dataset=GOLDEN, schedule="nightly", task="namin", models=["nobody"])
    causes = ["garbled.yaml, line 1: not valid YAML", "Did you mean dataset", "There is no model stranger"]
    causes += ["'nightly' is no cron line", "Did you mean naming", "There is no model nobody"]
    found = latest()
    assert not found.passed and [cause for cause in causes if cause not in found.description] == []


def test_a_gate_that_did_not_run_is_skipped_and_a_broken_suite_is_named_on_its_partition(ui):
    sounds.gated("base")
    suite("s", dataset=GOLDEN, models=["worse"])
    result = ui.run("s/worse")
    assert result.success and (ui.gate(), ui.colour("s/worse")) == ({"s/worse": "SKIPPED"}, "green")
    assert all(check.metadata for check in result.get_asset_check_evaluations())
    suite("s", dataset=GOLDEN, models=["worse"], gaet={})
    assert not ui.tick() and ui.colour("s/worse") == "red"
    assert "Did you mean gate" in ui.shown("s/worse", APPROVED)["reason"]


def test_assets_declare_the_columns_that_the_warehouse_has_and_a_code_version(ui):
    sounds.gated("base")
    store.sync(Workspace.open())
    for node in map(ui.defs.resolve_asset_graph().get, map(dg.AssetKey, STEPS)):
        stored = query("select column_name from duckdb_columns() where table_name = ?", node.key.path[0])
        assert [(column.name,) for column in node.metadata["dagster/column_schema"].columns] == stored
        assert node.code_version


def test_the_reports_sensor_follows_verdicts_but_not_provisional_ones(ui):
    sounds.gated("base")
    assert not ui.tick("report_after_runs")
    evaluate("s/base")
    assert ui.tick("report_after_runs") == [None]
    partition("s/base").withdraw_verdict()
    assert not ui.tick("report_after_runs")
    evaluate("s/base")
    assert ui.tick("report_after_runs") == [None]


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
    ui.tick()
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


def test_a_result_outside_a_run_does_not_hide_that_of_a_run_which_was_queued_before_it(ui, caplog):
    sounds.gated("base")
    evaluate("s/better")
    job = ui.defs.resolve_job_def("judge")
    queued = ui.instance.create_run_for_job(job, tags={"dagster/partition": "s/better"})
    store = VerdictStore(Workspace.open(), "s/better", Events(ui.instance))
    for _ in range(2):
        store.store(unreached("A reason."))
        assert ui.gate() == {"s/better": "FAILED"}
    assert execute_run(InMemoryJob(job), queued, ui.instance).success
    assert ui.gate() == {"s/better": "SUCCEEDED"} and "UI will not show" not in caplog.text


def test_under_dagster_dev_each_run_reads_the_keys_in_env_anew(ui, providers):
    traces = Traces(2).configure(providers)
    providers.answer = lambda call: traces.right(call) if providers.KEY in call.headers["authorization"] else error(401)
    os.environ.update(DAGSTER_IS_DEV_CLI="1", TEST_KEY="mistyped")
    (failure,) = ui.run("csi/m", "predictions").get_step_failure_events()
    assert failure.step_failure_data.user_failure_data.description.endswith("press Re-execute.")
    write(".env", f"TEST_KEY={providers.KEY}")
    assert ui.run("csi/m", "predictions").success


def test_a_verdict_is_current_though_its_baselines_imports_were_learnt_on_its_behalf():
    sounds.gated("old", ["better"])
    write("code/helper.py", f"SCORES = {{{sounds.CROW!r}: 1}}")
    write("code/old.py", "import helper\ndef predict(path):\n    return helper.SCORES\n")
    model("old", adapter="python", entry="code/old.py:predict")
    assert evaluate("s/better").comparison and partition("s/better").is_current()


def test_a_long_list_of_verdicts_is_cut_after_those_that_block(own_demo, ui, monkeypatch):
    monkeypatch.setattr("wildlife_assets.graph.reporting.MOST_ROWS", 1)
    (shown,) = ui.run(None, job="publish_report").asset_materializations_for_node("marts")
    (row,) = shown.metadata["verdicts"].value.split("\n")[2:]
    assert "| regressed |" in row and "the first 1" in shown.metadata["cut"].value
