"""Fine-tunes the backbone's last blocks. The rest is run once for each view."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from trapline.errors import ConfigError
from trapline_training.cache import cached_graph, digest
from trapline_training.network.backbones import Pretrained
from trapline_training.network.convert import to_tflite
from trapline_training.pictures.extractor import (
    PEAK_SHARE,
    Extractor,
    Picture,
    feature_map,
    graph_of,
)
from trapline_training.pictures.fitting import Lesson
from trapline_training.pictures.head import Head

logger = logging.getLogger(__name__)

TUNED_BLOCKS = 2
EPOCHS, BATCH, LEARNING_RATE = 3, 32, 2e-4
IMAGENET_WEIGHT = 0.5
"""The head leans on ImageNet's classes to reject strangers, so tuning must not unlearn them."""


class Tuner:
    def __init__(self, pretrained: Pretrained, size_px: int, *, quantize: bool, seed: int) -> None:
        self._pretrained, self._size, self._quantize = pretrained, size_px, quantize
        self._seed = seed

    def tune(self, pictures: Sequence[Picture], lesson: Lesson, head: Head) -> Extractor:
        """Starts from the published weights and from the head that was fitted on them."""
        import keras

        keras.utils.set_random_seed(self._seed)
        classifier = self._pretrained.build_classifier(self._size, self._size)
        tail = keras.Model(_seam(classifier), feature_map(classifier))
        for layer in classifier.layers:  # A few hundred photos would spoil the batch statistics.
            layer.trainable = layer in tail.layers and "Normalization" not in type(layer).__name__
        inputs = self._front.outputs(pictures).reshape(-1, *tail.input_shape[1:])
        model = _with_heads(tail, head, classifier.layers[-1])
        steps = EPOCHS * -(-len(inputs) // BATCH)
        model.compile(
            keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps)),
            [keras.losses.SparseCategoricalCrossentropy(from_logits=True), "kl_divergence"],
            loss_weights=[1, IMAGENET_WEIGHT],
        )
        logger.info("Fine-tuning the last %d blocks on %d views", TUNED_BLOCKS, len(inputs))
        model.fit(inputs, [lesson.targets, lesson.features.imagenet], BATCH, EPOCHS, verbose=0)
        graph = graph_of(classifier, quantize=self._quantize)
        keras.backend.clear_session()
        return Extractor(graph, self._size)

    @cached_property
    def _front(self) -> Extractor:
        def build() -> bytes:
            import keras

            classifier = self._pretrained.build_classifier(self._size, self._size)
            front = keras.Model(classifier.input, _seam(classifier))
            return to_tflite(lambda pixels: front(pixels, training=False), front.input_shape[1:])

        key = digest("front", self._pretrained.key, self._size, TUNED_BLOCKS)
        return Extractor(cached_graph(key, build), self._size)


def _seam(classifier: Any) -> Any:
    sums = [layer for layer in classifier.layers if type(layer).__name__ == "Add"]
    if len(sums) <= TUNED_BLOCKS:
        raise ConfigError(
            "--fine-tune needs a backbone of residual blocks, such as an EfficientNet"
        )
    return sums[-TUNED_BLOCKS - 1].output


def _with_heads(tail: Any, head: Head, imagenet_layer: Any) -> Any:
    import keras

    mean, peak = keras.ops.mean(tail.output, (1, 2)), keras.ops.max(tail.output, (1, 2))
    direction = keras.layers.UnitNormalization()(mean + PEAK_SHARE * peak - head.centre)
    dense = keras.layers.Dense(len(head.weights))
    logits, weights = dense(direction), head.label_sharpness * head.weights
    dense.set_weights([weights[:, :-1].T, weights[:, -1]])
    return keras.Model(tail.input, [logits, imagenet_layer(mean)])
