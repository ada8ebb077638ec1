from pathlib import Path

import numpy as np
import onnx
import pytest

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, suite, write
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.steps import evaluate, summary, table
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.local.runtimes import Onnx


def configure(**keys):
    model("m", **{"adapter": "onnx", "path": "models/m.onnx", **keys})
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["m"])


def answers():
    evaluate("s/m")
    return [row["reply"] for row in table("s/m", "predictions")]


@pytest.mark.parametrize(("version", "correct"), [("2.2", (80, 52)), ("2.3", (82, 49)), ("2.4", (80, 51))])
def test_birdnet_gives_every_reference_answer(real_data, birdnet, version, correct):
    for part, expected in zip(("", "-longtail"), correct):
        reference = read_csv(real_data / f"birds/reference-birdnet-v{version}{part}.csv")
        suite("s", dataset={"kind": "golden", "path": str(real_data / f"birds/manifest{part}.csv")}, models=["m"])
        for restrict, column in ((True, "golden"), (False, "all")):
            model("m", adapter="tflite", path=str(birdnet / weights_name(version)), restrict_to_suite=restrict)
            evaluate("s/m")
            ours = {row["task_id"]: row for row in table("s/m", "predictions")}
            assert {id: row["reply"] for id, row in ours.items()} == {
                row["path"]: row[f"top1_{column}"] for row in reference
            }
            scores = [float(row[f"score_{column}"]) for row in reference]
            assert [ours[row["path"]]["score"] for row in reference] == pytest.approx(scores, abs=0.002)
        assert summary("s/m")["correct"] == expected


def test_only_new_audio_is_inferred(monkeypatch):
    inferred, run = [], Onnx.run
    monkeypatch.setattr(Onnx, "run", lambda self, window: inferred.append(1) or run(self, window))
    sounds.classifier("m", [CROW, JAY, WREN])
    configure()
    for truths, total in (([CROW, JAY], 2), ([CROW, JAY], 2), ([CROW, CROW, WREN], 3)):
        sounds.golden(truths)
        evaluate("s/m")
        assert len(inferred) == total


def test_windows_are_pooled_by_their_maximum_unless_told_otherwise():
    sounds.golden([CROW])
    write("golden/audio/00.wav", sounds.wav(np.repeat([1 / 128, 2 / 128, 2 / 128], 4800)))
    write("models/labels.txt", f"{CROW}\n{JAY}\n")
    write("models/m.onnx", sounds.lookup_model(np.array([[5.0, 0], [-5, 1]])).SerializeToString())
    configure()
    assert answers() == [CROW]
    configure(pooling="mean")
    assert answers() == [JAY]


def test_new_weights_in_an_external_data_file_are_a_new_run():
    sounds.golden([CROW])
    write("models/labels.txt", f"{CROW}\n{JAY}\n")
    configure()
    graphs = set()
    for logits, expected in (([1.0, 0], CROW), ([0, 1.0], JAY)):
        Path("models/m.data").unlink(missing_ok=True)
        weights = sounds.lookup_model(np.array([logits] * 100))
        onnx.save(weights, "models/m.onnx", save_as_external_data=True, location="m.data", size_threshold=100)
        graphs.add(Path("models/m.onnx").read_bytes())
        assert answers() == [expected]
    assert len(graphs) == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: write("models/m.onnx", "junk"), "cannot be loaded and run as onnx"),
        (lambda: configure(adapter="tflite"), "cannot be loaded and run as tflite"),
        (lambda: write("models/m.onnx", "version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        (lambda: Path("models/m.onnx").unlink(), "cannot be read"),
        (lambda: Path("models/m_Labels.txt").unlink(), "No labels lie beside"),
        (lambda: write("models/m_Labels.txt", f"{CROW}\n{JAY}\n"), "has 4 outputs, but .* lists 2 labels"),
        (lambda: write("models/m_Labels.txt", "a\nb\nc\nd\n"), "None of the suite's classes"),
        (lambda: configure(window_s=3), "takes 4800 samples"),
        (lambda: write("models/m.onnx", sounds.lookup_model(np.full((2, 4), np.nan)).SerializeToString()), "NaN"),
    ],
)
def test_a_model_that_cannot_answer_names_the_cause(damage, cause):
    sounds.golden([CROW, JAY])
    sounds.classifier("m", [CROW, JAY])
    configure()
    damage()
    with pytest.raises(WildlifeError, match=cause):
        evaluate("s/m")
