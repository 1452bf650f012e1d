"""From Keras to a float32 TFLite graph."""

import contextlib
import io
from collections.abc import Callable, Sequence
from typing import Any

from trapline_training.network.graft import parse, serialise


def to_tflite(function: Callable[[Any], Any], shape: Sequence[int]) -> bytes:
    """Converts a function of one float tensor, given without its batch axis, to one output."""
    import tensorflow as tf
    from absl import logging
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    logging.set_verbosity(logging.ERROR)
    traced = tf.function(function, autograph=False).get_concrete_function(
        tf.TensorSpec([1, *shape], tf.float32)
    )
    # Freezing here spares the converter a round trip through a SavedModel, which takes far longer.
    frozen = convert_variables_to_constants_v2(traced)
    with contextlib.redirect_stdout(io.StringIO()):
        model = parse(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())
    # The converter joins the names of all fused layers, which costs megabytes.
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.name = f"t{index}"
    return serialise(model)
