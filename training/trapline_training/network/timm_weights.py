"""Loads timm's EfficientNetV2 tensors into the Keras model of the same shape, without torch."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from trapline.errors import ModelError
from trapline_training.network.resnet import TENSORS

_OUTSIDE_BLOCKS = {
    "stem_conv": "conv_stem",
    "stem_bn": "bn1",
    "top_conv": "conv_head",
    "top_bn": "bn2",
    "predictions": "classifier",
}
_PLAIN_BLOCK = {"project_conv": "conv", "project_bn": "bn1"}
_FUSED_BLOCK = {
    "expand_conv": "conv_exp",
    "expand_bn": "bn1",
    "project_conv": "conv_pwl",
    "project_bn": "bn2",
}
_INVERTED_BLOCK = {
    "expand_conv": "conv_pw",
    "expand_bn": "bn1",
    "dwconv2": "conv_dw",
    "bn": "bn2",
    "se_reduce": "se.conv_reduce",
    "se_expand": "se.conv_expand",
    "project_conv": "conv_pwl",
    "project_bn": "bn3",
}
_BLOCK_OF_STAGE = (_PLAIN_BLOCK, *[_FUSED_BLOCK] * 2, *[_INVERTED_BLOCK] * 3)

Axes = tuple[int, ...]


def tensor_map(model: Any) -> Iterator[tuple[str, Any, Axes]]:
    """Each timm tensor's name, its Keras variable, and the transposition from timm to Keras."""
    for layer in model.layers:
        kind = type(layer).__name__
        if not layer.weights or kind == "Normalization":
            continue
        module = _module_name(layer.name)
        for suffix, variable in zip(TENSORS, layer.weights, strict=False):
            kernel = (2, 3, 0, 1) if kind == "DepthwiseConv2D" else (2, 3, 1, 0)
            axes = {1: (0,), 2: (1, 0), 4: kernel}[len(variable.shape)]
            yield f"{module}.{suffix}", variable, axes


def load_timm(model: Any, tensors: Mapping[str, np.ndarray]) -> None:
    for name, variable, axes in tensor_map(model):
        if name not in tensors:
            raise ModelError(f"the weights are not those of {model.name}: they lack {name}")
        tensor = tensors[name]
        if tensor.ndim != len(axes) or tensor.transpose(axes).shape != tuple(variable.shape):
            raise ModelError(
                f"the weights are not those of {model.name}: {name} has shape {tensor.shape}"
            )
        variable.assign(tensor.transpose(axes))


def _module_name(layer: str) -> str:
    block = re.fullmatch(r"block(\d)([a-z])_(.+)", layer)
    if block is None:
        return _OUTSIDE_BLOCKS[layer]
    stage, index = int(block[1]) - 1, ord(block[2]) - ord("a")
    return f"blocks.{stage}.{index}.{_BLOCK_OF_STAGE[stage][block[3]]}"
