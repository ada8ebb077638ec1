"""git sees nothing that the product writes under data/, and all that a user keeps there."""

from pathlib import Path

from assets_tests.acceptance.test_advice import call
from assets_tests.support import listeners, sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import write
from assets_tests.support.git import untracked
from wildlife_assets import ModelEvaluator
from wildlife_assets.config.workspace import Workspace


def test_the_gate_leaves_nothing_and_a_baseline_saved_in_data_is_seen():
    sounds.golden()
    models = sounds.crow_models()
    assert ModelEvaluator(baseline=models["base"]).evaluate(models["worse"], "golden").verdict == "regressed"
    assert list(Path("data/evaluations").rglob("*.jsonl")) and untracked("data") == set()
    call("orpheus-model-eval --model models/base.onnx --dataset golden --save-baseline data/baseline.json", 0)
    assert untracked("data") == {"data/baseline.json"}


def test_a_users_files_in_data_stay_in_sight():
    sounds.golden(folder="data/golden")
    models, own = sounds.crow_models(), write("data/.gitignore", "/big.bin\n")
    before = untracked("data")
    call("wildlife init", 0)
    call(f"orpheus-model-eval --model {models['worse']} --baseline {models['base']} --dataset data/golden", 1)
    assert untracked("data") == before and len(before) == 52 and own.read_text() == "/big.bin\n"


def test_a_folder_of_the_users_with_one_of_our_names_is_not_hidden():
    write("data/cache/mine.txt", ""), write("data/reports/mine.txt", ""), write("data/runs/mine.txt", "")
    Workspace.open().keep_out_of_git()
    assert untracked("data") == {f"data/{name}/mine.txt" for name in ("cache", "reports", "runs")}


def test_a_trial_leaves_nothing(providers):
    listeners.birds(providers, 3)
    call("wildlife run s --limit 2", 0)
    assert len(providers.calls) == 2 and untracked("data") == set()


def test_csi_leaves_nothing(providers):
    Traces(2).configure(providers)
    call("csi benchmark --models m --tasks suite/tasks.jsonl", 0)
    assert list(Path("data/benchmarks").rglob("summary.json")) and untracked("data") == set()
