import dagster as dg
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import query, suite, write
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.stages.partition import Partition
from wildlife_assets.warehouse.expectations import shape_problems

CHAIN = [
    "task_manifest",
    "cached_media",
    "predictions",
    "resolutions",
    "scores",
    "confusion_matrices",
    "regression_verdicts",
]


def definitions():
    return build_definitions(Workspace.open())


def execute(key, **selection):
    job = definitions().resolve_job_def("evaluate")
    return job.execute_in_process(partition_key=key, raise_on_error=False, **selection)


@pytest.fixture
def birds():
    sounds.gated("base", ["better", "worse"])


def checks(result):
    return {check.check_name: check.passed for check in result.get_asset_check_evaluations()}


def test_the_graph_and_its_blocking_checks():
    dg.Definitions.validate_loadable(definitions())
    graph = definitions().resolve_asset_graph()
    order = [*CHAIN, "marts", "report"]
    parents = {node.key.path[0]: {key.path[0] for key in node.parent_keys} for node in graph.asset_nodes}
    assert {name: sorted(keys - {"model_inputs"}) for name, keys in parents.items()} == {
        **{name: order[:position][-1:] for position, name in enumerate(order)},
        "model_inputs": [],
        "approved_models": ["regression_verdicts"],
    }
    watching = {name for name, keys in parents.items() if "model_inputs" in keys}
    assert watching == {"task_manifest", "predictions", "regression_verdicts", "approved_models"}
    assert all(node.description for node in graph.asset_nodes)
    assert all(
        "birds/birdnet-v2.4" in graph.get(dg.AssetKey(name)).partitions_def.get_partition_keys() for name in CHAIN
    )
    blocking = {key.name for key in graph.asset_check_keys if graph.get_check_spec(key).blocking}
    assert blocking == {"tasks_hash", "tasks_shape", "media_sha256", "f1_gate"}


def test_a_broken_config_leaves_the_other_suites_loading(birds):
    write("configs/suites/typo.yaml", "datset: {}\nmodels: [better]")
    write("configs/suites/garbled.yaml", "models: [")
    suite("cron", dataset={"kind": "golden", "path": "golden"}, models=["unknown"], schedule="nightly")
    write("configs/models/bad.yaml", ":\n\t-")
    keys = definitions().resolve_job_def("evaluate").partitions_def.get_partition_keys()
    assert keys == ["cron/unknown", "s/base", "s/better", "s/worse", "typo/better"]
    assert [execute(key).success for key in ("typo/better", "cron/unknown", "s/better")] == [False, False, True]
    reasons = dict(query("select suite, reason from regression_verdicts where verdict = 'incomplete'"))
    assert "Did you mean dataset" in reasons["typo"] and "There is no model unknown" in reasons["cron"]


def test_metadata_and_data_versions_follow_the_content(birds):
    def versions(result):
        return [result.asset_materializations_for_node(name)[0].tags["dagster/data_version"] for name in CHAIN]

    first, again = execute("s/better"), execute("s/better")
    assert versions(first) == versions(again)
    assert versions(first)[0] == query("select any_value(tasks_hash) from task_manifest")[0][0]
    assert first.asset_materializations_for_node("scores")[0].metadata["accuracy"].value == 0.9
    assert again.asset_materializations_for_node("predictions")[0].metadata["written"].value == 0
    assert "improved" in first.asset_materializations_for_node("regression_verdicts")[0].metadata["report"].value
    sounds.classifier("better", sounds.TRUTHS)
    assert [old == new for old, new in zip(versions(first), versions(execute("s/better")))] == [True] * 2 + [False] * 5


def test_each_check_can_fail_and_blocks_what_follows(birds):
    assert checks(execute("s/worse")) == {
        "tasks_hash": True,
        "tasks_shape": True,
        "media_sha256": True,
        "f1_gate": False,
    }
    assert execute("s/better").success
    write("golden/audio/01.wav", "junk")
    result = execute("s/better")
    assert checks(result)["media_sha256"] is False and not result.asset_materializations_for_node("predictions")
    suite("s", dataset={"kind": "golden", "path": "golden", "tasks_hash": "a" * 64}, models=["better"])
    assert checks(execute("s/better")) == {"tasks_hash": False}
    assert query("select verdict from regression_verdicts where model = 'better'") == [("incomplete",)]


def test_great_expectations_names_malformed_tasks(home):
    good = {
        "task_id": "a",
        "truth": "x",
        "prompt": "?",
        "task": "choice",
        "media": ["a"],
        "media_sha256": ["a" * 64],
        "options": ["x", "y"],
    }
    burst = {**good, "task_id": "burst", "modality": "image", "media": ["a", "b", "c"]}
    assert shape_problems([good, burst], home) == []
    bad = [
        {**good, "task_id": "b", "truth": "z"},
        {**good, "task_id": "c", "task": "pairs", "media": ["a", "a"]},
        good,
        good,
    ]
    assert sorted(problem.split(" fails on ")[1] for problem in shape_problems(bad, home)) == [
        "distinct_media: c",
        "task_id: a, a",
        "truth_is_offered: b",
    ]


def test_an_asset_notices_its_missing_upstream(birds):
    assert not execute("s/better", asset_selection=[dg.AssetKey("scores")]).success
    assert execute("s/better", asset_selection=[dg.AssetKey(name) for name in CHAIN[:3]]).success
    assert not execute("s/better", asset_selection=[dg.AssetKey("regression_verdicts")]).success
    assert "no up-to-date confusion_matrices" in query("select reason from regression_verdicts")[0][0]


def test_the_schedule_asks_for_every_model(birds):
    defs = definitions()
    repository = defs.get_repository_def()
    tick = defs.resolve_schedule_def("run_s").evaluate_tick(dg.build_schedule_context(repository_def=repository))
    assert [request.partition_key for request in tick.run_requests] == ["s/base", "s/better", "s/worse"]


def test_a_command_reports_its_own_verdict_though_another_process_has_stored_one(birds, monkeypatch):
    monkeypatch.setattr(Partition, "verdict", lambda self: {"verdict": "passed", "reason": "", "report": ""})
    launcher = Launcher(Workspace.open())
    assert launcher.evaluate("s/worse", {})["verdict"] == "regressed"
    write("models/worse.onnx", "junk")
    outcome = launcher.evaluate("s/worse", {})
    assert outcome["verdict"] == "incomplete" and outcome["reason"].endswith("one score a class.")
