"""The `csi` commands, as real processes."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest

from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_json, read_jsonl, run, start, wait_until, write
from assets_tests.support.providers import error

RUN = ["run", "suite/tasks.jsonl", "out/predictions.jsonl", "--model", "m"]


def csi(*arguments):
    return json.loads(run("csi", *arguments).stdout)


def test_models_lists_the_eleven_without_keys_or_urls():
    write(".env", "GLM_API_KEY=sk-secret-value\nGPT6_SOL_BASE_URL=https://mine.example/v1?key=sk-secret-value\n")
    done = run("csi", "models")
    listed = {entry["id"]: entry for entry in json.loads(done.stdout)}
    assert len(listed) == 11 and "sk-secret-value" not in done.output
    assert (listed["glm"]["has_key"], listed["glm"]["base_host"], listed["glm"]["price_input_1k_tokens"]) == (
        True,
        "openrouter.ai",
        0.00075,
    )
    assert listed["gpt-6-sol"]["base_host"] == "mine.example" and "base_url" not in listed["gpt-6-sol"]
    assert listed["luna"] == {
        "id": "luna",
        "error": "GPT6_LUNA_BASE_URL is not set",
        "has_key": False,
        "base_host": None,
    }


def test_validate_run_score_and_confusion(providers):
    providers.answer = Traces(8).configure(providers).right
    assert csi("validate", "--tasks", "suite/tasks.jsonl") == {**read_json("suite/manifest.json"), "validated": 8}
    result = csi(*RUN, "--max-cost", "0.035")
    assert result == {
        "model_id": "m",
        "tasks_hash": read_json("suite/manifest.json")["tasks_hash"],
        "total": 8,
        "already_done": 0,
        "written": 4,
        "stopped_at_max_cost": True,
        "estimated_cost_usd": pytest.approx(0.04),
    }
    assert csi("score", *RUN[1:3])["overall"] == {"exact": 4, "missing": 4}
    assert csi(*RUN)["already_done"] == 4
    assert csi("score", *RUN[1:3])["exact_accuracy"] == 1
    matrix = Path("out/score/confusion_matrix.json")
    written = matrix.read_bytes()
    matrix.unlink()
    assert csi("confusion", "out/score") == [str(matrix)] and matrix.read_bytes() == written
    model("m", **providers.config(model="another"))
    assert "provider_model: was vision, is another" in run("csi", *RUN, exits=2).stderr


def test_a_run_begun_by_the_original_tool_is_resumed(providers, real_data):
    Traces(2)
    manifest = read_json(real_data / "wildlife-csi/run_manifest.json")
    manifest["suite"]["tasks_hash"] = read_json("suite/manifest.json")["tasks_hash"]
    write("out/run_manifest.json", json.dumps(manifest))
    os.environ["OPUS55_API_KEY"] = providers.KEY
    assert csi(*RUN[:-1], "opus")["written"] == 2
    csi("run", "suite/tasks.jsonl", "new/predictions.jsonl", "--model", "opus")
    assert read_json("new/run_manifest.json")["adapter_config"] == manifest["adapter_config"]
    assert len(read_json("out/run_manifest.json")["sessions"]) == 2


def test_benchmark_checks_every_credential_first_and_does_not_score_a_capped_run(providers):
    Traces(4).configure(providers)
    model("keyless", **providers.config(api_key_env="UNSET_KEY"))
    model("ears", **providers.config(inputs=["audio"]))
    model("birds", adapter="tflite", path="x.tflite")
    options = ["benchmark", "--tasks", "suite/tasks.jsonl", "--models", "all"]
    assert "keyless needs UNSET_KEY" in run("csi", *options, exits=2).stderr and not providers.calls
    Path("configs/models/keyless.yaml").unlink()
    results = csi(*options, "--max-cost-per-model", "0.01")["models"]
    assert list(results) == ["m"] and (results["m"]["score"], results["m"]["incomplete"]) == (None, True)
    assert results["m"]["predictions"] == "data/benchmarks/wildlife-csi-country-v1-2000/runs/m/predictions.jsonl"


@pytest.mark.parametrize(("how", "paid_twice"), [(signal.SIGKILL, 3), (signal.SIGINT, 0), (signal.SIGTERM, 0)])
def test_after_a_kill_only_the_calls_in_flight_are_paid_again(providers, how, paid_twice):
    traces, released = Traces(30).configure(providers), threading.Event()
    providers.answer = lambda call: (traces.number(call) < 10 or released.wait(120)) and traces.right(call)
    process = start("csi", *RUN, "--max-workers", "3")
    wait_until(lambda: len(providers.calls) == 13)
    process.send_signal(how)
    # The line is empty once a killed process has gone.
    assert ("Stopping" in process.stderr.readline()) == (how != signal.SIGKILL)
    released.set()
    assert "Traceback" not in process.communicate()[1]
    with Path("out/predictions.jsonl").open("a") as file:
        file.write('{"task_id": "torn')
    csi(*RUN)
    assert len(providers.calls) == 30 + paid_twice
    assert sorted(row["task_id"] for row in read_jsonl("out/predictions.jsonl")) == sorted(
        t["task_id"] for t in traces.tasks
    )


def test_two_processes_on_one_run_never_both_pay(providers):
    traces, released = Traces(12).configure(providers), threading.Event()
    providers.answer = lambda call: released.wait(120) and traces.right(call)
    first = start("csi", *RUN)
    wait_until(lambda: providers.calls)
    second = start("csi", *RUN)
    assert "waiting" in second.stderr.readline()
    released.set()
    assert [json.loads(process.communicate()[0])["written"] for process in (first, second)] == [12, 0]
    assert len(providers.calls) == 12


def test_a_bad_key_is_an_error_that_does_not_show_the_key(providers):
    Traces(20).configure(providers)
    providers.answer = lambda call: error(401, f"Incorrect API key provided: {providers.KEY}")
    done = run("csi", *RUN, exits=2)
    assert "Check TEST_KEY" in done.stderr and providers.KEY not in done.output
    assert not Path("out/predictions.jsonl").exists()


def test_scoring_a_torn_file_does_not_void_its_caches(providers):
    Traces(4).configure(providers)
    providers.answer = lambda call: "A fox or a wolf"
    csi(*RUN, "--max-cost", "0.015")
    with Path("out/predictions.jsonl").open("a") as file:
        file.write('{"task_id": "torn')
    csi("score", *RUN[1:3])
    csi(*RUN)
    assert csi("score", *RUN[1:3])["extractor_attempted"] == len(providers.extractions) == 4


def test_a_download_that_is_not_the_official_suite_is_refused_every_time(upstream_clone):
    Traces(2, upstream_clone / "data/benchmarks/wildlife-csi-country-v1-2000", on_s3=True)
    assert all("not the official suite" in run("csi", "validate", exits=2).stderr for _ in range(2))
