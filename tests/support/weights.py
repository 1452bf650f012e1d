"""EfficientNetV2B3's graph on random weights, saved under timm's tensor names and shapes."""

import numpy as np
from safetensors.numpy import save_file

from trapline_training.network.timm_weights import tensor_map


def random_b3_tensors():
    import keras

    model = keras.applications.EfficientNetV2B3(weights=None, input_shape=(64, 64, 3))
    rng, tensors = np.random.default_rng(0), {}
    for name, variable, axes in tensor_map(model):
        shape = tuple(np.array(variable.shape)[np.argsort(axes)].tolist())
        if len(shape) > 1:  # Scaled so that the signal neither dies nor explodes on its way.
            tensor = rng.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)
        elif name.endswith(("weight", "running_var")):
            tensor = rng.uniform(0.7, 1.0, shape)
        else:
            tensor = rng.normal(0, 0.1, shape)
        tensors[name] = tensor.astype(np.float32)
    return tensors


def write_random_b3(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(random_b3_tensors(), path)
    return path
