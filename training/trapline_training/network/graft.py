"""Adds float operators to a finished TFLite graph.

A head is fitted to what the quantized backbone computes, and then grafted onto those very bytes,
so no second conversion can shift the numbers under it. It also needs no TensorFlow.
"""

from collections.abc import Sequence
from typing import Any, Self

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools.flatbuffer_utils import read_model_from_bytearray

Tensor = int
"""An index into the graph's tensors."""

_TYPES = {
    np.dtype(np.float32): schema.TensorType.FLOAT32,
    np.dtype(np.int8): schema.TensorType.INT8,
    np.dtype(np.int32): schema.TensorType.INT32,
}


def parse(graph: bytes) -> Any:
    return read_model_from_bytearray(bytearray(graph))


def serialise(model: Any) -> bytes:
    builder = flatbuffers.Builder(2**20)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class Graft:
    """Every method that adds an operator returns its result. Vectors have the shape (1, n)."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._graph = model.subgraphs[0]
        self.outputs: list[Tensor] = [int(index) for index in self._graph.outputs]

    @classmethod
    def onto(cls, graph: bytes) -> Self:
        return cls(parse(graph))

    @classmethod
    def alone(cls, *shape: int) -> Self:
        """A new graph that passes a float input of this shape on as its output."""
        model, graph = schema.ModelT(), schema.SubGraphT()
        model.version, model.subgraphs, model.operatorCodes = 3, [graph], []
        model.buffers = [schema.BufferT()]
        graph.tensors, graph.operators, graph.inputs, graph.outputs = [], [], [0], [0]
        graft = cls(model)
        graft._tensor((1, *shape))
        return graft

    def finish(self, *outputs: Tensor) -> bytes:
        self._graph.outputs = list(outputs)
        self._model.signatureDefs = None
        return serialise(self._model)

    def dense(
        self, x: Tensor, weights: np.ndarray, bias: np.ndarray, *, relu: bool = False
    ) -> Tensor:
        """`weights` has one row for each output."""
        options = schema.FullyConnectedOptionsT()
        options.fusedActivationFunction = schema.ActivationFunctionType.RELU if relu else 0
        inputs = [x, self.constant(weights), self.constant(bias)]
        return self._operator("FULLY_CONNECTED", inputs, (1, len(weights)), options)

    def compact_dense(self, x: Tensor, weights: np.ndarray, bias: np.ndarray) -> Tensor:
        """A dense layer whose weights are int8, in the file and in memory."""
        step = float(np.abs(weights).max()) / 127
        kernel = self.constant(np.round(weights / step), np.int8)
        quantization = self._graph.tensors[kernel].quantization = schema.QuantizationParametersT()
        quantization.scale, quantization.zeroPoint = [step], [0]
        options = schema.FullyConnectedOptionsT()
        options.asymmetricQuantizeInputs = True
        inputs = [x, kernel, self.constant(bias)]
        return self._operator("FULLY_CONNECTED", inputs, (1, len(weights)), options)

    def last_compact_weights(self) -> np.ndarray:
        """Those of the graph's last `compact_dense`, up to their scale."""
        kernel = next(t for t in self._graph.tensors[::-1] if t.type == schema.TensorType.INT8)
        data = bytes(self._model.buffers[kernel.buffer].data)
        return np.frombuffer(data, np.int8).reshape(kernel.shape).astype(np.float32)

    def softmax(self, x: Tensor) -> Tensor:
        options = schema.SoftmaxOptionsT()
        options.beta = 1.0
        return self._operator("SOFTMAX", [x], self._shape(x), options)

    def unary(self, name: str, x: Tensor) -> Tensor:
        """An element-wise operator by its TFLite name, such as LOG, SQRT or LOGISTIC."""
        return self._operator(name, [x], self._shape(x))

    def binary(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        """ADD, SUB, MUL, DIV, MINIMUM or MAXIMUM, with broadcasting."""
        return self._operator(name, [x, y], np.broadcast_shapes(self._shape(x), self._shape(y)))

    def unit_length(self, x: Tensor) -> Tensor:
        return self._operator("L2_NORMALIZATION", [x], self._shape(x))

    def reduce(self, name: str, x: Tensor, axes: Sequence[int], *, keep: bool = False) -> Tensor:
        """MEAN, SUM or REDUCE_MAX."""
        options = schema.ReducerOptionsT()
        options.keepDims = keep
        shape = np.zeros(self._shape(x)).sum(axis=tuple(axes), keepdims=keep).shape
        return self._operator(name, [x, self.constant(np.array(axes), np.int32)], shape, options)

    def flat(self, x: Tensor) -> Tensor:
        shape = (1, int(np.prod(self._shape(x))))
        return self._operator("RESHAPE", [x, self.constant(np.array(shape), np.int32)], shape)

    def join(self, *vectors: Tensor) -> Tensor:
        options = schema.ConcatenationOptionsT()
        options.axis = 1
        width = sum(self._shape(vector)[1] for vector in vectors)
        return self._operator("CONCATENATION", vectors, (1, width), options)

    def constant(self, values: np.ndarray, dtype: type = np.float32) -> Tensor:
        array: np.ndarray = np.ascontiguousarray(values, dtype)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self._model.buffers.append(buffer)
        index = self._tensor(array.shape)
        tensor = self._graph.tensors[index]
        tensor.type, tensor.buffer = _TYPES[array.dtype], len(self._model.buffers) - 1
        return index

    def _shape(self, x: Tensor) -> tuple[int, ...]:
        return tuple(int(side) for side in self._graph.tensors[x].shape)

    def _tensor(self, shape: Sequence[int]) -> Tensor:
        tensor = schema.TensorT()
        tensor.shape, tensor.name = list(shape), f"head/{len(self._graph.tensors)}"
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def _operator(
        self, name: str, inputs: Sequence[Tensor], shape: Sequence[int], options: Any = None
    ) -> Tensor:
        code = schema.OperatorCodeT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        self._model.operatorCodes.append(code)
        operator, result = schema.OperatorT(), self._tensor(shape)
        operator.opcodeIndex = len(self._model.operatorCodes) - 1
        operator.inputs, operator.outputs = list(inputs), [result]
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        self._graph.operators.append(operator)
        return result
