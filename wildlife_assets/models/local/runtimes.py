"""Puts single-thread TFLite and ONNX interpreters behind one interface."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.files import Row
from wildlife_assets.media.mixing import Samples
from wildlife_assets.media.quiet import quiet

Array = NDArray[Any]


class Tensor(NamedTuple):
    """A tensor is one input or output of a model, as its file describes it."""

    names: list[str]
    shape: list[int | None]
    """None where the size is not fixed."""
    type: str
    """NumPy's name for it."""
    quantization: Sequence[float] = (0, 0)
    """The scale and the zero point. The scale is 0 where values stand as they are."""


class Signature(NamedTuple):
    """A signature is what a model takes and gives."""

    inputs: list[Tensor]
    outputs: list[Tensor]


class Runtime(Protocol):
    signature: Signature
    output: int
    """The position of the output that `run` returns."""

    def run(self, batch: Array) -> Array:
        """Runs a batch of one, which has the input's own type."""


class TFLite:
    """LiteRT's interpreter, which has no setting that keeps XNNPACK from announcing itself."""

    def __init__(self, path: Path) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = interpreter = Interpreter(model_path=str(path), num_threads=1)
        self._inputs, self._outputs = interpreter.get_input_details(), interpreter.get_output_details()
        self._shape: tuple[int, ...] = ()
        # A converted model keeps the names that its maker gave only in its signatures.
        with quiet:
            given = {
                each["index"]: [name]
                for key in interpreter.get_signature_list()
                for name, each in interpreter.get_signature_runner(key).get_output_details().items()
            }

        def described(each: Row) -> Tensor:
            shape = [size if size > 0 else None for size in each["shape_signature"].tolist()]
            names = [*given.get(each["index"], []), each["name"]]
            return Tensor(names, shape, np.dtype(each["dtype"]).name, each["quantization"])

        self.signature, self.output = (
            Signature(*(list(map(described, side)) for side in (self._inputs, self._outputs))),
            0,
        )

    def run(self, batch: Array) -> Array:
        if batch.shape != self._shape:
            self._interpreter.resize_tensor_input(self._inputs[0]["index"], batch.shape)
            with quiet:
                self._interpreter.allocate_tensors()
            self._shape = batch.shape
        self._interpreter.set_tensor(self._inputs[0]["index"], batch)
        self._interpreter.invoke()
        return np.asarray(self._interpreter.get_tensor(self._outputs[self.output]["index"]))


class Onnx:
    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

        def described(each: Any) -> Tensor:
            kind = each.type.removeprefix("tensor(").removesuffix(")")
            shape = [size if isinstance(size, int) and size > 0 else None for size in each.shape]
            return Tensor([each.name], shape, {"float": "float32", "double": "float64"}.get(kind, kind))

        sides = session.get_inputs(), session.get_outputs()
        self.signature, self.output = Signature(*(list(map(described, side)) for side in sides)), 0

    def run(self, batch: Array) -> Array:
        inputs, outputs = self.signature
        return np.asarray(self._session.run(outputs[self.output].names, {inputs[0].names[0]: batch})[0])


def quantized(values: Array, tensor: Tensor) -> Array:
    """Brings real values to an input's own type."""
    scale, zero = tensor.quantization
    if scale:
        limits = np.iinfo(tensor.type)
        values = np.clip(np.round(values / scale) + zero, limits.min, limits.max)
    return values.astype(tensor.type, copy=False)


def real(values: Array, tensor: Tensor) -> Samples:
    """Returns what an output's values stand for."""
    scale, zero = tensor.quantization
    return np.asarray((values.astype(np.float32) - zero) * scale if scale else values, np.float32)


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
