"""What makes a verdict out of date, and what does not."""

import os

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core import hashing
from wildlife_assets.stages import evaluation, inputs

GOLDEN = {"kind": "golden", "path": "golden"}
CHANGES = {
    "weights": lambda: sounds.classifier("better", sounds.TRUTHS),
    "labels": lambda: write("models/better_Labels.txt", "a\nb\nc\nd\n"),
    "baseline": lambda: sounds.classifier("base", sounds.TRUTHS),
    "manifest": lambda: sounds.golden(sounds.TRUTHS[:-1]),
    "recording": lambda: write("golden/audio/03.wav", sounds.level(90)),
    "lost recording": lambda: os.remove("golden/audio/03.wav"),
    "new synonyms": lambda: write("golden/synonyms.csv", "old,new\na,b\n"),
    "model's config": lambda: model("better", adapter="onnx", path="models/better.onnx", pooling="mean"),
    "policy": lambda: suite("s", dataset=GOLDEN, gate={"baseline": "base", "threshold": 0.01}),
    "broken suite": lambda: write("configs/suites/s.yaml", "models: ["),
}


def version():
    return inputs.inputs_version(Workspace.open(), "s/better")


@pytest.fixture
def judged():
    sounds.gated("base")
    evaluate("s/better")
    return version()


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_each_input_changes_the_version(judged, change):
    change()
    assert version() != judged


def test_other_models_schedules_and_rewritten_files_do_not(judged):
    sounds.classifier("worse", sounds.TRUTHS)
    sounds.golden()
    suite("s", dataset=GOLDEN, models=["better"], gate={"baseline": "base"}, schedule="@daily")
    assert version() == judged


def test_only_a_changed_file_is_hashed_again(judged, monkeypatch):
    hashed = []
    monkeypatch.setattr(hashing, "_SETTLED_NS", -(10**12))
    version()
    monkeypatch.setattr(inputs, "sha256_file", lambda path: hashed.append(path.name) or hashing.sha256_file(path))
    write("golden/audio/03.wav", sounds.level(90, seconds=0.2))
    assert version() != judged and hashed == ["03.wav"]


def test_a_model_named_by_a_variable_its_extractor_and_a_training_folder_are_inputs(judged):
    suite("s", dataset=GOLDEN, extractor="answer")
    changes = [
        lambda: model("better", model_env="NAME"),
        lambda: os.environ.update(NAME="successor"),
        lambda: write("configs/extractors/answer.yaml", "model: other"),
        lambda: model(
            "better", adapter="onnx", path="models/better.onnx", train=str(sounds.golden(folder="train").parent)
        ),
        lambda: sounds.golden(sounds.TRUTHS[::-1], folder="train"),
    ]
    assert len({(change(), version())[1] for change in changes}) == len(changes)


def test_an_edit_while_the_verdict_reads_its_tasks_leaves_it_out_of_date(judged, monkeypatch):
    load = evaluation.load_tasks
    monkeypatch.setattr(evaluation, "load_tasks", lambda *given: (load(*given), CHANGES["policy"]())[0])
    partition("s/better").regression_verdicts()
    assert partition("s/better").verdict()["inputs"] == judged != version()
