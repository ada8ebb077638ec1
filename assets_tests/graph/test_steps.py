"""What the steps of one run share, and what they must not."""

import subprocess
import sys

import dagster as dg

from assets_tests.support import s3, sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, query
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.launch import Launcher


def test_a_model_that_is_replaced_during_its_run_gets_no_verdict_from_that_run(providers):
    traces = Traces(2).configure(providers, {"max_workers": 1})
    providers.answer = lambda call: model("m", **providers.config(model="successor")) and traces.right(call)
    outcome = Launcher(Workspace.open()).evaluate("csi/m", {})
    assert outcome["verdict"] == "incomplete" and "no run with its present tasks and settings" in outcome["reason"]


def test_a_run_of_some_assets_loads_their_rows():
    sounds.gated("base")
    job = build_definitions(Workspace.open()).resolve_job_def("evaluate")
    selection = [dg.AssetKey(name) for name in ("task_manifest", "cached_media", "predictions")]
    assert job.execute_in_process(partition_key="s/base", asset_selection=selection).success
    assert query("select count(*) from predictions") == [(50,)]


def test_the_graph_imports_no_library_that_only_a_server_needs():
    code = "import sys, wildlife_assets.graph.launch; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "dagster" in loaded and not {"boto3", "httpx", "great_expectations", "dbt"} & set(loaded)


def test_a_benchmarks_photos_are_fetched_from_its_bucket(providers, s3_server):
    traces = Traces(2, on_s3=True).configure(providers)
    providers.answer = traces.right
    with s3.bucket(s3_server, traces) as requests:
        assert Launcher(Workspace.open()).evaluate("csi/m", {})["verdict"] == "ungated"
    assert len(requests) == 2
