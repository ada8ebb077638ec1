"""What makes a verdict out of date, and what does not."""

import os
import shutil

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


@pytest.fixture
def settled(monkeypatch):
    """Takes every file for old, so that records and hashes are kept as they are outside a test."""
    monkeypatch.setattr(hashing, "_SETTLED_NS", -(10**12))


def calls_of(monkeypatch, module, name):
    calls, usual = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or usual(*given))
    return calls


def recorded_version(key="s/better"):
    """Returns the version once its record is stored, and waits for the file system's clock to move on."""
    found = inputs.inputs_version(Workspace.open(), key)
    tick = write("data/tick", "").stat().st_ctime_ns
    while write("data/tick", "").stat().st_ctime_ns == tick:
        pass
    return found


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_each_input_outdates_the_record_of_reads(judged, settled, change):
    assert recorded_version() == judged
    change()
    assert version() != judged


def test_nothing_is_read_while_nothing_has_changed(judged, settled, monkeypatch):
    version(), version()
    loads, opened = calls_of(monkeypatch, inputs, "load_tasks"), calls_of(monkeypatch, inputs, "open_model")
    assert version() == judged and not loads and not opened


def test_only_a_changed_file_is_hashed_again_even_by_another_process(judged, settled, monkeypatch):
    shutil.rmtree("data/cache/reads")  # on a slow machine the files were old enough to be recorded already
    hashing.known_hashes.clear()
    recorded_version()
    hashing.known_hashes.clear()
    hashed = calls_of(monkeypatch, hashing, "_digest")
    write("golden/audio/03.wav", sounds.level(90, seconds=0.2))
    assert version() != judged
    assert {os.path.basename(name) for (name,) in hashed if name.endswith((".wav", ".onnx"))} == {"03.wav"}


RAVEN = "Selection,View,Channel,Begin Time (s),End Time (s),Species\n1,Spectrogram 1,1,0.5,1,Blue Jay\n"
RESULTS = "path,start,end,label,score\n{},0,3,Blue Jay,0.9\n"
NEW_FILES = {
    "a table of annotations": ("dawn/a.Table.2.selections.csv", RAVEN.replace("Blue Jay", "House Wren"), True),
    "a table in a new folder": ("dawn/more/b.Table.1.selections.csv", RAVEN, True),
    "a result file": ("results/more/b.csv", RESULTS.format("b.wav"), True),
    "accepted falls, none of them this model's": ("dawn/accepted.json", '{"accepted": []}', False),
    "accepted falls that cannot be read": ("dawn/accepted.json", '{"accepted": [1]}', True),
    "a hidden file": ("dawn/.DS_Store", "x", False),
    "notes beside the results": ("results/README.md", "Run in May.", False),
    "a file elsewhere": ("notes.txt", "x", False),
}


@pytest.mark.parametrize(("path", "content", "matters"), NEW_FILES.values(), ids=NEW_FILES)
def test_a_new_file_matters_if_a_reader_would_use_it(settled, path, content, matters):
    write("dawn/a.wav", sounds.level(10, seconds=3))
    write("dawn/a.Table.1.selections.csv", RAVEN)
    write("results/a.csv", RESULTS.format("a.wav"))
    model("m", adapter="results", path="results")
    suite("d", dataset={"kind": "golden", "path": "dawn"}, task="detection", models=["m"], gate={"baseline": "m"})
    assert evaluate("d/m").outcome and partition("d/m").verdict()["inputs"] == recorded_version("d/m")
    write(path, content)
    assert (inputs.inputs_version(Workspace.open(), "d/m") != partition("d/m").verdict()["inputs"]) == matters


def test_labels_that_would_now_be_found_first_are_noticed(settled):
    sounds.gated("base")
    os.rename("models/better_Labels.txt", "models/labels.txt")
    before = recorded_version()
    write("models/better_Labels.txt", "a\nb\nc\nd\n")
    assert version() != before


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
