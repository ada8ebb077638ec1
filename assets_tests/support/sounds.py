"""Golden sets whose recordings are told apart by their level, and real ONNX models that answer as a test dictates."""

import io
from pathlib import Path

import numpy as np
import soundfile
from onnx import TensorProto, helper, numpy_helper

from assets_tests.support.files import model, suite, write, write_csv

RATE = 48_000
CROW, JAY, WREN = "Corvus brachyrhynchos", "Cyanocitta cristata", "Troglodytes aedon"
COMMON = {CROW: "American Crow", JAY: "Blue Jay", WREN: "House Wren", "Engine": "Engine"}
TRUTHS = [CROW] * 20 + [JAY] * 15 + [WREN] * 15


def wav(samples, rate=RATE):
    data = io.BytesIO()
    soundfile.write(data, samples, rate, format="WAV", subtype="PCM_16")
    return data.getvalue()


def level(number, seconds=0.1, rate=RATE):
    return wav(np.full(round(seconds * rate), (number + 1) / 128), rate)


def golden(truths=TRUTHS, folder="golden"):
    rows = []
    for number, truth in enumerate(truths):
        write(f"{folder}/audio/{number:02}.wav", level(number))
        rows.append({"path": f"audio/{number:02}.wav", "scientific_name": truth, "common_name": COMMON.get(truth, "")})
    return write_csv(f"{folder}/manifest.csv", rows)


def lookup_model(logits, samples=RATE // 10):
    """Gives row n of `logits` for a window whose peak is that of recording n."""
    table = np.vstack([np.zeros_like(logits[0]), logits]).astype(np.float32)
    constants = [numpy_helper.from_array(table, "table"), numpy_helper.from_array(np.float32([128]), "scale")]
    nodes = [
        helper.make_node("ReduceMax", ["audio"], ["peak"], axes=[1], keepdims=0),
        helper.make_node("Mul", ["peak", "scale"], ["scaled"]),
        helper.make_node("Round", ["scaled"], ["rounded"]),
        helper.make_node("Cast", ["rounded"], ["row"], to=TensorProto.INT64),
        helper.make_node("Gather", ["table", "row"], ["logits"]),
    ]
    audio = helper.make_tensor_value_info("audio", TensorProto.FLOAT, ["batch", samples])
    output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", table.shape[1]])
    graph = helper.make_graph(nodes, "lookup", [audio], [output], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def classifier(name, answers, classes=tuple(COMMON)):
    logits = np.array([[3.0 if known == answer else -3.0 for known in classes] for answer in answers])
    write(f"models/{name}_Labels.txt", "".join(f"{known}_{COMMON.get(known, known)}\n" for known in classes))
    return write(f"models/{name}.onnx", lookup_model(logits).SerializeToString())


def crow_answers(hits, false_alarms):
    """Missed crows are heard as an engine. The false alarms fall on jays and wrens in turn."""
    answers = [CROW] * hits + ["Engine"] * (20 - hits) + TRUTHS[20:]
    for position in [20, 35, 21, 36, 22][:false_alarms]:
        answers[position] = CROW
    return answers


def crow_models():
    """American Crow's F1 is 0.85 in the baseline, 0.87 in the better update and 0.78 in the worse."""
    counts = {"base": (17, 3), "better": (17, 2), "worse": (16, 5)}
    return {name: Path(classifier(name, crow_answers(*given))) for name, given in counts.items()}


def gated(baseline, models=("base", "better", "worse")):
    """The suite `s` of fifty recordings, with the three crow models."""
    golden()
    for name, path in crow_models().items():
        model(name, adapter="onnx", path=str(path))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=list(models), gate={"baseline": baseline})
