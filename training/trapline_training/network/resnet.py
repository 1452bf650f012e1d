"""timm's ResNet-50 in Keras, with timm's names for the layers.

Keras's own ResNet50 cannot take these weights: it strides in a block's first convolution, and
timm's in the second.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])

_BLOCKS_OF_STAGE = (3, 4, 6, 3)
TENSORS = ("weight", "bias", "running_mean", "running_var")
NORM_EPSILON = 1e-5
_TO_KERAS_AXES = {1: (0,), 2: (1, 0), 4: (2, 3, 1, 0)}


def construct(pixels: Any, *, top: bool) -> Any:
    import keras
    from keras import layers

    def convolve(x: Any, names: tuple[str, str], filters: int, side: int, stride: int = 1) -> Any:
        x = layers.ZeroPadding2D(side // 2)(x) if side > 1 else x
        x = layers.Conv2D(filters, side, stride, use_bias=False, name=names[0])(x)
        return layers.BatchNormalization(epsilon=NORM_EPSILON, name=names[1])(x)

    scale, offset = 1 / (255 * IMAGENET_DEVIATION), -IMAGENET_MEAN / IMAGENET_DEVIATION
    x = layers.Rescaling(scale.tolist(), offset.tolist())(pixels)
    x = layers.ReLU()(convolve(x, ("conv1", "bn1"), 64, 7, 2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for stage, blocks in enumerate(_BLOCKS_OF_STAGE):
        for index in range(blocks):
            block, width = f"layer{stage + 1}.{index}", 64 << stage
            stride = 2 if stage and not index else 1
            y = layers.ReLU()(convolve(x, (f"{block}.conv1", f"{block}.bn1"), width, 1))
            y = layers.ReLU()(convolve(y, (f"{block}.conv2", f"{block}.bn2"), width, 3, stride))
            y = convolve(y, (f"{block}.conv3", f"{block}.bn3"), 4 * width, 1)
            if not index:
                names = (f"{block}.downsample.0", f"{block}.downsample.1")
                x = convolve(x, names, 4 * width, 1, stride)
            x = layers.ReLU(name=f"{block}.out")(x + y)
    if top:
        x = layers.Dense(1000, "softmax", name="fc")(layers.GlobalAveragePooling2D()(x))
    return keras.Model(pixels, x, name="resnet50")


def load(model: Any, tensors: Mapping[str, np.ndarray]) -> None:
    for layer in model.layers:
        for suffix, variable in zip(TENSORS, layer.weights, strict=False):
            tensor = tensors[f"{layer.name}.{suffix}"]
            variable.assign(tensor.transpose(_TO_KERAS_AXES[tensor.ndim]))
