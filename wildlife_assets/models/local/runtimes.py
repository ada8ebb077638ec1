"""This module puts single-thread TFLite and ONNX interpreters behind one interface."""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media.audio import Samples


class Runtime(Protocol):
    window: int | None
    """The samples that the model takes, unless its input has no fixed length."""

    def run(self, window: Samples) -> Samples:
        """Turns shape [samples] into the model's output for a batch of one."""


def _fixed_length(inputs: int, shape: list[Any]) -> int | None:
    fixed = [size for size in shape[1:] or shape if isinstance(size, int) and size > 1]
    if inputs != 1 or len(fixed) > 1:
        raise WildlifeError(
            f"it must take one input, a waveform of shape [batch, samples]; it takes {inputs}, of {shape}"
        )
    return fixed[0] if fixed and fixed[0] == shape[-1] else None


def _output(names: list[str], wanted: str | None) -> int:
    if wanted in names:
        return names.index(wanted)
    if wanted is not None and wanted.isdecimal() and int(wanted) < len(names):
        return int(wanted)
    if wanted is None:
        return 0
    raise WildlifeError(f"it has no output {wanted}; `output` may be one of {', '.join(names)}")


class TFLite:
    def __init__(self, path: Path, output: str | None) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(model_path=str(path), num_threads=1)
        inputs, outputs = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self._input = inputs[0]
        self._output = outputs[_output([each["name"] for each in outputs], output)]["index"]
        self._shape: tuple[int, ...] = ()
        self.window = _fixed_length(len(inputs), self._input["shape_signature"].tolist())

    def run(self, window: Samples) -> Samples:
        batch = window.reshape([1] * (len(self._input["shape"]) - 1) + [-1])
        if batch.shape != self._shape:
            self._interpreter.resize_tensor_input(self._input["index"], batch.shape)
            self._interpreter.allocate_tensors()
            self._shape = batch.shape
        self._interpreter.set_tensor(self._input["index"], batch)
        self._interpreter.invoke()
        return np.asarray(self._interpreter.get_tensor(self._output), np.float32)


class Onnx:
    def __init__(self, path: Path, output: str | None) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        inputs, names = self._session.get_inputs(), [each.name for each in self._session.get_outputs()]
        self._input, self._output = inputs[0], names[_output(names, output)]
        self.window = _fixed_length(len(inputs), self._input.shape)

    def run(self, window: Samples) -> Samples:
        batch = window.reshape([1] * (len(self._input.shape) - 1) + [-1])
        return np.asarray(self._session.run([self._output], {self._input.name: batch})[0], np.float32)


RUNTIMES: dict[str, type[TFLite | Onnx]] = {"tflite": TFLite, "onnx": Onnx}

# A tensor's external_data entry on the wire: the key "location", then a length-prefixed file name.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


def onnx_data_files(path: Path) -> list[Path]:
    """Returns the files that hold an ONNX model's weights apart from its graph. Retraining may change only these."""
    names = set()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for match in _LOCATION.finditer(content):
            length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(match[1]))
            names.add(content[match.end() : match.end() + length].decode("utf-8", "replace"))
    return [path.parent / name for name in sorted(names) if (path.parent / name).is_file()]
