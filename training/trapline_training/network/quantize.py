"""From a float32 TFLite graph to int8, with activation ranges that spend the 256 steps well."""

import contextlib
import io
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from trapline.model import without_first_notice
from trapline_training.network.graft import parse, serialise

RANGE_QUANTILE = 0.75
"""A range holds the extremes of this share of the samples. Rarer peaks would coarsen every step."""
SWISH_FLOOR = -7.0
"""Swish and the sigmoid are as good as zero below this, so lower inputs may saturate."""

_COLOURS = 3
_ELEMENT_WISE = (schema.BuiltinOperator.ADD, schema.BuiltinOperator.SUB, schema.BuiltinOperator.MUL)


def to_int8(graph: bytes, samples: Iterable[np.ndarray]) -> bytes:
    """Input and outputs stay float32, and so does the pooling that feeds an output."""
    from ai_edge_quantizer import qtyping, quantizer

    model = parse(graph)
    job = quantizer.Quantizer(bytearray(graph))
    job.add_static_config(".*", qtyping.TFLOperationName.ALL_SUPPORTED, 8, 8)
    outputs = "|".join(_name(model, index) for index in model.subgraphs[0].outputs)
    for scope, operation in ((".*", "INPUT"), (".*", "OUTPUT"), (f"^({outputs});?$", "MEAN")):
        name = qtyping.TFLOperationName(operation)
        job.update_quantization_recipe(scope, name, algorithm_key="no_quantize")
    ranges = _ranges(graph, model, samples)
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bar cannot be switched off
        quantized = job.quantize(ranges, enable_progress_report=False).quantized_model
    # The quantizer puts the weights behind the flatbuffer, where older runtimes do not look.
    return serialise(_with_wide_constants(parse(bytes(quantized))))


def _with_wide_constants(model: Any) -> Any:
    """Repeats each colour's scale and offset along a row, or LiteRT makes a call for each pixel."""
    tensors = model.subgraphs[0].tensors
    for operator in model.subgraphs[0].operators:
        if _code(model, operator) in _ELEMENT_WISE:
            picture, constant = (tensors[index] for index in operator.inputs)
            buffer = model.buffers[constant.buffer]
            if buffer.data is not None and len(buffer.data) == _COLOURS:
                width = int(picture.shape[2])
                buffer.data = np.tile(np.frombuffer(bytes(buffer.data), np.uint8), width)
                constant.shape = [1, 1, width, _COLOURS]
    return model


def _ranges(
    graph: bytes, model: Any, samples: Iterable[np.ndarray]
) -> dict[str, dict[str, np.ndarray]]:
    subgraph = model.subgraphs[0]
    source = int(subgraph.inputs[0])
    tensors = [source, *(int(i) for operator in subgraph.operators for i in operator.outputs)]
    with warnings.catch_warnings(action="ignore"):  # about the memory that every tensor takes
        interpreter = Interpreter(model_content=graph, experimental_preserve_all_tensors=True)
    with without_first_notice():
        interpreter.allocate_tensors()
    extremes = []
    for sample in samples:
        interpreter.set_tensor(source, sample[np.newaxis].astype(np.float32))
        interpreter.invoke()
        values = map(interpreter.get_tensor, tensors)
        extremes.append([(-value.min(), value.max()) for value in values])
    depths, peaks = np.quantile(np.array(extremes, np.float32), RANGE_QUANTILE, axis=0).T
    gated = {
        int(operator.inputs[0])
        for operator in subgraph.operators
        if _code(model, operator) == schema.BuiltinOperator.LOGISTIC
    }
    return {
        _name(model, tensor): {
            "min": np.array([max(-depth, SWISH_FLOOR) if tensor in gated else -depth], np.float32),
            "max": np.array([peak], np.float32),
        }
        for tensor, depth, peak in zip(tensors, depths, peaks, strict=True)
    }


def _code(model: Any, operator: Any) -> int:
    return int(model.operatorCodes[operator.opcodeIndex].builtinCode)


def _name(model: Any, tensor: int) -> str:
    return str(model.subgraphs[0].tensors[tensor].name.decode())
