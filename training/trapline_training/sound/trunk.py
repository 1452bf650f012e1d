"""The early part of an ImageNet backbone, pooled over time only, so that pitch is not lost."""

import logging
from typing import Any

import numpy as np

from trapline.hydrophone.spectrogram import FrontEnd, tile_of
from trapline_training.cache import cached_graph, digest
from trapline_training.network.backbones import Pretrained
from trapline_training.network.graft import Graft
from trapline_training.sound.views import generated_noise

logger = logging.getLogger(__name__)

STRIDE = 16
"""Deeper layers know more of cats than of calls, and cost a third of the time."""
CALIBRATION_SOUNDS = 32

_VERSION = 3


def trunk_graph(pretrained: Pretrained, front: FrontEnd, *, quantize: bool = True) -> bytes:
    """From a tile to a vector: each band's mean over time, then the mean and peak of all."""
    key = digest("sound", _VERSION, pretrained.key, front, quantize)
    return cached_graph(key, lambda: _pooled(_convert(pretrained, front, quantize)))


def _convert(pretrained: Pretrained, front: FrontEnd, quantize: bool) -> bytes:
    logger.info("Converting %s for sound. This happens once.", pretrained.backbone.name)
    import keras

    from trapline_training.network.convert import to_tflite
    from trapline_training.network.quantize import to_int8

    model = pretrained.build(front.rows, front.frames)
    cut = keras.Model(model.input, keras.ops.concatenate(_blocks(model, front.rows / STRIDE), -1))
    graph = to_tflite(lambda tile: cut(tile, training=False), (front.rows, front.frames, 3))
    if not quantize:
        return graph
    random = np.random.default_rng(0)
    sounds = (generated_noise(front, random) for _ in range(CALIBRATION_SOUNDS))
    return to_int8(graph, (tile_of(front.levels_db(sound)) for sound in sounds))


def _blocks(model: Any, rows: float) -> list[Any]:
    """An early and the last block's map of about this height. A block ends in a sum."""
    layers = [
        layer
        for layer in model.layers
        if len(layer.output.shape) == 4 and 0.6 * rows < layer.output.shape[1] <= rows
    ]
    ends = [layer for layer in layers if type(layer).__name__ == "Add"] or layers[-1:]
    return [ends[index].output for index in sorted({len(ends) // 4, len(ends) - 1})]


def _pooled(graph: bytes) -> bytes:
    graft = Graft.onto(graph)
    bands = graft.reduce("MEAN", graft.outputs[0], [2])
    anywhere = (
        graft.reduce("MEAN", bands, [1]),
        graft.reduce("REDUCE_MAX", graft.outputs[0], [1, 2]),
    )
    return graft.finish(graft.join(graft.flat(bands), *anywhere))
