"""Small real models with the signatures of the field's, as ONNX and as TFLite."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper, numpy_helper

from assets_tests.support.files import write


def onnx_file(path, shape, nodes, outputs, constants, kind=TensorProto.FLOAT):
    """Writes a model whose input is `x`. `outputs` gives each output's shape by name."""
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, size) for name, size in outputs.items()]
    values = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "g", [helper.make_tensor_value_info("x", kind, shape)], given, values)
    built = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return write(path, built.SerializeToString())


def constant(path, shape):
    """Writes a model of two classes that takes any shape."""
    nodes = [helper.make_node("ReduceMax", ["x"], ["peak"], keepdims=0), helper.make_node("Mul", ["peak", "w"], ["y"])]
    return onnx_file(path, shape, nodes, {"y": [1, 2]}, {"w": np.float32([[1, -1]])})


def pitch_model(path, samples, rate, pitches, scores="y", others=(), sigmoid=False):
    """Writes a model whose class n has a logit of 5 for a steady tone of pitch n at `rate`, and else one near -5.

    `others` are the names and shapes of further outputs, which come first.
    """
    phase = 2 * np.pi * np.outer(np.arange(4000), pitches) / rate
    constants = {"cos": np.cos(phase) / 1000, "sin": np.sin(phase) / 1000, "ten": 10, "five": 5}
    constants = {name: np.float32(value) for name, value in constants.items()}
    constants.update({"from": [4000], "to": [8000], "axis": [1], **{f"k{n}": np.zeros(s, "f") for n, s in others}})
    steps = [
        ("Slice", "x from to axis", "part"),
        *(("MatMul", f"part {wave}", wave[0]) for wave in ("cos", "sin")),
        *(("Mul", f"{each} {each}", each * 2) for each in "cs"),
        ("Add", "cc ss", "power"),
        ("Mul", "power ten", "scaled"),
        ("Sub", "scaled five", "logits"),
        ("Sigmoid" if sigmoid else "Identity", "logits", scores),
        *(("Identity", f"k{name}", name) for name, _ in others),
    ]
    nodes = [helper.make_node(kind, inputs.split(), [output]) for kind, inputs, output in steps]
    return onnx_file(path, ["n", samples], nodes, {**dict(others), scores: ["n", len(pitches)]}, constants)


def linear_onnx(path, shape, weight, bias):
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w", "b"], ["y"], transB=1),
    ]
    return onnx_file(path, shape, nodes, {"y": ["n", len(bias)]}, {"w": np.float32(weight), "b": np.float32(bias)})


def linear_tflite(path, shape, weights, quantization=None):
    """Writes a model with a linear output for each of `weights`, named only in its signature, as converters leave it.

    `quantization` is the type, and the scale and zero point of the input and of the outputs.
    """
    built, graph = schema.ModelT(), schema.SubGraphT()
    built.version, built.buffers, built.subgraphs = 3, [schema.BufferT()], [graph]
    graph.tensors, graph.operators, graph.outputs = [], [], []
    kind, of_input, of_output = quantization or ("float32", None, None)

    def tensor(size, scaling, values=None):
        made = schema.TensorT()
        made.name, made.shape = f"call:{len(graph.tensors)}", list(size)
        made.type = getattr(schema.TensorType, kind.upper())
        if scaling:
            made.quantization = schema.QuantizationParametersT()
            made.quantization.scale, made.quantization.zeroPoint = [scaling[0]], [scaling[1]]
        if values is not None:
            stored = np.round(values / scaling[0]) + scaling[1] if scaling else values
            built.buffers.append(schema.BufferT())
            built.buffers[-1].data, made.buffer = (
                np.frombuffer(stored.astype(kind).tobytes(), "u1"),
                len(built.buffers) - 1,
            )
        graph.tensors.append(made)
        return len(graph.tensors) - 1

    def named(name, index):
        entry = schema.TensorMapT()
        entry.name, entry.tensorIndex = name, index
        return entry

    graph.inputs = [tensor(shape, of_input)]
    for weight in map(np.asarray, weights.values()):
        scaling = quantization and (np.abs(weight).max() / 127, 128 * (kind == "uint8"))
        operator = schema.OperatorT()
        operator.inputs = [graph.inputs[0], tensor(weight.shape, scaling, weight), -1]
        operator.outputs = [tensor([1, len(weight)], of_output)]
        operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
        operator.builtinOptions = schema.FullyConnectedOptionsT()
        graph.operators.append(operator)
        graph.outputs += operator.outputs
    code, signature = schema.OperatorCodeT(), schema.SignatureDefT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.FULLY_CONNECTED
    signature.signatureKey, signature.inputs = "serving_default", [named("x", 0)]
    signature.outputs = list(map(named, weights, graph.outputs))
    built.operatorCodes, built.signatureDefs = [code], [signature]
    builder = flatbuffers.Builder()
    builder.Finish(built.Pack(builder), b"TFL3")
    return write(path, bytes(builder.Output()))
