"""An ONNX encoder with AVES's signature, under a saved head and a fitted one."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import log_softmax
from sklearn.metrics import average_precision_score, roc_auc_score, top_k_accuracy_score

from assets_tests.support import sounds
from assets_tests.support.files import model, write
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media import audio
from wildlife_assets.models.local.runtimes import Onnx

PITCHES = {"crow": 500, "jay": 1500, "wren": 4000}


def encoder(width=768):
    """Frames of 400 samples every 320, and a normalization over the whole input, so that padding changes them all."""
    filters = np.random.RandomState(0).randn(width, 1, 400).astype(np.float32) / 20
    constants = {"filters": filters, "axis": np.array([1]), "one": np.float32([1]), "zero": np.float32([0])}
    nodes = [
        helper.make_node("Unsqueeze", ["audio", "axis"], ["channel"]),
        helper.make_node("InstanceNormalization", ["channel", "one", "zero"], ["normal"]),
        helper.make_node("Conv", ["normal", "filters"], ["bands"], strides=[320]),
        helper.make_node("Abs", ["bands"], ["levels"]),
        helper.make_node("Transpose", ["levels"], ["embeddings"], perm=[0, 2, 1]),
    ]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("audio", TensorProto.FLOAT, ["batch", "samples"])],
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["batch", "frames", width])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    built = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return write("aves.onnx", built.SerializeToString())


def recordings(folder, seed, pitches=PITCHES):
    rng = np.random.RandomState(seed)
    for name, pitch in pitches.items():
        for number in range(4):
            time = np.arange(rng.randint(8_000, 60_000)) / 44_100
            call = 0.3 * np.sin(2 * np.pi * pitch * time) + rng.normal(0, 0.05, len(time))
            write(f"{folder}/{name}/{number}.wav", sounds.wav(call, 44_100))


def evaluated(**keys):
    return ModelEvaluator().evaluate(model("aves", adapter="onnx", path="aves.onnx", **keys), "golden")


@pytest.mark.parametrize(("width", "species"), [(768, 3), (1024, 2)])
def test_a_head_is_fitted_once_and_can_be_saved(width, species, monkeypatch):
    encoder(width)
    for seed, folder in enumerate(("golden", "train")):
        recordings(folder, seed, dict(list(PITCHES.items())[:species]))
    assert evaluated(train="train").overall_accuracy == 1
    monkeypatch.setattr(Onnx, "run", None)
    (fitted,) = Path("data/cache/outputs").glob("*/head-*.npz")
    assert evaluated(head=str(fitted)).overall_accuracy == 1
    (
        Path("train/crow").rename("train/swap"),
        Path("train/jay").rename("train/crow"),
        Path("train/swap").rename("train/jay"),
    )
    assert evaluated(train="train").per_species["crow"].f1 == 0


@pytest.mark.parametrize("form", ["head.npz", "head.json"])
def test_a_saved_head_sees_the_mean_of_unpadded_frames_and_ranks_as_scikit_learn_does(form):
    session = onnxruntime.InferenceSession(str(encoder()))
    recordings("golden", 0, {f"s{number}": 1000 + 5 * number for number in range(5)})
    files, labels = sorted(Path("golden").glob("*/*.wav")), [f"s{number}" for number in range(6)]
    features = np.array([session.run(None, {"audio": audio.load(file, 16_000)[None]})[0][0].mean(0) for file in files])
    weight = np.random.RandomState(1).randn(6, 768)
    bias = -weight @ features.mean(axis=0)
    np.savez("head.npz", weight=weight, bias=bias, labels=labels)
    write("head.json", json.dumps({"weights": weight.T.tolist(), "bias": bias.tolist(), "labels": labels}))
    scores = log_softmax(features @ weight.T + bias, axis=1)
    truths = np.array([labels.index(file.parent.name) for file in files])
    report = evaluated(head=form)
    assert report.overall_accuracy == np.mean(scores.argmax(axis=1) == truths)
    assert report.top3_accuracy == top_k_accuracy_score(truths, scores, k=3, labels=range(6)) < 1
    for metric, name in ((average_precision_score, "average_precision"), (roc_auc_score, "auroc")):
        expected = [metric(truths == number, scores[:, number]) for number in range(5)]
        assert [getattr(each, name) for each in report.per_species.values()] == pytest.approx(expected)
        assert getattr(report, f"mean_{name}") == pytest.approx(np.mean(expected))


def test_silent_and_very_short_recordings_are_scored():
    encoder()
    recordings("train", 1)
    write("golden/crow/silent.wav", sounds.wav(np.zeros(48_000)))
    write("golden/jay/click.wav", sounds.wav(np.ones(2) / 2))
    assert sum(sum(row.values()) for row in evaluated(train="train").confusion.values()) == 2


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"train": "train"}, "jay/copy.wav is the golden crow/2.wav"),
        ({}, "needs a YAML with `head` or `train`"),
        ({"labels": "labels.txt"}, "An encoder such as AVES needs"),
        ({"head": "narrow.json"}, "takes 2 features, but the encoder gives 768"),
        ({"head": "pickled.npz"}, "pickles are not loaded"),
        ({"head": "narrow.json", "train": "train"}, "give either"),
    ],
)
def test_what_cannot_work_names_the_cause(keys, cause):
    encoder()
    recordings("golden", 0), recordings("train", 1)
    shutil.copy("golden/crow/2.wav", "train/jay/copy.wav")
    if "labels" in keys:
        write("labels.txt", "crow\njay\n")
    write("narrow.json", json.dumps({"weight": [[1, 2]] * 3, "bias": [0] * 3, "labels": list(PITCHES)}))
    np.savez("pickled.npz", weight=np.array([{}]))
    with pytest.raises(WildlifeError, match=cause):
        evaluated(**keys)
