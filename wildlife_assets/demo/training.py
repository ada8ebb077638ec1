"""Trains a small ONNX classifier: a filter bank, log energies and a ridge-regression head."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from wildlife_assets.demo import calls

LABELS = [*(f"{species.scientific}_{species.common}" for species in calls.SPECIES), "Noise_Noise"]

_TAPS = 128
_BAND_HZ = 200
_TOP_HZ = 6000
_EXAMPLES_A_CLASS = 20
_RIDGE = 10.0


@cache
def _examples(dialects: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the filter bank, and the features of each class's examples in turn."""
    rng = np.random.RandomState(0)
    clips = [calls.sing(s, n % dialects, 1, rng) for s in calls.SPECIES for n in range(_EXAMPLES_A_CLASS)]
    clips += [calls.noise(1, rng) for _ in range(_EXAMPLES_A_CLASS)]
    phases = np.outer(np.arange(_TAPS), np.arange(_BAND_HZ, _TOP_HZ + 1, _BAND_HZ)) * 2 * np.pi / calls.RATE
    filters = np.hanning(_TAPS)[:, None] * np.cos(phases)
    features = np.log(((np.stack(clips).reshape(len(clips), -1, _TAPS) @ filters) ** 2).mean(axis=1) + 1)
    return filters, features


def train(*, dialects: int, without: str = "", shift: float = 0) -> bytes:
    """Returns the model's file. `shift` is added to every logit, which changes no top answer."""
    filters, features = _examples(dialects)
    targets = np.repeat(np.eye(len(LABELS)), _EXAMPLES_A_CLASS, axis=0) * 8 - 4
    kept = np.repeat([not without or without not in label for label in LABELS], _EXAMPLES_A_CLASS)
    features, targets = features[kept], targets[kept]
    centred = features - features.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + _RIDGE * np.eye(centred.shape[1]), centred.T @ targets)
    return _export(filters, weights, targets.mean(axis=0) - features.mean(axis=0) @ weights + shift)


def _export(filters: NDArray[Any], weights: NDArray[Any], bias: NDArray[Any]) -> bytes:
    floats = {"filters": filters, "weights": weights, "bias": bias, "one": np.ones(1)}
    constants = [numpy_helper.from_array(value.astype(np.float32), name) for name, value in floats.items()]
    constants.append(numpy_helper.from_array(np.array([0, -1, _TAPS], np.int64), "framing"))
    nodes = [
        helper.make_node("Reshape", ["waveform", "framing"], ["frames"]),
        helper.make_node("MatMul", ["frames", "filters"], ["bands"]),
        helper.make_node("Mul", ["bands", "bands"], ["power"]),
        helper.make_node("ReduceMean", ["power"], ["energy"], axes=[1], keepdims=0),
        helper.make_node("Add", ["energy", "one"], ["shifted"]),
        helper.make_node("Log", ["shifted"], ["features"]),
        helper.make_node("Gemm", ["features", "weights", "bias"], ["logits"]),
    ]
    waveform = helper.make_tensor_value_info("waveform", TensorProto.FLOAT, ["batch", calls.RATE])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", len(LABELS)])
    graph = helper.make_graph(nodes, "demo", [waveform], [logits], constants)
    return bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8).SerializeToString()
    )
